"""`funnyscenes-export train`: one command for each model."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from funnyscenes_edge.core.command_line import PathsArgument, model_options
from funnyscenes_export.cli.options import DIRECTORY, EXISTING_DIRECTORY, EXISTING_PATH

if TYPE_CHECKING:
    from funnyscenes_export.training.loop import TrainingRun

Command = Callable[..., None]


@click.group()
def train() -> None:
    """Retrain a model. Run the same command again to resume it."""


def add_training_options(steps: int | None) -> Callable[[Command], Command]:
    options = [
        click.option(
            "--out", type=DIRECTORY, required=True, help="The checkpoint directory to write to."
        ),
        click.option("--steps", type=click.IntRange(1), default=steps),
        click.option("--minutes", default=math.inf, help="Time limit; shortens the schedule."),
        click.option("--seed", default=0),
        click.option("--start-from", type=EXISTING_PATH, help="Checkpoint to initialize from."),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _create_run(name: str, options: dict[str, Any], **notes: Any) -> TrainingRun:
    from funnyscenes_export.training.loop import TrainingRun

    return TrainingRun(options.pop("out") / f"{name}.safetensors", notes=notes, **options)


@train.command("shots")
@click.argument("footage", type=EXISTING_PATH, cls=PathsArgument)
@add_training_options(steps=4000)
def train_shots(footage: Sequence[Path], **options: Any) -> None:
    """The shot detector, from unlabelled videos and images, or directories of them."""
    from funnyscenes_export.architectures.transnet import NARROW_SHAPE
    from funnyscenes_export.training import footage as sources
    from funnyscenes_export.training import shots

    shots.train_shots(
        sources.find_footage_files(footage), _create_run("shots", options, shape=NARROW_SHAPE)
    )


held_out_option = click.option(
    "--hold-out",
    multiple=True,
    metavar="NAME",
    help="A title to exclude from training and test on.",
)


@train.command("dino")
@click.argument("directory", type=EXISTING_DIRECTORY)
@click.option(
    "--mining", type=click.Choice(["guided", "near-3", "near-2", "near-1"]), default="guided"
)
@held_out_option
@add_training_options(steps=None)
def train_dino(directory: Path, mining: str, hold_out: Sequence[str], **options: Any) -> None:
    """The DINO head on X-CLIP, from a DIRECTORY of shot features. The default is 25 epochs."""
    from funnyscenes_export.training import dino
    from funnyscenes_export.training.films import load_films

    films, test_films = load_films(directory, hold_out)
    options["steps"] = options["steps"] or dino.count_training_steps(films)
    head = dino.train_dino(films, mining, _create_run("dino_head", options, mining=mining))
    if test_films:
        nmi_with_head = dino.compute_scene_nmi([dino.apply_head(head, film) for film in test_films])
        baseline_nmi = dino.compute_scene_nmi(test_films)
        click.echo(f"held-out NMI: {nmi_with_head:.3f}; without the head: {baseline_nmi:.3f}")


@train.command("boundary")
@click.argument("directory", type=EXISTING_DIRECTORY)
@click.option("--paper", is_flag=True, help="Paper A's MLP on the raw window.")
@click.option("--text", is_flag=True, help="With --paper: add text embeddings.")
@click.option(
    "--neighbours", type=click.IntRange(1), default=2, help="With --paper: shots per side."
)
@click.option(
    "--hidden", type=int, nargs=3, default=(8192, 4096, 1024), help="With --paper: layer widths."
)
@held_out_option
@add_training_options(steps=1200)
def train_boundary(
    directory: Path,
    paper: bool,
    text: bool,
    neighbours: int,
    hidden: Sequence[int],
    hold_out: Sequence[str],
    **options: Any,
) -> None:
    """The scene boundary head, from a DIRECTORY of shot features. Applies any DINO head in
    --out."""
    from funnyscenes_export.training.dino import apply_saved_head
    from funnyscenes_export.training.films import load_films
    from funnyscenes_export.training.similarity_mlp import (
        compute_average_precision,
        train_similarity_mlp,
    )
    from funnyscenes_export.training.window_mlp import train_window_mlp

    if text and not paper:
        raise click.UsageError("--text requires --paper")
    run = _create_run("boundary", options)
    films, test_films = (
        apply_saved_head(split, run.output.parent) for split in load_films(directory, hold_out)
    )
    inputs = ["picture", "text"] if text else ["picture"]
    model = (
        train_window_mlp(films, inputs, run, neighbours, hidden)
        if paper
        else train_similarity_mlp(films, run)
    )
    for film in test_films:
        click.echo(f"{film.name}: AP {compute_average_precision(model, film) or 0:.3f}")


@train.command("sound")
@click.argument("directories", type=EXISTING_DIRECTORY, cls=PathsArgument)
@click.option(
    "--model",
    type=click.Choice(["head", "resnet", "panns"]),
    default="head",
    help="head: laughter, distress and speech; resnet: laughter; panns: distress.",
)
@click.option(
    "--mixes", type=click.IntRange(1), default=10_000, help="Number of training mixes for the head."
)
@click.option("--open-only", is_flag=True, help="Exclude clips whose `use` is not 'open'.")
@add_training_options(steps=3000)
@model_options
def train_sound(
    directories: Sequence[Path],
    model: str,
    mixes: int,
    open_only: bool,
    models: Path | None,
    device: str,
    engine: str,
    **options: Any,
) -> None:
    """A laughter or distress model, from DIRECTORIES of labelled clips."""
    from funnyscenes_edge.inference.models import Models
    from funnyscenes_export.training import sound, spectral
    from funnyscenes_export.training.audio_clips import load_clips

    clips = [
        clip for directory in directories for clip in load_clips(directory, "train", open_only)
    ]
    if model == "resnet":
        spectral.train_resnet(clips, _create_run("laughter", options))
    elif model == "panns":
        spectral.train_panns(clips, _create_run("distress", options))
    else:
        sound.train_sound(
            clips, Models.open(models, device, engine), _create_run("sound", options), mixes
        )


@train.command("humor")
@click.argument("directories", type=EXISTING_DIRECTORY, cls=PathsArgument)
@click.option("--multilingual", is_flag=True, help="The model for languages other than English.")
@click.option(
    "--paper", is_flag=True, help="Paper A's ColBERT: BERT, with each sentence encoded separately."
)
@click.option("--leave-out", multiple=True, metavar="NAME", help="A file to exclude.")
@add_training_options(steps=1200)
def train_humor(
    directories: Sequence[Path],
    multilingual: bool,
    paper: bool,
    leave_out: Sequence[str],
    **options: Any,
) -> None:
    """The humor model, from DIRECTORIES of dialogue that is rated, or labelled by laughter."""
    from funnyscenes_export import hub
    from funnyscenes_export.training import humor, text_batches

    notes = humor.choose_architecture(multilingual, paper, options["start_from"])
    encoder = hub.TEXT_ENCODERS[notes["encoder"]]
    corpora = text_batches.load_corpora(
        directories, leave_out, None if encoder == hub.MINILM else "en"
    )
    run = _create_run("multilingual_humor" if multilingual else "humor", options, **notes)
    humor.train_humor(corpora, encoder.get_directory(), run)


@train.command("punchline")
@click.argument("directory", type=EXISTING_DIRECTORY)
@click.option(
    "--keep", type=click.Choice(["text", "text+video"]), default="text", help="The head to write."
)
@click.option("--bert/--no-bert", default=True, help="Also fine-tune BERT (slow on a CPU).")
@click.option(
    "--bert-from", type=EXISTING_DIRECTORY, help="Another encoder, such as a Russian one."
)
@add_training_options(steps=None)
def train_punchline(
    directory: Path, keep: str, bert: bool, bert_from: Path | None, **options: Any
) -> None:
    """Compare paper B's models on a DIRECTORY written by `dataset`, and train a head for a pack."""
    from funnyscenes_export import hub
    from funnyscenes_export.training import punchline
    from funnyscenes_export.training.utterance_set import load_utterance_set

    data, run = load_utterance_set(directory), _create_run("punchline", options)
    click.echo(f"{len(data.laughs)} examples, {data.laughs.mean():.0%} with a laugh")
    click.echo(f"{'':32}    F1  balanced accuracy    AUC")
    logging.getLogger("funnyscenes_export").setLevel(logging.WARNING)
    for name, metrics in punchline.compare_methods(
        data, (bert_from or hub.BERT.get_directory()) if bert else None, run.seed
    ):
        click.echo(
            f"{name:32} {metrics.f1:.3f}  {metrics.balanced_accuracy:17.3f}  {metrics.auc:.3f}"
        )
    punchline.train_head(data, keep.split("+"), run)
    click.echo(f"Wrote {run.output}: build a pack with --checkpoints {run.output.parent}")
