"""Array type aliases and shared array functions."""

from collections.abc import Iterable, Iterator
from itertools import batched, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Pixels = NDArray[np.uint8]


def batch_by_length(arrays: Iterable[Array], size: int) -> Iterator[Array]:
    """Stack up to `size` consecutive arrays of equal length."""
    for _, group in groupby(arrays, len):
        yield from map(np.stack, batched(group, size))


def slide_windows(blocks: Iterable[Array], size: int, step: int) -> Iterator[Array]:
    """Yield sliding windows over a stream of blocks, buffering about one window.

    The last window is the first that reaches the end of the stream, and may be shorter than `size`.
    """
    buffer: list[Array] = []
    buffered_length = 0
    for block in blocks:
        buffer.append(block)
        buffered_length += len(block)
        while buffered_length > size:
            concatenated = np.concatenate(buffer) if len(buffer) > 1 else buffer[0]
            yield concatenated[:size]
            buffer, buffered_length = [concatenated[step:]], buffered_length - step
    if buffered_length:
        yield np.concatenate(buffer)


def find_runs(mask: Array) -> list[tuple[int, int]]:
    """Return the start and exclusive end of each run of true values."""
    edges = np.flatnonzero(np.diff(mask.astype(np.int8), prepend=0, append=0)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
