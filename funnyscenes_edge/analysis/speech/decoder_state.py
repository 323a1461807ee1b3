"""What Whisper's decoder reads at every step: the key-value cache and the encoder states."""

from typing import Any, Protocol

import numpy as np

from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.inference.models import Graph, Models

_CACHE_GROWTH = 32  # OpenVINO recompiles kernels for each new cache length


class DecoderState(Protocol):
    def run_step(self, tokens: Array) -> tuple[Floats, Floats]:
        """Return the [rows, tokens, vocabulary] logits and [rows, tokens, states] attention."""

    def advance(self, rows: Array) -> None:
        """Append the last step to the cache, and keep only `rows`."""


def create_decoder_state(models: Models, cache: Floats, states: Floats) -> DecoderState:
    decoder = models.get_chain("speech")[-1]
    if models.device.engine == "onnxruntime":
        # The update graph only copies values, so stages need not declare its slot.
        return _DeviceState(decoder, models.get_graph_by_name("speech_cache"), cache, states)
    return _HostState(decoder, cache, states)


class _HostState:
    """Updates the cache in place, in host memory that OpenVINO reads without a copy on a CPU."""

    def __init__(self, decoder: Graph, cache: Floats, states: Floats) -> None:
        self._decoder, self._cache, self._states = decoder, cache, states
        self._length = cache.shape[3]

    def run_step(self, tokens: Array) -> tuple[Floats, Floats]:
        cached = np.array([self._length], np.int64)
        step = self._decoder(tokens=tokens, cache=self._cache, cached=cached, states=self._states)
        self._added = step["cache_added"]
        return step["logits"], step["attention"]

    def advance(self, rows: Array) -> None:
        start, self._length = self._length, self._length + self._added.shape[3]
        if self._length > self._cache.shape[3]:
            self._cache = np.pad(self._cache, [(0, 0), (0, 0), (0, 0), (0, _CACHE_GROWTH), (0, 0)])
        self._cache[:, :, :, start : self._length] = self._added
        if len(rows) < len(self._cache):
            self._cache, self._states = self._cache[rows], self._states[rows]


class _DeviceState:
    """Keeps both tensors in device memory. A step uploads its tokens and downloads its logits."""

    def __init__(self, decoder: Graph, update: Graph, cache: Floats, states: Floats) -> None:
        self._decoder, self._update = decoder, update
        self._tensors: dict[str, Any] = {"cache": cache, "states": states}
        self._length = cache.shape[3]

    def run_step(self, tokens: Array) -> tuple[Floats, Floats]:
        inputs = {"tokens": tokens, "cached": np.array([self._length], np.int64), **self._tensors}
        step = self._decoder.run_on_device(inputs, host_outputs=["logits", "attention"])
        self._added, self._added_count = step["cache_added"], tokens.shape[1]
        return step["logits"], step["attention"]

    def advance(self, rows: Array) -> None:
        inputs = {"cache_added": self._added, "rows": rows, **self._tensors}
        outputs = self._update.run_on_device(inputs)
        self._tensors = {name: outputs[f"next_{name}"] for name in self._tensors}
        self._length += self._added_count
