"""The options of `scan`, which `watch` and `export` share, and their configuration file."""

import difflib
import os
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from funnyscenes_edge.core.command_line import NumberRange, model_options
from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.settings import (
    GUARDRAIL_LEVELS,
    TIMELINE_FORMATS,
    Delivery,
    Settings,
    Tracks,
    Weights,
)

if TYPE_CHECKING:
    from funnyscenes_edge.scanner import Scanner

Command = Callable[..., None]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
RESULTS = click.Path(exists=True, file_okay=False, path_type=Path)


def combine_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _parse_path_maps(
    _: click.Context, __: click.Parameter, values: Sequence[str]
) -> tuple[tuple[str, str], ...]:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(map(all, pairs)):
        raise click.BadParameter("write it as FROM=TO, such as /media/library=Z:\\library")
    # Results store resolved paths, and FROM may be a symlink.
    resolved = [
        (os.path.realpath(source), target) for source, target in pairs if Path(source).is_dir()
    ]
    return tuple(dict.fromkeys([*pairs, *resolved]))


def _parse_timelines(
    _: click.Context, __: click.Parameter, values: Sequence[str]
) -> tuple[str, ...]:
    names = {name.strip(" .").lower() for value in values for name in value.split(",")} - {""}
    if unknown := names - set(TIMELINE_FORMATS):
        raise click.BadParameter(
            f"{', '.join(sorted(unknown))}: choose from {', '.join(TIMELINE_FORMATS)}"
        )
    return tuple(sorted(names))


def _parse_language(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    from funnyscenes_edge.core.languages import parse_language_code

    if not (code := parse_language_code(value)):
        raise click.BadParameter(f"{value!r} is not a language: try en, eng or English")
    return code


def _parse_subtitles(_: click.Context, __: click.Parameter, value: str) -> str:
    if value.lower() in ("auto", "none") or (value.isdecimal() and int(value)):
        return value.lower()
    if not Path(value).is_file():
        raise click.BadParameter(f"{value!r} is not auto, none, a track's number from 1 or a file")
    return str(Path(value).absolute())


def _load_config_file(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Keys are long option names. Relative paths resolve against the file's directory."""
    if path is None:
        return
    from funnyscenes_edge.core.text_files import read_text
    from funnyscenes_edge.formats.tables import report_file_errors

    root = context.find_root().command
    assert isinstance(root, click.Group)
    options = {
        option.opts[0].removeprefix("--"): option
        for option in root.commands["watch"].params
        if isinstance(option, click.Option) and option.expose_value
    }
    context.default_map = {}
    try:
        with report_file_errors(path):
            for key, value in tomllib.loads(read_text(path)).items():
                if not (option := options.get(name := key.lower().replace("_", "-"))):
                    suggestion = "".join(
                        f"; try {match}" for match in difflib.get_close_matches(name, options, 1)
                    )
                    raise ValueError(f"there is no setting {key!r}{suggestion}")
                if isinstance(value, dict) or (isinstance(value, list) and not option.multiple):
                    raise ValueError(f"{key} takes one value")
                texts = [str(item) for item in (value if isinstance(value, list) else [value])]
                texts = [_resolve_config_value(text, option, path.parent) for text in texts]
                context.default_map[str(option.name)] = texts if option.multiple else texts[0]
    except InputError as error:
        raise click.BadParameter(str(error)) from error


def _resolve_config_value(text: str, option: click.Option, directory: Path) -> str:
    is_path = isinstance(option.type, click.Path)
    may_be_path = is_path or option.name in ("subtitles", "skip")
    try:
        path = directory / Path(text).expanduser() if may_be_path else None
    except RuntimeError as error:
        raise ValueError(f"{option.opts[0][2:]} = {text!r} names an unknown user") from error
    return str(path) if path and (is_path or path.is_file()) else text


results_option = click.option(
    "--results",
    "output_directory",
    type=RESULTS,
    default="funnyscenes",
    help="The output directory of the scan.",
)
map_option = click.option(
    "--map",
    "path_maps",
    metavar="FROM=TO",
    multiple=True,
    callback=_parse_path_maps,
    help="Map a directory to its path on another machine. Repeatable.",
)
stall_option = click.option(
    "--stall-timeout",
    "stall_seconds",
    type=NumberRange(1, 86400),
    default=600,
    help="Fail a title after this many seconds without progress.",
)
verbose_option = click.option(
    "--verbose", is_flag=True, help="Log each stage's time and cache hits to stderr."
)
track_options = combine_options(
    click.option("--audio-track", type=click.IntRange(1), help="The audio track, counted from 1."),
    click.option(
        "--subtitles",
        default="auto",
        callback=_parse_subtitles,
        help="auto, none, a track's number from 1, or a file.",
    ),
    click.option(
        "--language",
        callback=_parse_language,
        help="The spoken language, which also selects the tracks.",
    ),
)
delivery_options = combine_options(
    click.option("--clips", is_flag=True, help="Cut each scene as an MP4, with an SRT beside it."),
    click.option(
        "--timeline",
        "timelines",
        metavar=",".join(TIMELINE_FORMATS),
        multiple=True,
        callback=_parse_timelines,
        help="Write timelines in these formats.",
    ),
    click.option(
        "--handles",
        type=NumberRange(0, 60),
        default=0,
        help="Seconds to add to each end of a clip.",
    ),
    click.option("--prores", is_flag=True, help="Cut a ProRes 422 HQ master of each clip too."),
    click.option(
        "--loudness",
        type=NumberRange(-40, -5),
        metavar="LUFS",
        help="Normalize each clip to this, such as -23.",
    ),
    click.option(
        "--burn-captions", "captions", is_flag=True, help="Draw the dialogue into the video."
    ),
    click.option(
        "--reel",
        type=click.IntRange(1),
        metavar="N",
        help="Join the library's best N scenes in one file.",
    ),
    map_option,
)
scan_options = combine_options(
    click.option(
        "--config",
        type=FILE,
        is_eager=True,
        expose_value=False,
        callback=_load_config_file,
        help="A TOML file of these options.",
    ),
    click.option(
        "--out",
        "output_directory",
        type=click.Path(file_okay=False, path_type=Path),
        default="funnyscenes",
        help="The output directory.",
    ),
    click.option("--top", default=Settings.top, help="The most scenes to keep from each title."),
    click.option(
        "--min-length", default=Settings.min_length, help="The shortest clip, in seconds."
    ),
    click.option(
        "--max-length",
        type=float,
        help="The longest clip, in seconds. [default: 120; 15 in a trailer]",
    ),
    click.option("--keep-ending", is_flag=True, help="Also rank the last fifth of a long title."),
    click.option("--exhaustive", is_flag=True, help="Analyse every frame."),
    click.option(
        "--guardrail",
        type=click.Choice(GUARDRAIL_LEVELS, False),
        default=Settings.guardrail,
        help="How much to reject; flag rejects only for --reject-words.",
    ),
    click.option("--profile", type=FILE, help="Weights for the score, from fit."),
    click.option(
        "--reject-words", type=FILE, help="Reject scenes with any word or phrase in this file."
    ),
    click.option(
        "--skip",
        multiple=True,
        metavar="CHAPTER|CSV",
        help="Never rank chapters with this name, or the ranges in this file.",
    ),
    track_options,
    delivery_options,
    click.option(
        "--jobs",
        type=click.IntRange(1, 64),
        help="Titles to scan in parallel. [default: one for each 6 cores, up to 4]",
    ),
    stall_option,
    verbose_option,
    click.option("--farm", type=RESULTS, help="Run on the farm configured in this directory."),
    model_options,
)


def pop_options(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names}


def pop_tracks(options: dict[str, Any]) -> Tracks:
    return Tracks(**pop_options(options, "audio_track", "subtitles", "language"))


def pop_delivery(options: dict[str, Any], reel: int | None) -> Delivery:
    delivery = Delivery(
        **pop_options(
            options, "clips", "timelines", "handles", "prores", "loudness", "captions", "path_maps"
        )
    )
    has_clip_options = delivery.handles or delivery.prores or delivery.loudness or delivery.captions
    # A clip option implies --clips.
    return replace(delivery, clips=True) if has_clip_options and not reel else delivery


def create_scanner(options: dict[str, Any], reel: int | None) -> Scanner:
    from funnyscenes_edge.formats.preferences import read_profile, read_skips, read_words
    from funnyscenes_edge.scanner import Scanner

    profile, words, skips = pop_options(options, "profile", "reject_words", "skip").values()
    tables = [
        skip for skip in skips if skip.lower().endswith((".csv", ".tsv")) or Path(skip).is_file()
    ]
    try:
        settings = Settings(
            **pop_options(
                options, "top", "min_length", "max_length", "keep_ending", "exhaustive", "guardrail"
            ),
            weights=read_profile(profile) if profile else Weights(),
            reject_words=read_words(words) if words else (),
            skip_chapters=tuple(skip for skip in skips if skip not in tables),
            skip_ranges=tuple(skip for table in tables for skip in read_skips(Path(table))),
            tracks=pop_tracks(options),
        )
    except (ValueError, InputError) as error:
        raise click.UsageError(str(error)) from error
    delivery = pop_delivery(options, reel)
    return Scanner(settings, delivery=delivery, **options)
