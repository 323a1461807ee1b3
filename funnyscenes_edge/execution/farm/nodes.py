"""The scheduler and the workers. Each listens on one address, by mutual TLS, and serves no HTTP."""

import asyncio
import logging
import tempfile
from collections.abc import Callable
from typing import Any

import dask
import distributed
from distributed.core import rpc
from distributed.utils import get_ip

from funnyscenes_edge.core.errors import FarmError
from funnyscenes_edge.execution.farm.config import FarmConfig, require_version
from funnyscenes_edge.execution.farm.tasks import WorkerContext

_RETRY_SECONDS = 3
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.allowed-failures": 2,
    "distributed.scheduler.worker-ttl": "2 minutes",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}
_NO_DASHBOARD: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}

LogCallback = Callable[[str], None]


class _Scheduler(distributed.Scheduler):
    def is_rootish(self, ts: Any) -> bool:
        """Queue every task. Dask assigns a small batch eagerly, so a title would wait behind a
        long one, and count as suspect when that one kills its worker."""
        return not ts.worker_restrictions


class _MembershipLogger(distributed.SchedulerPlugin):
    def __init__(self, log: LogCallback) -> None:
        self._log = log

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self._log(f"{worker} joined; {len(scheduler.workers)} connected")

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        self._log(f"{worker} left; {len(scheduler.workers)} connected")


async def run_scheduler(farm: FarmConfig, version: str, log: LogCallback) -> None:
    _configure_dask()
    scheduler = _Scheduler(
        host=farm.host,
        port=farm.port,
        protocol="tls",
        security=farm.security,
        plugins=[_MembershipLogger(log)],
        **_NO_DASHBOARD,
    )
    scheduler.handlers["edition"] = lambda: version
    scheduler.http_server.stop()  # Dask starts one even without a dashboard
    try:
        await scheduler
    except RuntimeError as error:
        raise FarmError(f"cannot listen at {farm.address}: {error.__cause__}") from error
    log(f"Scheduling at {farm.address}, for {version}")
    async with scheduler:
        await scheduler.finished()


async def run_worker(farm: FarmConfig, context: WorkerContext, log: LogCallback) -> None:
    """Serve jobs until stopped, reconnecting whenever the scheduler restarts."""
    _configure_dask()
    while True:
        require_version(context.version, await _fetch_scheduler_version(farm, log))
        with tempfile.TemporaryDirectory() as temp_directory:
            worker = distributed.Worker(
                farm.address,
                host=get_ip(farm.host, farm.port),  # the address from which it reaches the farm
                nthreads=1,
                memory_limit=0,
                protocol="tls",
                security=farm.security,
                local_directory=temp_directory,
                **_NO_DASHBOARD,
            )
            worker.extensions[WorkerContext.NAME] = context
            try:
                await worker
                worker.http_server.stop()
                log(f"Working for {farm.address}, as {worker.address}")
                await worker.finished()
            except RuntimeError, OSError:
                await asyncio.sleep(_RETRY_SECONDS)
            finally:
                await worker.close(executor_wait=False)
                context.stop()


async def _fetch_scheduler_version(farm: FarmConfig, log: LogCallback) -> object:
    waiting = False
    while True:
        try:
            async with rpc(
                farm.address,
                connection_args=farm.security.get_connection_args("worker"),
                timeout=_RETRY_SECONDS,
            ) as scheduler:
                return await scheduler.edition()
        except distributed.comm.core.FatalCommClosedError as error:
            raise FarmError(
                f"{farm.address} belongs to another farm: its certificate differs"
            ) from error
        except OSError:
            if not waiting:
                log(f"Waiting for the scheduler at {farm.address}")
            waiting = True
            await asyncio.sleep(1)


def _configure_dask() -> None:
    dask.config.set(_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
