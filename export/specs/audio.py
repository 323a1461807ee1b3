"""Export specs of the audio event and speech models."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from funnyscenes_edge.analysis.audio.detection import VOICE_THRESHOLD
from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_export import example_inputs, hub, published
from funnyscenes_export.architectures import (
    laughter_resnet,
    panns,
    whisper,
)
from funnyscenes_export.architectures.sound_head import SoundHead
from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.spec import ExportSpec, Inputs, run_model
from funnyscenes_export.specs.files import BUNDLED_LICENCE, ModelFiles

DEFAULT_THRESHOLDS = {"laughter": 0.5, "distress": 0.5}
HEAD_THRESHOLDS = {"laughter": 0.25, "distress": 0.35}
"""Chosen on dev clips. A head of release 0.1 weighted misses in its loss, and keeps 0.5."""
PANNS_THRESHOLD = 0.1  # its scores for these classes are low, and a miss costs most

Slots = dict[str, list[ExportSpec]]


def build_audio_event_specs(files: ModelFiles) -> list[ExportSpec]:
    weights, encoder = files.get_checkpoint("sound"), _build_encoder_spec(files, hub.SOUND_ENCODER)
    shape = weights.notes.get("shape", {})
    thresholds = HEAD_THRESHOLDS if shape else DEFAULT_THRESHOLDS
    head = ExportSpec(
        "sound_head",
        weights.source,
        BUNDLED_LICENCE,
        lambda: weights.load_into(SoundHead(**shape)),
        lambda: _run_on_examples(encoder, "taps"),
        {**thresholds, "audience": 0.5, "speech": VOICE_THRESHOLD},
        keep_float32=True,
        trained_on={encoder.name: weights.notes.get("encoder", "an encoder that is not named")},
        options=lambda: {"thresholds": thresholds},
    )
    return [encoder, head]


def build_speech_specs(files: ModelFiles, size: str = "base") -> list[ExportSpec]:
    hub_model = hub.WHISPERS[size]
    encoder, directory = (
        _build_encoder_spec(files, hub_model),
        partial(files.get_hub_directory, hub_model),
    )

    def model() -> whisper.WhisperDecoder:
        heads = _read_generation_config(directory())["alignment_heads"]
        return whisper.WhisperDecoder(whisper.load_whisper(directory()), heads)

    decoder = ExportSpec(
        "speech_decoder",
        hub_model.source,
        hub_model.licence,
        model,
        lambda: _make_decoder_inputs(encoder, decoder, directory()),
        {"logits": None},
        tokenizer=lambda: directory() / "tokenizer.json",
        trained_on={encoder.name: hub_model.source},
        options=lambda: {
            "vocabulary": read_whisper_vocabulary(directory()),
            "cache": _read_cache_shape(directory()),
            "batch": 6,
        },
    )
    return [encoder, decoder]


def build_cache_update_spec() -> ExportSpec:
    """It has no weights and every axis is dynamic, so it serves any size of Whisper."""
    rng = np.random.default_rng(0)

    def make_inputs(size: int, rows: list[int]) -> Inputs:
        return {
            "cache": rng.standard_normal((size, size, size, size + 3, size), np.float32),
            "cache_added": rng.standard_normal((size, size, size, size - 1, size), np.float32),
            "states": rng.standard_normal((size, size + 5, size + 7), np.float32),
            "rows": np.array(rows),
        }

    return ExportSpec(
        "speech_cache",
        "no weights",
        "Apache-2.0",
        whisper.CacheUpdate,
        lambda: [make_inputs(4, [0, 2, 3]), make_inputs(2, [1])],
        keep_float32=True,
    )


def build_resnet_specs(files: ModelFiles) -> Slots:
    """Gillick's checkpoint, or one of our training, in place of the head."""
    model: Callable[[], laughter_resnet.LaughterResNet]
    if path := files.find(published.GILLICK_FILE):
        licence, model = "MIT", partial(published.load_gillick, path)
    elif path := files.find("laughter.safetensors"):
        untrained = laughter_resnet.LaughterResNet(**Checkpoint(path).notes.get("shape", {}))
        licence, model = BUNDLED_LICENCE, partial(Checkpoint(path).load_into, untrained)
    else:
        return {}
    rate, source = laughter_resnet.RATE, Checkpoint(path).source
    make_inputs = partial(example_inputs.make_audio_inputs, rate, [(2, 3), (1, 10)])

    def options() -> dict[str, Any]:
        return {"sample_rate": rate, "thresholds": {"laughter": 0.5}}

    peak = ExportSpec(
        "laughter_peak",
        source,
        licence,
        laughter_resnet.PeakMelPower,
        make_inputs,
        keep_float32=True,
        options=options,
    )
    detector = ExportSpec(
        "laughter",
        source,
        licence,
        model,
        lambda: [
            {**inputs, "peak": run_model(peak.model(), inputs)["peak"].max(keepdims=True)}
            for inputs in make_inputs()
        ],
        {"laughter": 0.5},
        options=options,
    )
    return {"laughter": [detector], "laughter_peak": [peak]}


def build_panns_spec(files: ModelFiles) -> Slots:
    """A published PANNs, or one of our training, as a second detector beside the head."""
    model: Callable[[], panns.Panns]
    if path := next(filter(None, map(files.find, published.PANNS_FILES)), None):
        licence, threshold = "CC-BY-4.0", PANNS_THRESHOLD
        model = cache(partial(published.load_panns, path))
    elif path := files.find("distress.safetensors"):
        licence, threshold = BUNDLED_LICENCE, DEFAULT_THRESHOLDS["distress"]
        model = partial(Checkpoint(path).load_into, panns.MobileNetV1(SAMPLE_RATE))
    else:
        return {}
    tagger = ExportSpec(
        "distress",
        Checkpoint(path).source,
        licence,
        model,
        lambda: example_inputs.make_audio_inputs(model().rate, [(2, 5), (1, 20)]),
        {"distress": threshold},
        options=lambda: {"sample_rate": model().rate, "thresholds": {"distress": threshold}},
    )
    return {"second_distress": [tagger]}


def _build_encoder_spec(files: ModelFiles, model: hub.HubModel) -> ExportSpec:
    name = "sound_encoder" if model == hub.SOUND_ENCODER else "speech_encoder"
    return ExportSpec(
        name,
        model.source,
        model.licence,
        lambda: whisper.WhisperEncoder(whisper.load_whisper(files.get_hub_directory(model))),
        example_inputs.make_audio_inputs,
        ranges=files.find_ranges(name, model.source),
        options=lambda: {"sample_rate": SAMPLE_RATE},
    )


def _read_generation_config(directory: Path) -> Any:
    return json.loads((directory / "generation_config.json").read_bytes())


def _read_cache_shape(directory: Path) -> list[int]:
    """Of one window, before any token is read."""
    config = json.loads((directory / "config.json").read_bytes())
    heads = config["decoder_attention_heads"]
    return [2 * config["decoder_layers"], heads, 0, config["d_model"] // heads]


def read_whisper_vocabulary(directory: Path) -> dict[str, Any]:
    config = _read_generation_config(directory)
    return {
        "start": config["decoder_start_token_id"],
        "end": config["eos_token_id"],
        "transcribe": config["task_to_id"]["transcribe"],
        "no_speech": config["no_timestamps_token_id"] - 1,
        "first_time": config["no_timestamps_token_id"] + 1,
        "languages": {
            token.strip("<|>"): token_id for token, token_id in config["lang_to_id"].items()
        },
        "suppressed": config["suppress_tokens"],
    }


def _run_on_examples(encoder: ExportSpec, name: str) -> list[Inputs]:
    model = encoder.model()
    return [{name: run_model(model, inputs)[name]} for inputs in encoder.example_inputs()]


def _make_decoder_inputs(encoder: ExportSpec, decoder: ExportSpec, directory: Path) -> list[Inputs]:
    """The sample's lines, read from an empty cache and then on from the cache that this fills."""
    vocabulary, model = read_whisper_vocabulary(directory), decoder.model()
    text = Tokenizer.from_file(str(directory / "tokenizer.json")).encode(
        " ".join(example_inputs.LINES)
    )
    opening = [
        vocabulary["start"],
        vocabulary["languages"]["en"],
        vocabulary["transcribe"],
        vocabulary["first_time"],
    ]
    tokens = np.array([opening + [token for token in text.ids if token < vocabulary["end"]]])
    steps: list[Inputs] = []
    windows = _run_on_examples(encoder, "states")
    for encoded, (split, end) in zip(windows, [(20, 60), (100, 101)], strict=True):
        rows = np.repeat(tokens, len(encoded["states"]), axis=0)
        empty = np.zeros((len(rows), *_read_cache_shape(directory)), np.float32)
        first = {"tokens": rows[:, :split], "cache": empty, "cached": np.array([0]), **encoded}
        filled = run_model(model, first)["cache_added"]
        cache = np.pad(filled, [(0, 0), (0, 0), (0, 0), (0, 7), (0, 0)])
        later = {"tokens": rows[:, split:end], "cache": cache, "cached": np.array([split])}
        steps += [first | later, first]
    return steps
