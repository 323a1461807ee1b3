"""The farm executor: submits jobs to the Dask scheduler and collects their outcomes."""

import logging
import pickle
import queue
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

import distributed

from funnyscenes_edge.core.atomic_files import remove_file, write_atomic
from funnyscenes_edge.core.errors import FarmError, FunnyScenesError, describe_error
from funnyscenes_edge.execution.farm.config import FarmConfig, describe_version, require_version
from funnyscenes_edge.execution.farm.messages import encode_message
from funnyscenes_edge.execution.farm.tasks import Unreachable, scan_title
from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.execution.workers import ProgressCallback
from funnyscenes_edge.inference.pack import Pack

_CONNECT_TIMEOUT_SECONDS, _POLL_TIMEOUT_SECONDS = 8, 2

log = logging.getLogger(__name__)


class FarmExecutor:
    def __init__(self, directory: Path, pack: Pack) -> None:
        self._farm, self._version = FarmConfig.open(directory), describe_version(pack)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)

    def __str__(self) -> str:
        return f"the farm at {self._farm.address}"

    def run(self, jobs: Sequence[Job], on_progress: ProgressCallback) -> Iterator[Outcome]:
        token = jobs[0].output_directory / f".farm-{uuid.uuid4().hex}.unfinished"
        write_atomic(token, b"")
        try:
            with self._connect() as client:
                require_version(self._version, client.sync(client.scheduler.edition))
                yield from _Batch(client, self._version, token.name).run(jobs, on_progress)
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            lost = f"the scheduler at {self._farm.address} was lost"
            raise FarmError(f"{lost}: run this again to resume") from error
        finally:
            remove_file(token)

    def close(self) -> None:
        """The connection is open only during `run`."""

    def _connect(self) -> distributed.Client:
        farm = self._farm
        try:
            return distributed.Client(
                farm.address,
                security=farm.security,
                timeout=_CONNECT_TIMEOUT_SECONDS,
                set_as_default=False,
            )
        except OSError as error:
            raise FarmError(f"no scheduler of this farm answers at {farm.address}") from error


class _Batch:
    def __init__(self, client: distributed.Client, version: str, token: str) -> None:
        self._client, self._version, self._token = client, version, token
        self._finished: queue.SimpleQueue[distributed.Future[Any]] = queue.SimpleQueue()
        self._pending: dict[Any, tuple[Job, frozenset[str], distributed.Future[Any]]] = {}
        self._has_workers = True

    def run(self, jobs: Sequence[Job], on_progress: ProgressCallback) -> Iterator[Outcome]:
        def handle_event(event: tuple[float, list[Any]]) -> None:
            key, stage, fraction = event[1]
            if entry := self._pending.get(key):
                on_progress(entry[0].title, stage, fraction)

        self._client.subscribe_topic(self._token, handle_event)
        # Largest first, which minimizes the time that one worker runs alone at the end.
        for job in sorted(jobs, key=lambda job: -job.title.size):
            self._submit(job, frozenset())
        while self._pending:
            job, tried_workers, future = self._pending.pop(self._wait_for_next().key)
            try:
                outcome = pickle.loads(future.result())
            except distributed.KilledWorker as error:
                outcome = Outcome(
                    job.title.path,
                    error=f"{error.allowed_failures + 1} workers died while scanning it",
                )
            except FunnyScenesError, CancelledError, OSError:
                raise
            except Exception as error:
                outcome = Outcome(job.title.path, error=describe_error(error))
            if not isinstance(outcome, Unreachable):
                yield outcome
            elif outcome.worker not in tried_workers and self._list_workers() - tried_workers - {
                outcome.worker
            }:
                self._submit(job, tried_workers | {outcome.worker})
            else:
                advice = "inputs and --out must be on shared storage; see 'farm worker --map'"
                yield Outcome(job.title.path, error=f"no worker can reach {outcome.path}: {advice}")

    def _submit(self, job: Job, tried_workers: frozenset[str]) -> None:
        others = sorted(self._list_workers() - tried_workers) if tried_workers else None
        future = self._client.submit(
            scan_title,
            encode_message(job),
            self._version,
            self._token,
            key=f"title-{uuid.uuid4().hex}",
            priority=job.title.size,
            workers=others or None,
            allow_other_workers=bool(others),
        )
        self._pending[future.key] = job, tried_workers, future
        future.add_done_callback(self._finished.put)

    def _wait_for_next(self) -> distributed.Future[Any]:
        while True:
            with suppress(queue.Empty):
                return self._finished.get(timeout=_POLL_TIMEOUT_SECONDS)
            if self._client.status != "running":
                raise CancelledError
            had_workers, self._has_workers = self._has_workers, bool(self._list_workers())
            if had_workers and not self._has_workers:
                log.warning("No worker is connected. The scan waits for one: start 'farm worker'.")

    def _list_workers(self) -> set[str]:
        return set(self._client.nthreads())
