"""`notices`: print the licences of the models and of the third-party software."""

import sys
from pathlib import Path

import click

from funnyscenes_edge.cli.options import RESULTS
from funnyscenes_edge.core.command_line import echo
from funnyscenes_edge.core.errors import PackError


@click.command()
@click.option("--models", type=RESULTS, help="List this pack's models, not the default pack's.")
def notices(models: Path | None) -> None:
    """Print the licences of the software and models that this program uses."""
    from funnyscenes_edge.core.bundle import NOTICES, get_bundled_pack
    from funnyscenes_edge.core.notices import collect_installed_notices, format_notices
    from funnyscenes_edge.inference.pack import Pack

    try:
        model_licences = Pack.open(models).list_licences()
    except PackError as error:
        if models:
            raise
        model_licences = [f"Not listed: {error}"]
    if getattr(sys, "frozen", False):
        software_notices = get_bundled_pack().joinpath(NOTICES).read_text("utf-8")
    else:
        software_notices = collect_installed_notices()
    echo(format_notices(model_licences, software_notices).encode())
