"""`shots`, `scenes`, `sounds`, `dialogue` and `humor`: one stage's result for each file."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from funnyscenes_edge.cli.options import pop_options, pop_tracks, track_options
from funnyscenes_edge.core.command_line import (
    PathsArgument,
    format_file_message,
    laughs_option,
    model_options,
    printable,
)
from funnyscenes_edge.core.errors import PackError, describe_error

_HELP = {
    "shots": "List the shots of videos.",
    "scenes": "List the scenes of videos, and how likely each shot is to open one.",
    "sounds": "List the laughter and distress in video or audio files.",
    "dialogue": "List what is said, from subtitles or else from speech.",
    "humor": "Score subtitles, or text with one utterance a line, for humour.",
}
_AUDIO_STAGES = ("sounds", "dialogue")

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one line of JSON for each file."
)


def _create_command(stage: str) -> click.Command:
    @click.command(stage, help=_HELP[stage])
    @click.argument("files", metavar="FILE...", type=click.Path(readable=False), cls=PathsArgument)
    @json_option
    @model_options
    def command(files: Sequence[str], **options: Any) -> None:
        from funnyscenes_edge.pipeline.views import view_stage

        stage_options = pop_options(options, "laughs") if stage == "dialogue" else {}
        stage_options |= {"tracks": pop_tracks(options)} if stage in _AUDIO_STAGES else {}
        print_each(files, partial(view_stage, stage, **stage_options), **options)

    if stage in _AUDIO_STAGES:
        track_options(command)
    if stage == "dialogue":
        laughs_option(command)
    return command


def print_each(
    files: Sequence[str],
    view_stage: Callable[..., tuple[Mapping[str, Any], list[str]]],
    as_json: bool,
    models: Path | None,
    device: str,
    engine: str,
) -> None:
    from funnyscenes_edge.core.serialization import to_builtins, to_json
    from funnyscenes_edge.inference.models import Models

    loaded, failed = Models.open(models, device, engine), False
    if device == "auto":
        click.echo(f"Running on {loaded.device}", err=True)
    for file in files:
        try:
            fields, warnings = view_stage(Path(file), loaded)
        except PackError:
            raise
        except Exception as error:
            click.echo(format_file_message(file, describe_error(error)), err=True)
            failed = True
            continue
        for warning in warnings:
            click.echo(format_file_message(file, f"warning: {warning}"), err=True)
        click.echo(
            to_json({"file": file, **fields})
            if as_json
            else _format_table(file, to_builtins(fields))
        )
    sys.exit(int(failed))


def _format_table(file: str, fields: Mapping[str, Any]) -> str:
    rows = [file]
    for name, value in fields.items():
        if isinstance(value, list):
            rows.append(f"  {name}: {len(value)}")
            columns = [column for column in (value[0] if value else ()) if column != "words"]
            for record in (
                [columns, *([item.get(column, "") for column in columns] for item in value)]
                if value
                else []
            ):
                rows.append("  " + "  ".join(f"{_format_cell(cell):>11}" for cell in record))
        elif name == "curves":
            continue
        elif isinstance(value, dict):
            rows.append(
                f"  {name}: "
                + ", ".join(f"{key} {_format_cell(item)}" for key, item in value.items())
            )
        else:
            rows.append(f"  {name}: {_format_cell(value)}")
    return "\n".join(map(printable, rows)) + "\n"


def _format_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        f"{value:.3f}" if isinstance(value, float) else str("unknown" if value is None else value)
    )


COMMANDS = [_create_command(stage) for stage in _HELP]
