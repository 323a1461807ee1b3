"""A graph's reference file: one batch of inputs, and its PyTorch model's outputs for them."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.core.arrays import Array

_MAX_VALUES_PER_OUTPUT = 16_384  # Whisper's logits alone would take 16 MB
_OUTPUT_PREFIX = "output."


@dataclass(frozen=True)
class Reference:
    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]
    """Evenly spaced values of each output."""

    @classmethod
    def create(cls, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> Reference:
        return cls(inputs, {name: _subsample(values) for name, values in outputs.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Reference:
        inputs, outputs = {}, {}
        for name, array in np.load(io.BytesIO(data)).items():
            if name.startswith(_OUTPUT_PREFIX):
                outputs[name.removeprefix(_OUTPUT_PREFIX)] = array
            else:
                inputs[name] = array
        return cls(inputs, outputs)

    def to_bytes(self) -> bytes:
        outputs = {_OUTPUT_PREFIX + name: values for name, values in self.outputs.items()}
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **self.inputs, **outputs)
        return buffer.getvalue()

    def measure_error(self, actual: Mapping[str, Array]) -> float:
        """Return the largest relative L2 error of any output, or infinity if one is not finite.

        A norm below 1 counts as 1, since probabilities near 0 have large relative errors.
        """
        if not all(np.isfinite(values).all() for values in actual.values()):
            return np.inf
        return max(
            float(np.linalg.norm(_subsample(actual[name]) - expected))
            / max(1.0, float(np.linalg.norm(expected)))
            for name, expected in self.outputs.items()
        )


def _subsample(array: Array) -> Array:
    indices = np.linspace(0, array.size - 1, min(array.size, _MAX_VALUES_PER_OUTPUT), dtype=int)
    return array.ravel()[indices]
