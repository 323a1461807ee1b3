"""The Dask task that passes one job to a worker process, as a local scan does."""

import pickle
import time
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import ClassVar

import distributed

from funnyscenes_edge.core.paths import exists_locally
from funnyscenes_edge.execution.farm.config import require_version
from funnyscenes_edge.execution.farm.messages import encode_message
from funnyscenes_edge.execution.jobs import Job
from funnyscenes_edge.execution.workers import Worker
from funnyscenes_edge.storage.discovery import DiscoveredTitle

_PROGRESS_INTERVAL_SECONDS = 5.0


@dataclass(frozen=True)
class WorkerContext:
    """The per-machine state that all tasks share."""

    NAME: ClassVar[str] = "funnyscenes"
    worker: Worker
    version: str
    path_maps: tuple[tuple[str, str], ...]

    def stop(self) -> None:
        self.worker.stop()


@dataclass(frozen=True)
class Unreachable:
    """A worker cannot access one of a job's paths, though another worker might."""

    worker: str
    path: str


def scan_title(encoded_job: bytes, version: str, token: str) -> bytes:
    """Return an encoded `Outcome` or `Unreachable`. `token` names a file that the client put in
    the output directory, and its progress topic."""
    node = distributed.get_worker()
    context: WorkerContext = node.extensions[WorkerContext.NAME]
    require_version(context.version, version)
    job = replace(pickle.loads(encoded_job), path_maps=context.path_maps)
    if path := _find_unreachable_path(job, token):
        return encode_message(Unreachable(node.address, str(path)))
    last_report_time = 0.0

    def progress(_: DiscoveredTitle, stage: str, fraction: float) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > _PROGRESS_INTERVAL_SECONDS:
            last_report_time = time.monotonic()
            node.log_event(token, [node.get_current_task(), stage, fraction])

    return encode_message(context.worker.run([job], progress)[0])


def _find_unreachable_path(job: Job, token: str) -> PurePath | None:
    if not exists_locally(source := job.map_path(job.title.source)):
        return source
    if not exists_locally((output_directory := job.map_path(job.output_directory)) / token):
        return output_directory
    subtitles = job.map_path(job.settings.tracks.subtitles)
    return subtitles if subtitles.anchor and not exists_locally(subtitles) else None
