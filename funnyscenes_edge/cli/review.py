"""`review`: serve the review page to this machine's browser."""

import os
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

import click

from funnyscenes_edge.cli.options import RESULTS, map_option
from funnyscenes_edge.core.command_line import model_options, printable, until_stopped
from funnyscenes_edge.core.settings import Delivery


@click.command()
@click.argument("output_directory", metavar="DIR", type=RESULTS, default="funnyscenes")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes any that is free.")
@click.option("--browser/--no-browser", default=True, help="Open the page.")
@map_option
@model_options
def review(
    output_directory: Path,
    port: int,
    browser: bool,
    path_maps: tuple[tuple[str, str], ...],
    models: Path | None,
    device: str,
    engine: str,
) -> None:
    """Play, keep, rate and trim the scenes in the results directory DIR."""
    from funnyscenes_edge.delivery.review_page import write_index
    from funnyscenes_edge.execution.library_export import LazyModels
    from funnyscenes_edge.review.previews import PreviewCache
    from funnyscenes_edge.review.server import LOOPBACK, create_review_server
    from funnyscenes_edge.review.service import ReviewService
    from funnyscenes_edge.storage.results import find_result_directories

    if not any(find_result_directories(output_directory)):
        raise click.UsageError(
            f"there are no results in {printable(output_directory)}: run scan first"
        )
    delivery, lazy_models = Delivery(path_maps=path_maps), LazyModels(models, device, engine)
    service = ReviewService(output_directory.absolute(), delivery, lazy_models)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as preview_directory,
        until_stopped(),
    ):
        try:
            previews = PreviewCache(Path(preview_directory), path_maps)
            server = create_review_server(service, previews, port)
        except OSError as error:
            raise click.UsageError(f"port {port} cannot be used: {error.strerror}") from error
        click.echo(address := f"http://{LOOPBACK}:{server.effective_port}/")
        click.echo("Each decision is saved at once. Press Ctrl-C to stop.", err=True)
        if browser and _has_display():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()
    service.catalog.refresh()
    write_index(service.catalog)


def _has_display() -> bool:
    """Without a display, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
