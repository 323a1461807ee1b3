"""Export specs of the text models."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from funnyscenes_edge.analysis.text.humor import FLAG_KINDS
from funnyscenes_export import example_inputs, hub, published
from funnyscenes_export.architectures import blip2, colbert
from funnyscenes_export.architectures.adapters import merge_adapters
from funnyscenes_export.architectures.humor import HumorModel, build_humor_model
from funnyscenes_export.architectures.line_classifier import LineClassifier
from funnyscenes_export.architectures.projection import ProjectionHead
from funnyscenes_export.architectures.sentence_encoder import SentenceEncoder
from funnyscenes_export.architectures.text_encoder import load_text_encoder
from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.errors import CheckpointError
from funnyscenes_export.spec import ExportSpec, Inputs
from funnyscenes_export.specs.files import BUNDLED_LICENCE, ModelFiles

HUMOR_THRESHOLD = 0.4
"""Chosen on whole dev films; see weights/humor.md."""


def build_humor_specs(files: ModelFiles) -> dict[str, list[ExportSpec]]:
    """The flag slots keep our model where a user's was not trained on content flags."""
    slots, defaults = dict[str, list[ExportSpec]](), ModelFiles()
    for prefix in ("", "multilingual_"):
        name = f"{prefix}humor"
        humor = flags = _build_spec(
            name, weights := files.get_checkpoint(name), partial(files.find_ranges, name), files
        )
        if not weights.notes.get("has_flags") and weights != defaults.get_checkpoint(name):
            flags = _build_spec(
                f"{prefix}flags",
                defaults.get_checkpoint(name),
                partial(defaults.find_ranges, name),
                files,
            )
        slots |= {name: [humor], f"{prefix}flags": [flags]}
    return slots


def build_shot_text_spec(files: ModelFiles) -> ExportSpec:
    """BLIP-2 if it is there; else the encoder that a user's heads were trained on, or ours."""
    if directory := files.find(published.BLIP2_DIRECTORY):
        return _build_blip2_spec(directory)
    humor_slots = build_humor_specs(files)
    if "apart" in files.get_checkpoint("humor").notes:
        return humor_slots["humor"][0]
    released = ModelFiles(ModelFiles().get_checkpoint("humor").path.with_name("colbert"))
    spec = _build_spec(
        "shot_text", released.get_checkpoint("humor"), partial(released.find_ranges, "humor"), files
    )
    heads = filter(None, map(files.find, ("punchline.safetensors", "boundary.safetensors")))
    is_needed = any(json.dumps(spec.source) in json.dumps(Checkpoint(path).notes) for path in heads)
    return spec if is_needed else humor_slots["multilingual_humor"][0]


def build_sentence_spec(files: ModelFiles) -> ExportSpec:
    get_directory, source = partial(files.get_hub_directory, hub.MINILM), hub.MINILM.source

    def make_inputs() -> list[Inputs]:
        batches = example_inputs.make_text_inputs(get_directory() / "tokenizer.json")
        return [{name: batch[name] for name in ("tokens", "line")} for batch in batches]

    return ExportSpec(
        "sentence",
        source,
        hub.MINILM.licence,
        lambda: SentenceEncoder(load_text_encoder(get_directory())),
        make_inputs,
        tokenizer=lambda: get_directory() / "tokenizer.json",
        options=lambda: {"batch": 8, "max_line_tokens": 126},
    )


def build_custom_head_specs(
    files: ModelFiles, feeds: Mapping[str, ExportSpec]
) -> dict[str, list[ExportSpec]]:
    """A studio's own head, if there is one. `feeds` maps each kind of feature to its encoder."""
    if not (path := files.find("punchline.safetensors")):
        return {}
    weights, random = Checkpoint(path), np.random.default_rng(0)
    widths = weights.notes.get("shape", {}).get("widths", {})
    head = ExportSpec(
        "punchline",
        weights.source,
        BUNDLED_LICENCE,
        lambda: weights.load_into(ProjectionHead(widths)),
        lambda: [
            {
                kind: random.standard_normal((row_count, width), np.float32)
                for kind, width in widths.items()
            }
            for row_count in (2, 5)
        ],
        {"punchline": 0.5},
        keep_float32=True,
        trained_on={
            feeds[kind].name: source for kind, source in weights.notes.get("encoders", {}).items()
        },
        options=lambda: {"reads": list(widths)},
    )
    return {"punchline": [head]}


def _build_spec(
    name: str, weights: Checkpoint, find_ranges: Callable[[str], Path | None], files: ModelFiles
) -> ExportSpec:
    notes = weights.notes
    if not (encoder := hub.TEXT_ENCODERS.get(notes.get("encoder", ""))):
        raise CheckpointError(f"{weights.path} does not name a supported text encoder")
    get_directory, source = (
        partial(files.get_hub_directory, encoder),
        f"{encoder.source} + {weights.source}",
    )

    def load_model() -> HumorModel:
        model = weights.load_into(build_humor_model(get_directory(), notes))
        merge_adapters(model.encoder)
        return model

    is_colbert = "apart" in notes

    def make_inputs() -> list[Inputs]:
        names = ("tokens", "line", "phrases") if is_colbert else ("tokens", "line")
        batches = example_inputs.make_text_inputs(get_directory() / "tokenizer.json")
        return [{name: batch[name] for name in names} for batch in batches]

    options = {
        "batch": 2,
        "chunk_lines": (colbert.Colbert if is_colbert else LineClassifier).chunk_lines,
        "threshold": colbert.THRESHOLD if is_colbert else HUMOR_THRESHOLD,
        "calibration": notes.get("calibration", {}),
        "languages": notes.get("languages", ["en", "ru"]),
    }
    return ExportSpec(
        name,
        source,
        f"{encoder.licence} and {BUNDLED_LICENCE}",
        load_model,
        make_inputs,
        dict.fromkeys(["punchline", "funny", *FLAG_KINDS], 0.5),
        ranges=find_ranges(source),
        tokenizer=lambda: get_directory() / "tokenizer.json",
        options=lambda: options,
    )


def _build_blip2_spec(directory: Path) -> ExportSpec:
    shards = sorted(directory.glob("*.safetensors"))
    if not shards or not (directory / "tokenizer.json").exists():
        raise CheckpointError(f"{directory} needs the model's safetensors and tokenizer.json")
    return ExportSpec(
        "shot_text",
        f"{directory.name}/{Checkpoint(shards[0]).source}",
        "as the model's hub page states",
        lambda: blip2.Blip2Text(blip2.load_blip2(directory)),
        lambda: example_inputs.make_text_inputs(directory / "tokenizer.json"),
        tokenizer=lambda: directory / "tokenizer.json",
        options=lambda: {"batch": 16},
    )
