"""`farm`: set up and run a scheduler and its workers."""

import asyncio
from functools import partial
from pathlib import Path

import click

from funnyscenes_edge.cli.options import RESULTS, map_option, stall_option, verbose_option
from funnyscenes_edge.core.command_line import model_options, printable, until_stopped

_log = partial(click.echo, err=True)


@click.group()
def farm() -> None:
    """Spread scans over many workstations."""


@farm.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--address", metavar="HOST:PORT", required=True, help="Where the scheduler will listen."
)
def init(directory: Path, address: str) -> None:
    """Write a new farm's certificates and settings into DIR."""
    from funnyscenes_edge.execution.farm.config import FarmConfig

    FarmConfig.create(directory, address)
    click.echo(
        f"Copy {printable(directory)} to each machine. Whoever has it can run code on them all."
    )


@farm.command()
@click.argument("directory", metavar="DIR", type=RESULTS)
@click.option("--models", type=RESULTS, help="The pack that every member must have.")
def scheduler(directory: Path, models: Path | None) -> None:
    """Distribute titles to workers, until stopped."""
    from funnyscenes_edge.execution.farm.config import FarmConfig, describe_version
    from funnyscenes_edge.execution.farm.nodes import run_scheduler
    from funnyscenes_edge.inference.pack import Pack

    with until_stopped():
        asyncio.run(
            run_scheduler(FarmConfig.open(directory), describe_version(Pack.open(models)), _log)
        )


@farm.command()
@click.argument("directory", metavar="DIR", type=RESULTS)
@map_option
@stall_option
@verbose_option
@model_options
def worker(
    directory: Path,
    path_maps: tuple[tuple[str, str], ...],
    stall_seconds: float,
    verbose: bool,
    models: Path | None,
    device: str,
    engine: str,
) -> None:
    """Scan titles for the farm, one at a time, until stopped."""
    from funnyscenes_edge.execution.farm.config import FarmConfig, describe_version
    from funnyscenes_edge.execution.farm.nodes import run_worker
    from funnyscenes_edge.execution.farm.tasks import WorkerContext
    from funnyscenes_edge.execution.workers import Worker, WorkerConfig
    from funnyscenes_edge.inference.devices import choose_device
    from funnyscenes_edge.inference.pack import Pack

    pack = Pack.open(models)
    config = WorkerConfig(models, choose_device(pack, device, engine), stall_seconds, verbose)
    with until_stopped():
        asyncio.run(
            run_worker(
                FarmConfig.open(directory),
                WorkerContext(Worker(config), describe_version(pack), path_maps),
                _log,
            )
        )
