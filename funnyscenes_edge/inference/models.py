"""The pack's graphs on a device, each loaded when it is first needed."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.errors import DeviceMemoryError, FunnyScenesError
from funnyscenes_edge.inference.devices import Device, choose_device
from funnyscenes_edge.inference.engines import (
    OnnxRuntimeSession,
    Session,
    translate_error,
    trim_heap,
)
from funnyscenes_edge.inference.pack import Pack
from funnyscenes_edge.inference.tokens import TextTokenizer

log = logging.getLogger(__name__)


class Graph:
    def __init__(self, name: str, pack: Pack, device: Device) -> None:
        self.name, self._pack, self._device = name, pack, device
        self._entry = pack.graphs[name]
        self.options: Mapping[str, Any] = self._entry.options
        self.batch_size: int = self.options.get("batch", 1) * device.plan.batch_scale
        self.stream_count = device.plan.stream_count
        self._max_batch_size = sys.maxsize
        self._loaded_session: Session | None = None
        self._load_lock = Lock()

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        """Run the graph. Entries of `inputs` that it does not take are ignored, and those shorter
        than the batch are shared by its rows."""
        with self._wrap_errors():
            session = self._session
        row_count = max(len(inputs[name]) for name in session.inputs)

        def run_rows(rows: slice) -> dict[str, Array]:
            batch = {
                name: inputs[name][rows] if len(inputs[name]) == row_count else inputs[name]
                for name in session.inputs
            }
            with self._wrap_errors():
                return session.run(batch)

        first, *rest = parts = self.map_batches(run_rows, row_count)
        if not rest:
            return first
        return {name: np.concatenate([part[name] for part in parts]) for name in first}

    def map_batches[T](self, function: Callable[[slice], T], row_count: int) -> list[T]:
        """Call `function` on consecutive slices of `row_count` rows, as few as fit in memory.
        Running out of memory halves this graph's batch limit for the rest of the process."""
        results, start = [], 0
        while start < row_count:
            batch_size = min(self._max_batch_size, row_count - start)
            try:
                results.append(function(slice(start, start + batch_size)))
                start += batch_size
            except DeviceMemoryError:
                if batch_size == 1:
                    raise
                self._max_batch_size = min(self._max_batch_size, batch_size // 2)
                log.info("%s ran out of memory at batch size %d", self.name, batch_size)
        return results

    def run_on_device(
        self, inputs: Mapping[str, Any], host_outputs: Collection[str] = ()
    ) -> dict[str, Any]:
        """See `OnnxRuntimeSession.run_on_device`. No other engine has it."""
        with self._wrap_errors():
            session = self._session
            assert isinstance(session, OnnxRuntimeSession)
            return session.run_on_device(inputs, host_outputs)

    def release(self) -> None:
        """Free its memory. It is loaded again on its next use."""
        self._loaded_session = None
        vars(self).pop("tokenizer", None)
        trim_heap()

    @cached_property
    def tokenizer(self) -> TextTokenizer:
        return TextTokenizer(self._pack.read(self._entry.files["tokenizer"]))

    @property
    def _session(self) -> Session:
        with self._load_lock:
            if self._loaded_session is None:
                graph = self._pack.get_graph_file(self.name, self._device.precision)
                self._loaded_session = self._device.load(graph)
                trim_heap()
            return self._loaded_session

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except FunnyScenesError:
            raise
        except Exception as error:  # the engines' errors share no base class
            raise translate_error(self.name, error) from error


class Models:
    def __init__(self, pack: Pack, device: Device) -> None:
        self.pack, self.device = pack, device
        self._graphs = {name: Graph(name, pack, device) for name in pack.graphs}

    @classmethod
    def open(cls, folder: Path | None = None, device: str = "auto", engine: str = "auto") -> Models:
        pack = Pack.open(folder)
        return cls(pack, choose_device(pack, device, engine))

    def get_graph_by_name(self, name: str) -> Graph:
        return self._graphs[name]

    def get_chain(self, slot: str) -> list[Graph]:
        """The graphs of a slot, in the order that they run; none if the pack leaves it empty."""
        return [self._graphs[name] for name in self.pack.slots.get(slot, [])]

    def restrict(self, slots: Collection[str]) -> Models:
        """Return a view that shares the loaded graphs, and in which every other slot is empty."""
        view, kept = copy(self), self.pack.slots.keys() & slots
        view.pack = replace(self.pack, slots={slot: self.pack.slots[slot] for slot in kept})
        return view

    def release(self, slots: Collection[str], keep: Collection[str]) -> None:
        """Free the graphs of `slots`, except those that a slot in `keep` shares."""
        released, kept = (
            {graph for slot in group for graph in self.get_chain(slot)} for group in (slots, keep)
        )
        for graph in released - kept:
            graph.release()

    def get_fingerprint(self, *slots: str) -> str:
        return self.pack.get_fingerprint(self.device.precision, *slots)

    def get_graph(self, slot: str) -> Graph:
        (graph,) = self.get_chain(slot)
        return graph
