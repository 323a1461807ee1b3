"""Chooses the humor architecture that a checkpoint's notes describe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from funnyscenes_export.architectures.adapters import add_adapters
from funnyscenes_export.architectures.colbert import Colbert
from funnyscenes_export.architectures.line_classifier import LineClassifier
from funnyscenes_export.architectures.text_encoder import load_text_encoder

HumorModel = Colbert | LineClassifier


def build_humor_model(encoder_directory: Path, notes: Mapping[str, Any]) -> HumorModel:
    """Return an untrained model on the encoder's first "layers", with adapters above its
    "frozen_layers". Only a ColBERT's notes have the key "apart"."""
    encoder = load_text_encoder(encoder_directory)
    encoder.encoder.layer = encoder.encoder.layer[: notes.get("layers")]
    encoder.requires_grad_(False)
    for layer in encoder.encoder.layer[notes.get("frozen_layers", 0) :]:
        add_adapters(layer)
    return Colbert(encoder, notes["apart"]) if "apart" in notes else LineClassifier(encoder)
