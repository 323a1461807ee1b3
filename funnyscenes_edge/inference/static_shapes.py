"""A session that compiles a graph separately for the input shapes that a scan uses most."""

from collections.abc import Callable, Collection, Mapping
from threading import Lock

import numpy as np

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.inference.engines import Session, Shape


class StaticShapeSession:
    """Runs a graph of one input. A batch whose rows have one of `row_shapes` runs row by row on
    `load(shape)`, and any other on `load(None)`. Each session is loaded on its first use."""

    def __init__(
        self,
        input_name: str,
        row_shapes: Collection[Shape],
        load: Callable[[Shape | None], Session],
    ) -> None:
        self.inputs, self._row_shapes, self._load = frozenset({input_name}), row_shapes, load
        self._sessions: dict[Shape | None, Session] = {}
        self._lock = Lock()

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        ((name, batch),) = inputs.items()
        if batch.shape[1:] not in self._row_shapes:
            return self._get_session(None).run(inputs)
        session = self._get_session((1, *batch.shape[1:]))
        rows = [session.run({name: row[np.newaxis]}) for row in batch]
        return {output: np.concatenate([row[output] for row in rows]) for output in rows[0]}

    def _get_session(self, shape: Shape | None) -> Session:
        with self._lock:
            if shape not in self._sessions:
                self._sessions[shape] = self._load(shape)
            return self._sessions[shape]
