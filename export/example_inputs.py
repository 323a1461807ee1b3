"""Example inputs for export and parity checks, decoded from the sample by the runtime."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from funnyscenes_edge.analysis.text.chunks import ChunkEncoder
from funnyscenes_edge.analysis.video.features import (
    STILL_SIDE,
    STILLS_PER_SHOT,
    compute_hue_histogram,
)
from funnyscenes_edge.analysis.video.scenes import build_shot_windows
from funnyscenes_edge.analysis.video.shots import THUMBNAIL_HEIGHT, THUMBNAIL_WIDTH
from funnyscenes_edge.analysis.video.subjects import pad_for_detection, scale_for_detection
from funnyscenes_edge.core.arrays import Array, Floats, Pixels
from funnyscenes_edge.inference.tokens import TextTokenizer
from funnyscenes_edge.media.audio import SAMPLE_RATE, read_audio
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import probe_media
from funnyscenes_export.sample import FRAME_RATE, iter_sample_shots, write_sample
from funnyscenes_export.spec import Inputs

LINES = [shot.text for shot in iter_sample_shots()]
_VOWEL_FORMANTS = ((730, 1090), (530, 1840), (270, 2290), (570, 840), (300, 870))


@dataclass(frozen=True)
class _DecodedSample:
    thumbnails: Pixels
    stills: Pixels
    detector_images: Pixels
    """The first frame of each shot."""
    samples: Floats


@cache
def _decode_sample() -> _DecodedSample:
    still_indices = {
        shot.first_frame + shot.frames * still_index // STILLS_PER_SHOT
        for shot in iter_sample_shots()
        for still_index in range(STILLS_PER_SHOT)
    }
    first_frames = {shot.first_frame for shot in iter_sample_shots()}
    thumbnails, stills, detector_images = [], [], []
    with tempfile.TemporaryDirectory() as directory:
        source = probe_media(write_sample(Path(directory)))
        for frame_index, frame in enumerate(read_frames(source, DamageLog())):
            thumbnails.append(frame.to_thumbnail(THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT))
            if frame_index in still_indices:
                stills.append(frame.centre_square(STILL_SIDE))
            if frame_index in first_frames:
                detector_images.append(pad_for_detection(scale_for_detection(frame)))
        music = np.concatenate(list(read_audio(source, DamageLog())))
    by_shot = np.stack(np.split(np.stack(stills), len(LINES)))
    samples = music / 4 + _synthesize_voices(len(music))
    return _DecodedSample(np.stack(thumbnails), by_shot, np.stack(detector_images), samples)


def _synthesize_voices(sample_count: int) -> Floats:
    """Synthesize vowels during the sample's lines, which score as speech or laughter."""
    rng = np.random.default_rng(0)
    samples = 0.001 * rng.standard_normal(sample_count)
    for shot in iter_sample_shots():
        offset, end = (round(time * SAMPLE_RATE) for time in shot.speech)
        while offset + (size := round(rng.uniform(0.08, 0.26) * SAMPLE_RATE)) < end:
            pitch = (105, 135)[shot.turn % 2] * np.linspace(1, rng.uniform(0.88, 1.15), size)
            vowel = signal.sawtooth(2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE)
            for frequency in (*_VOWEL_FORMANTS[rng.integers(len(_VOWEL_FORMANTS))], 2600):
                pole = 0.975 * np.exp(2j * np.pi * frequency / SAMPLE_RATE)
                vowel = signal.lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], vowel)
            samples[offset : offset + size] += (
                0.06 * vowel / vowel.std() * signal.windows.tukey(size, 0.4)
            )
            offset += size
    return samples.astype(np.float32)


def _take_excerpts(array: Array, shapes: Sequence[tuple[int, int]]) -> list[Array]:
    """For each (batch size, length), return a batch of evenly spaced excerpts of `array`."""
    return [
        np.stack(
            [
                array[offset:][:length]
                for offset in np.linspace(0, len(array) - length, batch_size, dtype=int)
            ]
        )
        for batch_size, length in shapes
    ]


def make_frame_inputs() -> list[Inputs]:
    return [
        {"frames": frames}
        for frames in _take_excerpts(_decode_sample().thumbnails, [(2, 100), (1, 200), (3, 61)])
    ]


def make_still_inputs() -> list[Inputs]:
    shots_and_steps = ([0, 8], 1), ([9], 8), ([1, 2, 7], 4)
    return [{"stills": _decode_sample().stills[shots, ::step]} for shots, step in shots_and_steps]


def make_subject_inputs() -> list[Inputs]:
    return [{"images": _decode_sample().detector_images[[shot]]} for shot in (1, 7, 8)]


def make_audio_inputs(
    rate: int = SAMPLE_RATE, shapes: Sequence[tuple[int, int]] = ((2, 10), (1, 30))
) -> list[Inputs]:
    """`shapes` lists (batch size, duration in seconds) pairs."""
    samples = signal.resample_poly(_decode_sample().samples, rate, SAMPLE_RATE).astype(np.float32)
    shapes_in_samples = [(batch_size, seconds * rate) for batch_size, seconds in shapes]
    return [{"samples": excerpt} for excerpt in _take_excerpts(samples, shapes_in_samples)]


def make_text_inputs(tokenizer: Path) -> list[Inputs]:
    encoder = ChunkEncoder(TextTokenizer(tokenizer.read_bytes()))
    lines = encoder.tokenize(LINES)
    batches = [lines[:7], lines[7:]], [lines[8:9]], [lines[offset:][:10] for offset in range(12)]
    return [encoder.pack(batch) for batch in batches]


def make_shot_window_inputs(widths: dict[str, int], before: int, after: int) -> list[Inputs]:
    """Return windows of the sample's shots, with random pixel projections as embeddings."""
    middle_stills = _decode_sample().stills[:, STILLS_PER_SHOT // 2]
    downsampled = middle_stills[:, ::16, ::16].reshape(len(middle_stills), -1) / 255 - 0.5
    rng = np.random.default_rng(0)
    features = {
        name: downsampled @ rng.normal(0, 0.05, (downsampled.shape[1], width))
        for name, width in widths.items()
    }
    features["hues"] = np.stack([compute_hue_histogram(still) for still in middle_stills])
    features["seconds"] = np.array([shot.frames / FRAME_RATE for shot in iter_sample_shots()])
    features = {name: values.astype(np.float32) for name, values in features.items()}
    cuts = np.arange(1, len(middle_stills))
    return [build_shot_windows(features, batch, before, after) for batch in (cuts, cuts[6:7])]
