"""Stage declarations, and the runner that derives cache keys from them."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, cast, get_type_hints

from funnyscenes_edge.core.cache import StageCache
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.core.settings import Settings
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.source import Source, probe_media

Progress = Callable[[str, float], None]
"""Receives the activity, such as "sound", "speech" or "picture", and its share of the title."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StageContext:
    """`models` and `settings` hold only what the stage declares, so a cache key misses nothing."""

    source: Source
    models: Models
    settings: Settings
    progress: Progress

    def report(self, activity: str, seconds: float) -> None:
        self.progress(activity, min(1.0, seconds / (self.source.duration or float("inf"))))


@dataclass(frozen=True, eq=False)
class Stage[T]:
    """A pure function, called as `compute(context, *inputs, *lazy_inputs, *arguments)`."""

    compute: Callable[..., T]
    version: int
    """Raise it when the function comes to return something else."""
    inputs: Sequence[Stage[Any]] = ()
    """Computed first, concurrently, and passed as values."""
    lazy_inputs: Sequence[Stage[Any]] = ()
    """Passed as functions, which the stage calls with arguments such as a range."""
    slots: Sequence[str] = ()
    settings: Sequence[str] = ()
    cached: bool = True
    identify: Callable[[T], object] | None = None
    """For a stage that reads more than the media file. It always runs, and later stages are keyed
    by what this returns for its output."""

    @property
    def name(self) -> str:
        return self.compute.__name__

    @cached_property
    def output_type(self) -> type[T]:
        return cast(type[T], get_type_hints(self.compute)["return"])


def stage[T](version: int, **declaration: Any) -> Callable[[Callable[..., T]], Stage[T]]:
    return lambda compute: Stage(compute, version, **declaration)


class StageRunner:
    """Runs stages on one title, each at most once. `cache` belongs to that title's content."""

    def __init__(
        self,
        path: Path,
        models: Models,
        settings: Settings | None = None,
        cache: StageCache | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.models, self.settings = models, settings or Settings()
        tracks = self.settings.tracks
        self.source = probe_media(path, tracks.audio_track, tracks.language)
        self._cache, self._progress = cache or StageCache(), progress or (lambda *_: None)
        self._futures: dict[tuple[Stage[Any], str], Future[Any]] = {}
        self._lock = Lock()

    def run[T](self, stage: Stage[T], *arguments: object) -> T:
        if arguments and not stage.cached:
            return self._compute(stage, arguments)
        future, call = Future[T](), (stage, compute_digest(arguments))
        with self._lock:
            shared: Future[T] = self._futures.setdefault(call, future)
        if shared is future:
            try:
                future.set_result(self._load_or_compute(stage, arguments))
            except BaseException as error:
                future.set_exception(error)
        return shared.result()

    def run_all(self, stages: Sequence[Stage[Any]]) -> list[Any]:
        """Run independent stages concurrently."""
        return list(parallel_map(self.run, stages, max(1, len(stages))))

    def _load_or_compute[T](self, stage: Stage[T], arguments: tuple[object, ...]) -> T:
        if stage.identify or not stage.cached:
            return self._compute(stage, arguments)
        key = compute_digest(self._compute_key(stage), arguments)
        if (output := self._cache.read(stage.name, key, stage.output_type)) is not None:
            log.info("%s: %s: cache hit", self.source.path.name, stage.name)
            return output
        self._cache.write(stage.name, key, output := self._compute(stage, arguments))
        return output

    def _compute[T](self, stage: Stage[T], arguments: tuple[object, ...]) -> T:
        inputs = self.run_all(stage.inputs)
        lazy_inputs = [partial(self.run, lazy) for lazy in stage.lazy_inputs]
        settings = replace(Settings(), **self._select_settings(stage))
        context = StageContext(
            self.source, self.models.restrict(stage.slots), settings, self._progress
        )
        started = time.perf_counter()
        output = stage.compute(context, *inputs, *lazy_inputs, *arguments)
        log.info("%s: %s: %.2f s", self.source.path.name, stage.name, time.perf_counter() - started)
        return output

    def _compute_key(self, stage: Stage[Any]) -> str:
        if stage.identify:
            return compute_digest(stage.identify(self.run(stage)))
        return compute_digest(
            stage.name,
            stage.version,
            self.models.get_fingerprint(*stage.slots),
            self._select_settings(stage),
            [self._compute_key(source) for source in (*stage.inputs, *stage.lazy_inputs)],
        )

    def _select_settings(self, stage: Stage[Any]) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in stage.settings}
