"""`eval`: score each stage against a user's labels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from funnyscenes_edge.cli.options import FILE, combine_options, pop_options
from funnyscenes_edge.cli.stages import json_option, print_each
from funnyscenes_edge.core.command_line import ANY_PATH, PathsArgument, model_options
from funnyscenes_edge.core.settings import LABEL_KINDS

_label_options = combine_options(
    *(
        click.option(
            f"--{kind}", type=FILE, help=f"[default: NAME.{kind}.csv or {kind}.csv, beside it]"
        )
        for kind in LABEL_KINDS
    )
)


@click.command("eval")
@click.argument("paths", metavar="PATH...", type=ANY_PATH, cls=PathsArgument)
@_label_options
@json_option
@model_options
def evaluate(paths: Sequence[Path], **options: Any) -> None:
    """Score the detections in videos against label files.

    In a directory, videos without labels are skipped.
    """
    from funnyscenes_edge.formats.labels import find_label_file
    from funnyscenes_edge.pipeline.evaluation import evaluate_title
    from funnyscenes_edge.storage.discovery import find_titles

    titles, label_files = find_titles(paths), pop_options(options, *LABEL_KINDS)
    if any(label_files.values()) and len(titles) != 1:
        raise click.UsageError("a label file option requires exactly one video")
    files = [
        str(title.path)
        for title in titles
        if title.path in paths
        or title.problem
        or any(label_files[kind] or find_label_file(title.path, kind) for kind in LABEL_KINDS)
    ]
    if not files:
        raise click.UsageError("no video has a label file, such as NAME.shots.csv")
    print_each(files, partial(evaluate_title, **label_files), **options)
