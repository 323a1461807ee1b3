"""The command line. Commands import the pipeline when they run, so that `--help` is instant."""

import sys
from typing import Any

import click

from funnyscenes_edge import __version__
from funnyscenes_edge.cli import (
    doctor,
    evaluate,
    export,
    farm,
    feedback,
    fit,
    notices,
    report,
    review,
    scan,
    search,
    stages,
    watch,
)
from funnyscenes_edge.core.command_line import Commands, printable
from funnyscenes_edge.core.errors import describe_error


class _RuntimeCommands(Commands):
    """Reports an unexpected exception in one line, which names the log file of its traceback."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
            raise
        except Exception as error:
            raise click.ClickException(printable(describe_error(error))) from error


@click.group(
    cls=_RuntimeCommands,
    commands=[
        scan.scan,
        watch.watch,
        review.review,
        search.search,
        search.add,
        export.export,
        feedback.import_feedback,
        report.report,
        fit.fit,
        farm.farm,
        *stages.COMMANDS,
        evaluate.evaluate,
        doctor.doctor,
        notices.notices,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="funnyscenes-edge")
def main() -> None:
    """Finds, ranks and checks the funny scenes in a video library, offline."""
    if getattr(sys, "frozen", False):
        from funnyscenes_edge.core.bundle import unpack_libraries

        try:
            unpack_libraries()
        except OSError as error:
            raise click.ClickException(
                f"cannot unpack to the temporary directory: {error}"
            ) from error
