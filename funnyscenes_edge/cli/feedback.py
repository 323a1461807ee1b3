"""`import`: merge a sign-off package's feedback file into the decisions."""

import sys
from pathlib import Path

import click

from funnyscenes_edge.cli.options import results_option
from funnyscenes_edge.core.command_line import echo, printable


@click.command("import")
@click.argument(
    "path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@results_option
def import_feedback(path: Path, output_directory: Path) -> None:
    """Merge the feedback FILE that a producer saved from a package, under their name."""
    from funnyscenes_edge.library import Library

    summary = Library(output_directory).import_feedback(path)
    echo(printable(summary.describe()))
    for message in [*summary.warnings, *summary.problems]:
        echo(printable(message), err=True)
    sys.exit(int(bool(summary.problems)))
