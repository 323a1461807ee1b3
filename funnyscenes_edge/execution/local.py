"""The executor that runs jobs in worker processes on this machine."""

import queue
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import batched, groupby
from typing import Protocol

from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.execution.workers import ProgressCallback, Worker, WorkerConfig

# A small title uses one core at most, so many small titles are batched for each worker.
_SMALL_BYTES, _SMALL_BATCH_SIZE = 10_000_000, 10


class Executor(Protocol):
    def run(self, jobs: Sequence[Job], on_progress: ProgressCallback) -> Iterator[Outcome]:
        """Yield the outcomes in order of completion."""

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, config: WorkerConfig, worker_count: int) -> None:
        self._workers = [Worker(config) for _ in range(worker_count)]
        device = replace(config.device, plan=config.device.plan.merge_workers())
        self._sole_workers = (
            [Worker(replace(config, device=device))] if worker_count > 1 else self._workers
        )

    def __str__(self) -> str:
        return str(self._workers[0].config.device)

    def run(self, jobs: Sequence[Job], on_progress: ProgressCallback) -> Iterator[Outcome]:
        """A single job gets every core."""
        workers = self._sole_workers if len(jobs) == 1 else self._workers
        for worker in {*self._workers, *self._sole_workers}.difference(workers):
            worker.stop()
        idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in reversed(workers):
            idle.put(worker)

        def run_batch(batch: Sequence[Job]) -> list[Outcome]:
            worker = idle.get()
            try:
                on_progress(batch[0].title, "reading", 0)
                return worker.run(batch, on_progress)
            finally:
                idle.put(worker)

        with ThreadPoolExecutor(len(workers)) as pool:
            finished: queue.SimpleQueue[Future[list[Outcome]]] = queue.SimpleQueue()
            for batch in (batches := list(_batch_jobs(jobs, len(workers)))):
                pool.submit(run_batch, batch).add_done_callback(finished.put)
            try:
                for _ in batches:
                    yield from _wait_for_next(finished).result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.close()
                raise

    def close(self) -> None:
        for worker in {*self._workers, *self._sole_workers}:
            worker.stop()


def _batch_jobs(jobs: Sequence[Job], worker_count: int) -> Iterator[list[Job]]:
    should_batch = len(jobs) >= worker_count * _SMALL_BATCH_SIZE
    for small, group in groupby(jobs, lambda job: job.title.size < _SMALL_BYTES):
        yield from batched(group, _SMALL_BATCH_SIZE if small and should_batch else 1)


def _wait_for_next(finished: queue.SimpleQueue[Future[list[Outcome]]]) -> Future[list[Outcome]]:
    while True:
        # On Windows, Ctrl-C does not interrupt a wait without a timeout.
        with suppress(queue.Empty):
            return finished.get(timeout=1)
