"""Synthesizes a film's soundtrack from its subtitles. Requires piper-tts."""

from fractions import Fraction

import numpy as np
from huggingface_hub import hf_hub_download
from scipy.io import wavfile
from scipy.signal import resample_poly

from funnyscenes_edge.analysis.text.utterances import extract_speech
from funnyscenes_export.measure.whole_films import write_subtitles

SAMPLE_RATE = 22_050
_VOICE_NAMES = "ljspeech", "john"
_LETTERS_PER_SECOND = 16
_NOISE_LEVEL = 1e-3


def synthesize_soundtrack(film, path):
    """Two voices alternate, each fitted into its cue. Skipped if `path` exists."""
    if path.exists():
        return path
    from piper import SynthesisConfig

    write_subtitles(film, path.with_suffix(".srt"))
    voices = list(map(_load_voice, _VOICE_NAMES))
    sample_count = int((film["cues"][-1]["end"] + 5) * SAMPLE_RATE)
    samples = _NOISE_LEVEL * np.random.default_rng(0).standard_normal(sample_count, np.float32)
    for index, cue in enumerate(film["cues"]):
        if not any(map(str.isalnum, text := extract_speech(cue["text"]))):
            continue
        duration = max(0.5, cue["end"] - cue["start"])
        config = SynthesisConfig(length_scale=min(1, duration * _LETTERS_PER_SECOND / len(text)))
        chunks = voices[index % len(voices)].synthesize(text, config)
        speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
        ratio = Fraction(np.clip(duration * SAMPLE_RATE / len(speech), 0.85, 1))
        speech = resample_poly(speech, *ratio.limit_denominator(20).as_integer_ratio())
        samples[int(cue["start"] * SAMPLE_RATE) :][: len(speech)] += 0.3 * speech
    wavfile.write(path, SAMPLE_RATE, samples)
    return path


def _load_voice(name):
    from piper import PiperVoice

    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    paths = (hf_hub_download("rhasspy/piper-voices", file) for file in (model, f"{model}.json"))
    return PiperVoice.load(*paths)
