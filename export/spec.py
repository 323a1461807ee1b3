"""The specification for exporting one graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from funnyscenes_edge.core.arrays import Array

Inputs = Mapping[str, Array]


@dataclass(frozen=True)
class ExportSpec:
    name: str
    source: str
    """Identifies the weights: graphs with equal `source` compute the same function."""
    licence: str
    model: Callable[[], nn.Module]
    example_inputs: Callable[[], list[Inputs]]
    """Realistic inputs. An axis whose size varies is dynamic, and must exceed 1 in the first."""
    thresholds: Mapping[str, float | None] = field(default_factory=dict)
    """The decision threshold of each classification output, or None for argmax."""
    keep_float32: bool = False
    """Skip quantization, for a small head where it reduces accuracy and saves no time."""
    ranges: Path | None = None
    """Calibrated activation ranges. If None, only the weights are quantized."""
    tokenizer: Callable[[], Path] | None = None
    trained_on: Mapping[str, str] = field(default_factory=dict)
    options: Callable[[], Mapping[str, Any]] = dict


def run_model(model: nn.Module, inputs: Inputs) -> dict[str, Array]:
    with torch.no_grad():
        outputs = model.eval()(**{name: torch.tensor(array) for name, array in inputs.items()})
    return {name: tensor.numpy() for name, tensor in outputs.items()}
