"""`funnyscenes-export`: builds packs, downloads checkpoints, and trains and evaluates models.

Commands import their dependencies lazily, because importing PyTorch takes seconds.
"""

import contextlib
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import click
import platformdirs

from funnyscenes_edge import __version__
from funnyscenes_edge.core.command_line import Commands, PathsArgument, laughs_option, model_options
from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.inference.pack import get_default_pack_directory
from funnyscenes_export.cli.options import (
    DIRECTORY,
    EXISTING_DIRECTORY,
    EXISTING_PATH,
    checkpoints_option,
    speech_model_option,
)
from funnyscenes_export.cli.train import train


class ToolchainGroup(Commands):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"{error.name} is not installed: the toolchain requires the extras [cpu,export]"
            ) from error


@click.group(cls=ToolchainGroup, commands=[train], context_settings={"show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Builds model packs for funnyscenes-edge, and retrains its models."""
    log = logging.getLogger("funnyscenes_export")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)


@main.command()
@click.option("--out", type=DIRECTORY, help="[default: funnyscenes-edge's pack directory]")
@click.option(
    "--precision",
    "precisions",
    type=click.Choice(["int8", "fp16", "fp32"]),
    multiple=True,
    help="Repeat for several. [default: int8, and fp16 too with the [gpu] extra]",
)
@checkpoints_option
@speech_model_option
def pack(
    out: Path | None, precisions: Sequence[str], checkpoints: Path | None, speech_model: str
) -> None:
    """Export and quantize every model, check parity, and write the pack."""
    from funnyscenes_export.pack import build_pack
    from funnyscenes_export.specs import fill_slots

    has_cuda_runtime = "onnxruntime-gpu" in packages_distributions().get("onnxruntime", [])
    output_directory = out or get_default_pack_directory()
    cache_directory = platformdirs.user_cache_path("funnyscenes-edge", appauthor=False) / "graphs"
    slots = fill_slots(checkpoints, speech_model)
    # Discard the libraries' own output; stdout is reserved for the result.
    with (
        Path(os.devnull).open("w", encoding="utf-8") as null_stream,
        contextlib.redirect_stdout(null_stream),
    ):
        build_pack(
            slots,
            output_directory,
            cache_directory,
            precisions or ["int8", *["fp16"] * has_cuda_runtime],
        )
    click.echo(output_directory)


@main.command()
@click.argument("directory", type=DIRECTORY)
@click.argument("names", nargs=-1)
def download(directory: Path, names: Sequence[str]) -> None:
    """Download the published checkpoints NAMES (default: all) into DIRECTORY."""
    from funnyscenes_export.downloads import FETCHERS

    if unknown := set(names) - set(FETCHERS):
        raise click.UsageError(
            f"unknown NAMES {', '.join(unknown)}: choose from {', '.join(FETCHERS)}"
        )
    failed = False
    for name in names or FETCHERS:
        try:
            FETCHERS[name](directory)
            click.echo(f"{name}: fetched")
        except FunnyScenesError as error:
            click.echo(f"{name}: {error}", err=True)
            failed = True
    if (directory / "transnetv2-weights").exists():
        click.echo("transnetv2: convert it with its authors' inference-pytorch/convert_weights.py")
    sys.exit(failed)


@main.command()
@click.argument("directory", type=DIRECTORY)
def sample(directory: Path) -> None:
    """Generate a short video with subtitles in DIRECTORY."""
    from funnyscenes_export.sample import write_sample

    click.echo(write_sample(directory))


@main.command()
@click.argument("titles", type=EXISTING_PATH, cls=PathsArgument)
@click.option("--out", type=DIRECTORY, required=True)
@click.option("--views", type=click.IntRange(0), default=4, help="Augmented views of each shot.")
@click.option("--seed", default=0)
@model_options
def features(titles: Sequence[Path], out: Path, views: int, seed: int, **options: Any) -> None:
    """Extract the shot features of TITLES that have scene labels, for `train dino` and `train
    boundary`."""
    from funnyscenes_edge.inference.models import Models
    from funnyscenes_export.training.shot_features import write_features

    write_features(titles, out, Models.open(options.pop("models"), **options), views, seed)


@main.command()
@click.argument("videos", type=EXISTING_PATH, cls=PathsArgument)
@click.option("--out", type=DIRECTORY, required=True)
@laughs_option
@click.option(
    "--video-model",
    default="MCG-NJU/videomae-base",
    help="A VideoMAE hub ID or directory, or xclip (required to put the head in a pack).",
)
@model_options
def dataset(
    videos: Sequence[Path], out: Path, laughs: str, video_model: str, **options: Any
) -> None:
    """Build paper B's laughter-labelled data set from VIDEOS, for `train punchline`."""
    from funnyscenes_edge.inference.models import Models
    from funnyscenes_export.training.utterance_set import write_utterance_set
    from funnyscenes_export.training.videomae import VideoMae

    try:
        videomae = None if video_model == "xclip" else VideoMae(video_model)
    except OSError:
        click.echo(f"{video_model} is unavailable; using the pack's X-CLIP", err=True)
        videomae = None
    example_count = write_utterance_set(
        videos, out, Models.open(options.pop("models"), **options), laughs, videomae
    )
    click.echo(f"{example_count} examples in {out}")


@main.command()
@click.argument(
    "slot",
    type=click.Choice(
        ["shots", "shot_picture", "subjects", "voice", "speech", "humor", "multilingual_humor"]
    ),
)
@click.argument("data", type=EXISTING_PATH, cls=PathsArgument)
@click.option("--out", type=EXISTING_DIRECTORY, required=True, help="The checkpoint directory.")
@speech_model_option
def calibrate(slot: str, data: Sequence[Path], out: Path, speech_model: str) -> None:
    """Calibrate the int8 activation ranges of SLOT's encoder on its training DATA."""
    from funnyscenes_export import calibrate as calibration
    from funnyscenes_export.specs import fill_slots
    from funnyscenes_export.training.footage import find_footage_files

    files = find_footage_files(data) if slot.startswith(("shot", "subjects")) else data
    slots = fill_slots(out if any(out.iterdir()) else None, speech_model)
    calibration.calibrate(slots[slot][0], files, out)


@main.command()
@click.argument("data", type=EXISTING_DIRECTORY)
@click.argument("stages", nargs=-1)
@model_options
def measure(
    data: Path, stages: Sequence[str], models: Path | None, device: str, engine: str
) -> None:
    """Print a pack's metrics for STAGES (default: all) on the test splits under DATA."""
    from funnyscenes_edge.inference.models import Models
    from funnyscenes_export.measure import STAGES

    if unknown := set(stages) - set(STAGES):
        raise click.UsageError(
            f"unknown STAGES {', '.join(unknown)}: choose from {', '.join(STAGES)}"
        )
    loaded_models = Models.open(models, device, engine)
    for stage in stages or STAGES:
        for name, value in STAGES[stage](data, loaded_models):
            click.echo(f"{stage}\t{name}\t{value:.4g}")
