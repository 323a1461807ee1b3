"""`report`: the outcome of each file's latest scan."""

from collections import Counter
from pathlib import Path

import click

from funnyscenes_edge.cli.options import RESULTS
from funnyscenes_edge.core.command_line import echo, printable

_STATUSES = "ok", "partial", "skipped", "failed"


@click.command()
@click.argument("output_directory", metavar="DIR", type=RESULTS, default="funnyscenes")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each file.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a CSV table.")
def report(output_directory: Path, as_json: bool, as_csv: bool) -> None:
    """List every file that was scanned into DIR, with its status, cause and rejections."""
    from funnyscenes_edge.delivery import file_report

    if as_json and as_csv:
        raise click.UsageError("--json and --csv cannot be combined")
    if not (rows := file_report.create_report(output_directory)):
        raise click.UsageError(f"there are no results in {printable(output_directory)}")
    if as_json or as_csv:
        format_rows = file_report.format_report_json if as_json else file_report.format_report_csv
        echo(format_rows(rows), nl=False)
        return
    echo(click.style("status   scenes  rejected  file", bold=True))
    for row in rows:
        echo(
            printable(f"{row.status:<8} {row.scene_count:>6}  {row.rejected_count:>8}  {row.file}")
        )
        warnings = [f"warning: {text}" for text in row.warnings if text not in row.message]
        for detail in filter(None, [row.message, *warnings]):
            echo(printable(f"{'':<29}{detail}"))
    counts = Counter[str](row.status for row in rows)
    echo(", ".join(f"{counts[status]} {status}" for status in _STATUSES), err=True)
