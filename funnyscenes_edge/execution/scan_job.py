"""The scan of one title: hash, analyze, store the result, and export."""

import errno
import logging
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from funnyscenes_edge.core.errors import (
    MediaError,
    NoVideoError,
    PackError,
    StoreError,
    describe_error,
)
from funnyscenes_edge.core.paths import exists_locally
from funnyscenes_edge.core.results import InputDigests, TitleResult
from funnyscenes_edge.delivery.checks import load_checked_scenes
from funnyscenes_edge.delivery.evidence import StoredEvidence, write_evidence
from funnyscenes_edge.delivery.exports import Exporter
from funnyscenes_edge.delivery.posters import write_posters
from funnyscenes_edge.execution.evidence_analysis import EvidenceAnalyzer
from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.execution.passage_embedding import (
    create_passages,
    embed_passages,
    read_captions,
)
from funnyscenes_edge.execution.title_analysis import TitleAnalysis
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.pipeline.runner import Progress, StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy
from funnyscenes_edge.storage.deferred_cache import DeferredStageCache
from funnyscenes_edge.storage.locations import ResultLocations
from funnyscenes_edge.storage.passages import write_passages
from funnyscenes_edge.storage.results import (
    RESULT_NAME,
    StoredResult,
    assign_scene_ids,
    write_result,
)
from funnyscenes_edge.storage.stage_cache import DiskStageCache, hash_content, matches_file_state

_MIN_BACKGROUND_HASH_BYTES = 250_000_000

log = logging.getLogger(__name__)


def run_job(job: Job, models: Models, progress: Progress) -> Outcome:
    try:
        return _ScanJob(job, models, progress).run()
    except NoVideoError as reason:
        return Outcome(job.title.path, skipped=str(reason))
    except PackError:
        raise  # every other title would fail in the same way
    except Exception as error:
        message = describe_error(error)
        return Outcome(job.title.path, error=message, is_output_error=_is_output_error(error))


class _ScanJob:
    def __init__(self, job: Job, models: Models, progress: Progress) -> None:
        self._job = replace(job, settings=job.map_settings())
        self._models, self._progress = models, progress
        self._media = Path(job.map_path(job.title.source))
        self._root = Path(job.map_path(job.output_directory))
        self._locations = ResultLocations(self._root)

    def run(self) -> Outcome:
        job, media, settings = self._job, self._media, self._job.settings
        if (probed := probe_media(media)).video_stream is None:  # checked before hashing the file
            raise NoVideoError
        stat = media.stat()
        content, result, evidence = self._analyze(stat, probed.companion_files)

        source = replace(result.source, path=job.title.source, size=stat.st_size, content=content)
        directory = self._locations.claim_directory(
            job.title.relative_path, source, lambda path: exists_locally(job.map_path(path))
        )
        result = self._add_posters(assign_scene_ids(replace(result, source=source)), directory)
        result = self._store_passages(result, evidence, directory)
        policy = GuardrailPolicy.from_settings(settings)
        tracks = replace(settings.tracks, subtitles="none")
        write_evidence(directory, StoredEvidence(content, policy, tracks, evidence))
        if job.delivery.makes_anything:
            # Export can fail after ranking succeeds: store the result, marked as out of date.
            write_result(directory, replace(result, inputs=InputDigests(job.title.state)))
        result = self._export(self._locations.add_related(StoredResult(directory, result)))
        write_result(directory, result := replace(result, inputs=job.inputs))
        result_path = job.output_directory / directory.relative_to(self._root) / RESULT_NAME
        return Outcome(job.title.path, result, result_path)

    def _analyze(
        self, stat: os.stat_result, companion_files: list[Path]
    ) -> tuple[str, TitleResult, TitleEvidence]:
        """Return the content hash too. A small file is hashed first, to use its whole cache."""
        known_content = self._find_known_content(stat, companion_files)
        on_progress = partial(self._progress, "reading")

        def compute_hash(report: Callable[[float], None]) -> str:
            if known_content:
                return known_content
            start_time = time.perf_counter()
            content = hash_content(self._media, report, companion_files)
            log.info("%r: content hash: %.2f s", self._media.name, time.perf_counter() - start_time)
            return content

        open_cache = partial(DiskStageCache, self._root, media=(self._media, stat))
        with DeferredStageCache(compute_hash, open_cache) as cache:
            if known_content or stat.st_size < _MIN_BACKGROUND_HASH_BYTES:
                cache.wait_for_hash(on_progress)
            settings = self._job.settings
            runner = StageRunner(self._media, self._models, settings, cache, self._progress)
            result, evidence = scan_title(runner)
            return cache.wait_for_hash(on_progress), result, evidence

    def _find_known_content(self, stat: os.stat_result, companion_files: list[Path]) -> str | None:
        title = self._job.title
        previous = self._locations.find_result(title.relative_path, title.source)
        is_unchanged = previous and previous.result.inputs.file == title.state
        is_single_file = not (
            companion_files or (previous and previous.result.source.companion_files)
        )
        if previous and is_unchanged and is_single_file and matches_file_state(stat, title.state):
            return previous.result.source.content
        return None

    def _add_posters(self, result: TitleResult, directory: Path) -> TitleResult:
        try:
            return write_posters(result, self._media, directory)
        except MediaError as error:
            warning = f"posters could not be rendered: {error}"
            return replace(result, warnings=[*result.warnings, warning])

    def _store_passages(
        self, result: TitleResult, evidence: TitleEvidence, directory: Path
    ) -> TitleResult:
        """Return `result`, with a warning if its shot captions cannot be read."""
        start_time, captions = time.perf_counter(), []
        try:
            captions = read_captions(self._media)
        except MediaError as error:
            warning = f"its shot captions cannot be searched: {error}"
            result = replace(result, warnings=[*result.warnings, warning])
        self._progress("words", 0)
        passages = create_passages(directory, result.source.content, evidence.cues, captions)
        write_passages(directory, embed_passages(passages, self._models))
        log.info("%s: passages: %.2f s", self._media.name, time.perf_counter() - start_time)
        return result

    def _export(self, title: StoredResult) -> TitleResult:
        """Ranges that curators kept are analyzed now, so that `export` needs no models for them."""
        analyzer = EvidenceAnalyzer(self._root, lambda: self._models)
        for reviewed in load_checked_scenes(title):
            if reviewed.unanalyzed:
                analyzer.analyze_range(title, self._media, reviewed.cut)
        on_progress = partial(self._progress, "clips", 0)
        exporter = Exporter(
            self._job.delivery,
            lambda _: self._media,
            analyzer.analyze_range,
            partial(TitleAnalysis, analyzer),
            on_progress,
        )
        result = exporter.export_title(title)
        problems = [text.removeprefix(f"{result.source.path}: ") for text in exporter.problems]
        return replace(result, warnings=[*result.warnings, *problems])


def _is_output_error(error: BaseException) -> bool:
    if isinstance(error, StoreError):
        return isinstance(error.__cause__, OSError)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
