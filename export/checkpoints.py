"""Saves and loads the trainable state of a model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from funnyscenes_export.errors import CheckpointError
from funnyscenes_export.hub import compute_sha256


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    @property
    def source(self) -> str:
        return f"{self.path.name}@{compute_sha256(self.path)[:12]}"

    @property
    def notes(self) -> dict[str, Any]:
        """Metadata, such as the base `encoder` and the model's `shape` arguments."""
        try:
            with safe_open(self.path, "numpy") as file:
                return dict(json.loads((file.metadata() or {}).get("notes", "{}")))
        except (SafetensorError, OSError, ValueError) as error:
            raise CheckpointError(f"{self.path} is not a safetensors file: {error}") from error

    def load_into[Model: nn.Module](self, model: Model) -> Model:
        state = load_file(self.path)
        expected_shapes = {
            name: tensor.shape for name, tensor in get_trainable_state(model).items()
        }
        if expected_shapes != {name: tensor.shape for name, tensor in state.items()}:
            raise CheckpointError(
                f"{self.path} does not match the tensor names and shapes of {type(model).__name__}"
            )
        model.load_state_dict(state, strict=False)
        return model


def get_trainable_state(model: nn.Module) -> dict[str, Tensor]:
    frozen_names = {name for name, tensor in model.named_parameters() if not tensor.requires_grad}
    return {name: tensor for name, tensor in model.state_dict().items() if name not in frozen_names}


def save_checkpoint(model: nn.Module, path: Path, notes: Mapping[str, Any]) -> None:
    """Save parameters as float16. Buffers keep their dtype, since statistics can overflow it."""
    parameters = dict(model.named_parameters())
    state = {
        name: tensor.half() if name in parameters else tensor
        for name, tensor in get_trainable_state(model).items()
    }
    save_tensors(state, path, notes)


def save_tensors(tensors: Mapping[str, Tensor], path: Path, notes: Mapping[str, Any]) -> None:
    cpu_tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(cpu_tensors, {"notes": json.dumps(notes)}))
