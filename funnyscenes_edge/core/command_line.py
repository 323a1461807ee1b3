"""Options and error reporting that the runtime's and the toolchain's commands share."""

import errno
import glob
import math
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from funnyscenes_edge.core.errors import DeviceError, FunnyScenesError, PackError
from funnyscenes_edge.core.logs import configure_output_encoding
from funnyscenes_edge.core.settings import LAUGH_SOURCES

USAGE_EXIT_STATUS = 2
ANY_PATH = click.Path(path_type=Path, readable=False)
laughs_option = click.option(
    "--laughs",
    type=click.Choice(LAUGH_SOURCES, False),
    default="auto",
    help="The source of laughter labels.",
)


class NumberRange(click.FloatRange):
    """Also rejects NaN, which passes every comparison with a bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


def expand_wildcards(arguments: Iterable[str]) -> Iterator[str]:
    """Replace each argument that has `*` or `?` with the paths that it matches, if any."""
    for argument in arguments:
        pattern = argument.replace("[", "[[]")
        paths = glob.glob(pattern) if "*" in argument or "?" in argument else []  # noqa: PTH207
        yield from sorted(paths) or [argument]


class PathsArgument(click.Argument):
    """One or more paths. Their wildcards are expanded on Windows, whose shells do not do that."""

    def __init__(self, names: Sequence[str], **options: Any) -> None:
        super().__init__(names, nargs=-1, required=True, **options)

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        is_expanded = os.name == "nt" and isinstance(value, tuple)
        return super().type_cast_value(ctx, [*expand_wildcards(value)] if is_expanded else value)


class Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        configure_output_encoding()
        # On Windows, click would rewrite `$$`, `%NAME%`, `~` and `[1]` in every argument.
        return super().main(*arguments, windows_expand_args=False, **options)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except FunnyScenesError as error:
            click.echo(f"Error: {printable(error)}", err=True)
            context.exit(USAGE_EXIT_STATUS if isinstance(error, DeviceError | PackError) else 1)


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--engine", type=click.Choice(["auto", "openvino", "onnxruntime"], False), default="auto"
    )(command)
    command = click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda", "gpu", "npu"], False),
        default="auto",
        help="gpu and npu are OpenVINO's.",
    )(command)
    return click.option(
        "--models",
        type=click.Path(file_okay=False, path_type=Path),
        help="A model pack. [default: $FUNNYSCENES_MODELS, else the one installed]",
    )(command)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Treat Ctrl-C and SIGTERM as a normal exit, as a service does."""
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def echo(message: str | bytes, err: bool = False, nl: bool = True) -> None:
    """Like `click.echo`, but a closed pipe, as after `| head`, does not abort the command."""
    try:
        click.echo(message, err=err, nl=nl)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports EINVAL
            raise
        with Path(os.devnull).open("wb") as null:
            os.dup2(null.fileno(), (sys.stderr if err else sys.stdout).fileno())
        if not err:
            echo("Standard output was closed; continuing without it.", err=True)


def printable(text: object) -> str:
    """Escape control characters, so that file names and dialogue cannot control the terminal."""
    if str(text).isprintable():
        return str(text)
    return "".join(
        char if char.isprintable() or char == "\N{NO-BREAK SPACE}" else repr(char)[1:-1]
        for char in str(text)
    )


def format_file_message(path: Path | str, message: object) -> str:
    return printable(f"{path}: {message}")
