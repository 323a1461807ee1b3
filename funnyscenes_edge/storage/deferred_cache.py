"""A stage cache that hashes its title in the background, so that analysis need not wait."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Lock
from typing import Self

from funnyscenes_edge.core.cache import StageCache

ProgressCallback = Callable[[float], None]


class DeferredStageCache(StageCache):
    """Keeps entries in memory until `compute_hash` returns, then moves them to the cache that
    `open_cache` opens for that hash. Leaving the context cancels an unfinished hash."""

    def __init__(
        self,
        compute_hash: Callable[[ProgressCallback], str],
        open_cache: Callable[[str], StageCache],
    ) -> None:
        super().__init__()
        self._open_cache, self._lock = open_cache, Lock()
        self._target: StageCache | None = None
        self._on_progress: ProgressCallback | None = None
        self._is_cancelled = False
        self._pool = ThreadPoolExecutor(1)
        self._content = self._pool.submit(compute_hash, self._report_progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_cancelled = True
        self._pool.shutdown()

    def wait_for_hash(self, on_progress: ProgressCallback) -> str:
        self._on_progress = on_progress
        content = self._content.result()
        self._flush()
        return content

    def read[T](self, stage: str, key: str, kind: type[T]) -> T | None:
        target = self._flush()
        return target.read(stage, key, kind) if target else super().read(stage, key, kind)

    def write(self, stage: str, key: str, value: object) -> None:
        with self._lock:
            super().write(stage, key, value)
        self._flush()

    def _flush(self) -> StageCache | None:
        """Write pending entries to the target and return it; None while the hash is unknown."""
        if not self._content.done():
            return None
        with self._lock:
            self._target = self._target or self._open_cache(self._content.result())
            while self._entries:
                (stage, key), value = self._entries.popitem()
                self._target.write(stage, key, value)
            return self._target

    def _report_progress(self, fraction: float) -> None:
        if self._is_cancelled:
            raise CancelledError
        if self._on_progress:
            self._on_progress(fraction)
