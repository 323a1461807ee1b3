"""Thread pools. The engines and the decoders release the GIL while they work."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def run_in_background(function: Callable[[], object]) -> Iterator[None]:
    """Run `function` concurrently with the block, and wait for both."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function)
        yield
        future.result()


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], stream_count: int
) -> Iterator[Result]:
    """A lazy, ordered `map` on `stream_count` threads, which prefetches one further item."""
    with ThreadPoolExecutor(stream_count) as pool:
        yield from pool.map(function, items, buffersize=stream_count + 1)
