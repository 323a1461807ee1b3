"""The Python API: what `funnyscenes-edge scan` does."""

import os
import threading
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from funnyscenes_edge import __version__
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.logs import enable_verbose_logging
from funnyscenes_edge.core.resources import plan_resources
from funnyscenes_edge.core.results import InputDigests, TitleResult
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.core.settings import Delivery, Settings
from funnyscenes_edge.delivery.exports import has_current_exports
from funnyscenes_edge.delivery.review_page import refresh_index
from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.execution.library_export import LazyModels
from funnyscenes_edge.execution.local import Executor, LocalExecutor
from funnyscenes_edge.execution.workers import STALL_SECONDS, ProgressCallback, WorkerConfig
from funnyscenes_edge.inference.devices import choose_device
from funnyscenes_edge.inference.pack import Pack
from funnyscenes_edge.storage.discovery import DiscoveredTitle, find_titles
from funnyscenes_edge.storage.failures import FailureLog
from funnyscenes_edge.storage.locations import ResultLocations
from funnyscenes_edge.storage.results import (
    EVIDENCE_NAME,
    RESULT_NAME,
    StoredResult,
    assign_scene_ids,
)
from funnyscenes_edge.storage.stage_cache import CACHE_FORMAT, get_file_state

if TYPE_CHECKING:
    from funnyscenes_edge.pipeline.runner import Progress

PathLike = str | os.PathLike[str]


class Scanner:
    """Loads the models once, and scans any number of titles with them."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        delivery: Delivery | None = None,
        models: PathLike | None = None,
        device: str = "auto",
        engine: str = "auto",
        jobs: int | None = None,
        stall_seconds: float = STALL_SECONDS,
        farm: PathLike | None = None,
        verbose: bool = False,
    ) -> None:
        if jobs is not None and not jobs >= 1:
            raise ValueError(f"jobs ({jobs}) must be at least 1")
        if not 0 < stall_seconds <= threading.TIMEOUT_MAX:
            raise ValueError(f"stall_seconds ({stall_seconds}) must be positive and finite")
        if verbose:
            enable_verbose_logging()
        self.settings, self.delivery = settings or Settings(), delivery or Delivery()
        directory = Path(models).absolute() if models else None
        self._pack = Pack.open(directory)
        self._device = choose_device(self._pack, device, engine)
        self.lazy_models = LazyModels(directory, device, engine)
        self.executor: Executor
        if farm:
            from funnyscenes_edge.execution.farm.client import FarmExecutor

            self.executor = FarmExecutor(Path(farm), self._pack)
        else:
            plan = plan_resources(self._device.name, jobs)
            self.executor = LocalExecutor(
                WorkerConfig(directory, replace(self._device, plan=plan), stall_seconds, verbose),
                plan.worker_count,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.executor.close()

    def scan(
        self, paths: PathLike | Iterable[PathLike], out: PathLike = "funnyscenes"
    ) -> list[Outcome]:
        """Scan files and directories, and write each title's `scenes.json` under `out`."""
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        titles = find_titles(map(Path, given))
        outcomes = {outcome.path: outcome for outcome in self.scan_titles(titles, Path(out))}
        refresh_index(Path(out))
        return [outcomes[title.path] for title in titles]

    def rank(self, path: PathLike, progress: Progress | None = None) -> TitleResult:
        """Rank one title's scenes and store nothing. Raises `FunnyScenesError` if it fails."""
        from funnyscenes_edge.pipeline.runner import StageRunner
        from funnyscenes_edge.pipeline.scan import scan_title

        runner = StageRunner(Path(path), self.lazy_models.models, self.settings, progress=progress)
        return assign_scene_ids(scan_title(runner)[0])

    def scan_titles(
        self,
        titles: Sequence[DiscoveredTitle],
        output_directory: Path,
        on_progress: ProgressCallback = lambda *_: None,
    ) -> Iterator[Outcome]:
        """Yield the titles whose stored results are current, then the others as they finish."""
        failures, sources = (
            FailureLog(output_directory),
            {item.path: item.source for item in titles},
        )
        failures.remove_obsolete([title.source for title in titles if not title.problem])
        with closing(self._run_titles(titles, output_directory, on_progress)) as outcomes:
            for outcome in outcomes:
                if outcome.result:
                    failures.remove_failure(sources[outcome.path])
                else:
                    failures.record_failure(outcome.to_failure(sources[outcome.path]))
                yield outcome

    def _run_titles(
        self,
        titles: Sequence[DiscoveredTitle],
        output_directory: Path,
        on_progress: ProgressCallback,
    ) -> Generator[Outcome]:
        config_digest, jobs = self._compute_config_digest(), []
        output_directory = Path(os.path.realpath(output_directory))
        locations = ResultLocations(output_directory)
        with suppress(StoreError):  # each job that cannot write reports it
            locations.ensure_index()
        unchanged: dict[str, set[Path]] = defaultdict(set)
        for title in titles:
            inputs = InputDigests(title.state, compute_digest(config_digest, title.subtitles_state))
            try:
                stored = locations.find_result(title.relative_path, title.source)
            except StoreError as error:
                stored, title = None, replace(title, problem=str(error))
            if title.problem:
                yield Outcome(title.path, error=title.problem)
            elif stored and stored.result.inputs == inputs and self._is_complete(stored, locations):
                unchanged[stored.result.source.content].add(stored.directory)
                yield Outcome(
                    title.path, stored.result, stored.directory / RESULT_NAME, unchanged=True
                )
            else:
                jobs.append(Job(title, output_directory, self.settings, self.delivery, inputs))
        for content, directories in unchanged.items():
            locations.mark_latest(content, directories)
        if jobs:
            yield from self.executor.run(jobs, on_progress)

    def _compute_config_digest(self) -> str:
        subtitles_file_state = ""
        with suppress(OSError):
            subtitles_file_state = get_file_state(Path(self.settings.tracks.subtitles).stat())
        models = self._pack.get_fingerprint(self._device.precision, *self._pack.slots)
        release = __version__, CACHE_FORMAT
        return compute_digest(release, models, self.settings, self.delivery, subtitles_file_state)

    def _is_complete(self, stored: StoredResult, locations: ResultLocations) -> bool:
        return (stored.directory / EVIDENCE_NAME).exists() and (
            not self.delivery.makes_anything
            or has_current_exports(locations.add_related(stored), self.delivery)
        )
