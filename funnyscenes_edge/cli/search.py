"""`search` and `add`: find any line in the library, and make a scene of any range."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from funnyscenes_edge.cli.options import map_option, results_option
from funnyscenes_edge.core.command_line import echo, model_options, printable
from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.settings import DEFAULT_HIT_COUNT

if TYPE_CHECKING:
    from funnyscenes_edge.library import Library
    from funnyscenes_edge.storage.decisions import ReviewedScene

_JSON_FIELDS = "file", "start", "end", "text", "score"


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@results_option
@click.option("--top", type=click.IntRange(1), default=DEFAULT_HIT_COUNT, help="The most hits.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each hit.")
@click.option(
    "--add", "rank", type=click.IntRange(1), metavar="N", help="Make a scene of hit number N."
)
@map_option
@model_options
def search(
    words: tuple[str, ...], top: int, as_json: bool, rank: int | None, **options: Any
) -> None:
    """Search all that is said in the scanned titles, by words and by meaning."""
    from funnyscenes_edge.core.serialization import to_json

    if not any(map(str.isalnum, query := " ".join(words))):
        raise click.UsageError(f"QUERY ({query!r}) must contain a letter or a digit")
    library = _open_library(**options)
    hits = library.search(query, max(top, rank or 0), _print_progress)
    for message in [*library.warnings, *["Nothing was found."] * (not hits)]:
        echo(printable(message), err=True)
    for hit_rank, hit in enumerate(hits, 1):
        if as_json:
            echo(to_json({name: getattr(hit, name) for name in _JSON_FIELDS}))
        else:
            echo(f"{hit_rank:>2}  {hit.timecode}  {click.style(printable(hit.file), bold=True)}")
            echo(printable(f"    shot: {hit.text}" if hit.is_caption else f'    "{hit.text}"'))
    if rank:
        if rank > len(hits):
            raise click.UsageError(f"--add ({rank}) exceeds the number of hits ({len(hits)})")
        _report_scene(library.add_hit(hits[rank - 1]), err=as_json)


@click.command()
@click.argument("file")
@click.argument("start")
@click.argument("end")
@results_option
@map_option
@model_options
def add(file: str, start: str, end: str, **options: Any) -> None:
    """Keep a range of a scanned FILE as a scene, with clean edges.

    START and END are seconds, clock times such as 1:30, or source timecodes.
    """
    try:
        _report_scene(_open_library(**options).add_scene(file, start, end))
    except InputError as error:
        raise click.UsageError(printable(error)) from error


def _open_library(output_directory: Path, **options: Any) -> Library:
    from funnyscenes_edge.library import Library
    from funnyscenes_edge.storage.results import find_result_directories

    if not any(find_result_directories(output_directory)):
        raise click.UsageError(
            f"there are no results in {printable(output_directory)}: run scan first"
        )
    return Library(output_directory, **options)


def _print_progress(done_count: int, total_count: int) -> None:
    echo(f"[{done_count + 1}/{total_count}] Embedding a stored transcript", err=True)


def _report_scene(reviewed: ReviewedScene, err: bool = False) -> None:
    """Exit with status 1 if the guardrail rejects the scene."""
    cut, source = reviewed.cut, reviewed.source
    timecodes = " to ".join(map(source.format_label, (cut.start, cut.end)))
    flags = "".join(sorted({f", has {flag.kind}" for flag in reviewed.scene.flags}))
    summary = f"{timecodes} ({cut.start:.2f} to {cut.end:.2f} s){flags}"
    echo(printable(f"{reviewed.scene.id}  {summary}  {source.path}"), err=err)
    if reviewed.is_rejected:
        details = "; ".join(f"{item.reason} ({item.detail})" for item in reviewed.objections)
        echo(printable(f"The guardrail rejected it: {details}"), err=True)
        sys.exit(1)
