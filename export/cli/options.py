"""Parameter types and options shared by several commands."""

from pathlib import Path

import click

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
DIRECTORY = click.Path(file_okay=False, path_type=Path)

checkpoints_option = click.option(
    "--checkpoints",
    type=EXISTING_DIRECTORY,
    help="Published or self-trained checkpoints that override the bundled weights.",
)
speech_model_option = click.option(
    "--speech-model", type=click.Choice(["tiny", "base", "small"]), default="base"
)
