"""`scan`: rank the scenes of every title under some paths."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from funnyscenes_edge.cli.options import create_scanner, scan_options
from funnyscenes_edge.core.command_line import ANY_PATH, PathsArgument, echo, printable


@click.command()
@click.argument("paths", metavar="PATH...", type=ANY_PATH, cls=PathsArgument)
@scan_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each file.")
def scan(
    paths: Sequence[Path], output_directory: Path, reel: int | None, as_json: bool, **options: Any
) -> None:
    """Find and rank the funny scenes in video files and directories."""
    from funnyscenes_edge.cli.export import write_reel
    from funnyscenes_edge.cli.progress import ScanProgress
    from funnyscenes_edge.cli.scan_output import (
        format_library_ranking,
        format_summary,
        print_json_outcome,
        print_outcome,
    )
    from funnyscenes_edge.delivery.review_page import refresh_index
    from funnyscenes_edge.storage.discovery import find_titles

    with create_scanner(options, reel) as scanner:
        titles, outcomes = find_titles(paths), []
        if len(titles) > 1 and Path(scanner.settings.tracks.subtitles).is_absolute():
            raise click.UsageError("--subtitles FILE requires exactly one video")
        sources = {title.path: title.source for title in titles}
        echo(f"Found {len(titles)} to scan, on {scanner.executor}", err=True)
        try:
            with ScanProgress(titles, options["verbose"]) as progress:
                for outcome in scanner.scan_titles(titles, output_directory, progress.advance):
                    with progress.finish_title(outcome):
                        if as_json:
                            print_json_outcome(outcome, sources[outcome.path])
                        else:
                            print_outcome(outcome)
                    outcomes.append(outcome)
        finally:
            if any(outcome.result for outcome in outcomes) or output_directory.is_dir():
                refresh_index(output_directory)
    if not as_json and (ranking := format_library_ranking(outcomes)):
        echo(ranking.rstrip())
    paths, problems = write_reel(output_directory, reel, scanner) if reel else ([], [])
    for path in paths[:1]:
        echo(printable(path), err=as_json)
    for problem in problems:
        echo(printable(problem), err=True)
    echo(format_summary(outcomes, output_directory), err=True)
    sys.exit(int(any(outcome.error for outcome in outcomes)))
