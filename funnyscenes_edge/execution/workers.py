"""Worker processes, which confine a decoder crash or hang to one title.

`multiprocessing` is not used, since it would run the main module of the calling program.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.core.logs import configure_output_encoding, enable_verbose_logging
from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.inference.devices import Device
from funnyscenes_edge.storage.discovery import DiscoveredTitle

WORKER_ARGUMENT = "--as-worker"
STALL_SECONDS = 600.0
# Engines and decoders retain some memory for each distinct input size.
_MAX_TITLES_PER_PROCESS = 100
_PROGRESS_INTERVAL_SECONDS = 0.2


ProgressCallback = Callable[[DiscoveredTitle, str, float], None]
"""Called with the title, the current stage, and the fraction of that stage completed."""


class _WorkerLostError(Exception):
    """The process crashed or hung."""


@dataclass(frozen=True)
class WorkerConfig:
    pack: Path | None
    device: Device
    stall_seconds: float = STALL_SECONDS
    verbose: bool = False


class Worker:
    """The process starts with the first job, and keeps its models loaded between jobs."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self._process: subprocess.Popen[bytes] | None = None
        self._title_count = self._stop_count = 0

    def run(
        self, jobs: Sequence[Job], on_progress: ProgressCallback = lambda *_: None
    ) -> list[Outcome]:
        """Run `jobs` concurrently on shared models. If the process is lost, retry the remaining
        jobs one by one, so that only the title at fault fails."""
        outcomes: list[Outcome] = []
        stop_count = self._stop_count
        try:
            outcomes.extend(self._exchange_jobs(jobs, on_progress))
        except _WorkerLostError as cause:
            if len(jobs) == 1:
                return [Outcome(jobs[0].title.path, error=f"the worker process {cause}")]
            for job in jobs[len(outcomes) :]:
                outcomes += self.run([job], on_progress) if self._stop_count == stop_count else []
        return outcomes

    def _exchange_jobs(
        self, jobs: Sequence[Job], on_progress: ProgressCallback
    ) -> Iterator[Outcome]:
        if (
            not self._process
            or self._process.poll() is not None
            or self._title_count >= _MAX_TITLES_PER_PROCESS
        ):
            self._start_process()
        process, stall_seconds = self._process, self.config.stall_seconds
        assert process is not None
        self._title_count += len(jobs)
        _send_request(process, jobs)
        for _ in jobs:
            try:
                while isinstance(message := self._messages.get(timeout=stall_seconds), tuple):
                    on_progress(jobs[message[0]].title, *message[1:])
            except queue.Empty:
                self._terminate_process()
                raise _WorkerLostError(f"stalled for {stall_seconds:.0f} s") from None
            if isinstance(message, FunnyScenesError):
                raise message
            if message is None:
                raise _WorkerLostError(f"crashed ({_describe_exit_status(process.wait())})")
            yield message

    def stop(self) -> None:
        """Safe at any time, since all writes are atomic."""
        self._stop_count += 1
        self._terminate_process()

    def _terminate_process(self) -> None:
        if self._process:
            self._process = None
            self._finalizer()

    def _start_process(self) -> None:
        self._terminate_process()
        program = [] if getattr(sys, "frozen", False) else ["-P", "-m", "funnyscenes_edge"]
        process = subprocess.Popen(
            [sys.executable, *program, WORKER_ARGUMENT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # only the parent receives Ctrl-C
        )
        self._process, self._title_count = process, 0
        self._finalizer = weakref.finalize(self, _kill_process, process)
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        _receive_in_background(
            process.stdout, self._messages.put, partial(self._messages.put, None)
        )
        _send_request(process, self.config)


def serve_jobs() -> None:
    """Run the worker's main loop. The process exits with its parent, even during a job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    configure_output_encoding()
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # keep libraries' output out of the pipe
    # On Windows, a DLL that queries standard input as it loads, as SciPy's Fortran runtime does,
    # blocks while another thread is reading that handle.
    request_pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with Path(os.devnull).open("rb") as null:
        os.dup2(null.fileno(), sys.stdin.fileno())
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    _receive_in_background(request_pipe, requests.put, lambda: os._exit(0))

    from funnyscenes_edge.execution.scan_job import run_job
    from funnyscenes_edge.inference.models import Models
    from funnyscenes_edge.inference.pack import Pack

    config, last_report_time, send_lock = requests.get(), 0.0, threading.Lock()
    if config.verbose:
        enable_verbose_logging()
    models = cache(lambda: Models(Pack.open(config.pack), config.device))

    def send_reply(message: object) -> None:
        with send_lock:
            _send_message(replies, message)

    def report_progress(job_index: int, stage: str, fraction: float) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > _PROGRESS_INTERVAL_SECONDS:
            last_report_time = time.monotonic()
            send_reply((job_index, stage, fraction))

    def run_indexed_job(models: Models, indexed_job: tuple[int, Job]) -> Outcome:
        return run_job(indexed_job[1], models, partial(report_progress, indexed_job[0]))

    with suppress(BrokenPipeError):
        for jobs in iter(requests.get, None):
            try:
                stream_count = config.device.plan.stream_count
                for outcome in parallel_map(
                    partial(run_indexed_job, models()), enumerate(jobs), stream_count
                ):
                    send_reply(outcome)
            except FunnyScenesError as error:
                send_reply(error)
    os._exit(0)


def _send_message(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _send_request(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin is not None
    with suppress(OSError, ValueError):  # a dead worker is detected by EOF on its replies
        _send_message(process.stdin, message)


def _receive_in_background(
    pipe: Any, on_message: Callable[[Any], object], on_close: Callable[[], object]
) -> None:
    def receive() -> None:
        try:
            with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    on_message(pickle.load(pipe))
        finally:
            on_close()

    threading.Thread(target=receive, daemon=True).start()


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError):
        process.stdin and process.stdin.close()
    with suppress(subprocess.TimeoutExpired):  # blocked I/O on a lost share delays the exit
        process.wait(5)


def _describe_exit_status(status: int) -> str:
    if status < 0:
        return signal.strsignal(-status) or "killed"
    # Windows reports a crash as an NTSTATUS code, such as 0xc0000005.
    return f"exit status {status:#x}" if status > 0xFF else f"exit status {status}"
