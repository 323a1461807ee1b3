"""Farm scaling: the speed-up of two workers over one, and the scheduling overhead.

python benchmarks/farm.py DATA    (Linux, for taskset)
"""

import asyncio
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath

from funnyscenes_edge import Delivery, Scanner, Settings
from funnyscenes_edge.core.results import InputDigests
from funnyscenes_edge.execution.farm.client import FarmExecutor
from funnyscenes_edge.execution.farm.config import FarmConfig, describe_version
from funnyscenes_edge.execution.farm.nodes import run_worker
from funnyscenes_edge.execution.farm.tasks import WorkerContext
from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.inference.pack import Pack
from funnyscenes_edge.storage.discovery import DiscoveredTitle

PROGRAM = Path(sys.executable).with_name("funnyscenes-edge")
TITLE_COUNT, WORKER_COUNT = 10_000, 50
REAL_TITLE_SECONDS = 100  # a lower bound for an hour of HD video


class StubExecutor:
    """A stub executor that immediately returns a recorded result."""

    def __init__(self, result):
        self.result = result

    def run(self, jobs, _):
        return [Outcome(job.title.path, self.result) for job in jobs]

    def stop(self):
        pass


@contextmanager
def run_process(*command, ready):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if ready in line)
            yield
        finally:
            process.terminate()
            process.communicate()


def measure_scaling(data_directory, farm, work_directory):
    titles, seconds = sorted(data_directory.glob("live/scene_*.mp4")), []
    with ExitStack() as workers:
        for core in (0, 1):
            workers.enter_context(
                run_process("taskset", "-c", core, PROGRAM, "farm", "worker", farm, ready="Working")
            )
            scanner = Scanner(farm=farm)
            scanner.scan(titles[-2:], work_directory / f"warm{core}")  # warm-up: loads the models
            start_time = time.perf_counter()
            outcomes = scanner.scan(titles, work_directory / f"out{core}")
            seconds.append(time.perf_counter() - start_time)
    print(f"one worker {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {seconds[0] / seconds[1]:.2f}x")
    return max((outcome.result for outcome in outcomes), key=lambda result: len(result.scenes))


async def measure_scheduling(farm, work_directory, result):
    pack, joined = Pack.open(), asyncio.Queue()
    context = WorkerContext(StubExecutor(result), describe_version(pack), ())
    workers = [
        asyncio.create_task(run_worker(FarmConfig.open(farm), context, joined.put_nowait))
        for _ in range(WORKER_COUNT)
    ]
    for _ in workers:
        await joined.get()
    jobs = [
        Job(
            DiscoveredTitle(
                Path(f"{index}.mp4"), PurePath(f"{index}.mp4"), result.source.path, index
            ),
            work_directory,
            Settings(),
            Delivery(),
            InputDigests(),
        )
        for index in range(TITLE_COUNT)
    ]
    start_time = time.perf_counter()
    outcomes = await asyncio.to_thread(list, FarmExecutor(farm, pack).run(jobs, lambda *_: None))
    seconds = time.perf_counter() - start_time
    analysis_seconds = TITLE_COUNT * REAL_TITLE_SECONDS / WORKER_COUNT
    completed_count = sum(bool(outcome.result) for outcome in outcomes)
    print(f"{completed_count} titles over {WORKER_COUNT} workers in {seconds:.0f} s,", end=" ")
    print(
        f"which is {seconds / analysis_seconds:.2%} of the time at {REAL_TITLE_SECONDS} s a title"
    )


def main(data_directory):
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        work_directory, address = Path(temp_directory), f"127.0.0.1:{listener.getsockname()[1]}"
        listener.close()
        farm = FarmConfig.create(work_directory / "farm", address).directory
        with run_process(PROGRAM, "farm", "scheduler", farm, ready="Scheduling"):
            asyncio.run(
                measure_scheduling(
                    farm,
                    work_directory,
                    measure_scaling(Path(data_directory), farm, work_directory),
                )
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
