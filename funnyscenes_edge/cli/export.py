"""`export`: clips, timelines, a reel and previews from stored results."""

import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from funnyscenes_edge.cli.options import FILE, RESULTS, delivery_options, pop_delivery, pop_options
from funnyscenes_edge.core.command_line import NumberRange, echo, model_options, printable
from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.settings import (
    ASPECT_RATIOS,
    CAPTION_POSITIONS,
    CAPTION_SIZE_RANGE,
    DURATION_RANGE,
    Rendition,
)

if TYPE_CHECKING:
    from funnyscenes_edge.scanner import Scanner


@click.command()
@click.argument("output_directory", metavar="DIR", type=RESULTS)
@click.option("--kept", is_flag=True, help="Only the scenes that were kept in review.")
@click.option("--top", type=click.IntRange(1), help="Only the library's best N scenes.")
@click.option(
    "--to",
    "target_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write everything into this directory. [default: DIR/exports]",
)
@click.option("--package", is_flag=True, help="A directory for sign-off without this program.")
@click.option("--previews", is_flag=True, help="A hover preview and a poster of each title.")
@click.option(
    "--duration",
    type=NumberRange(*DURATION_RANGE),
    metavar="SECONDS",
    help="Recut each scene to exactly this duration.",
)
@click.option(
    "--aspect",
    type=click.Choice(list(ASPECT_RATIOS)),
    help="Crop each shot around its subject.",
)
@click.option("--caption-font", type=FILE, help="A TrueType or OpenType file for the captions.")
@click.option(
    "--caption-size",
    type=NumberRange(*CAPTION_SIZE_RANGE),
    metavar="PERCENT",
    help="Of the frame's shorter side. [default: 6; 12 with --aspect]",
)
@click.option(
    "--caption-position",
    type=click.Choice(CAPTION_POSITIONS, False),
    default=Rendition.caption_position,
    help="Where the captions are drawn.",
)
@delivery_options
@model_options
def export(
    output_directory: Path,
    kept: bool,
    top: int | None,
    target_directory: Path | None,
    package: bool,
    previews: bool,
    reel: int | None,
    **options: Any,
) -> None:
    """Make clips, timelines, a reel or previews from the results in DIR."""
    from funnyscenes_edge.delivery.checks import open_catalog
    from funnyscenes_edge.execution.library_export import LazyModels, LibraryExport
    from funnyscenes_edge.storage.queries import CatalogQueries

    rendition = Rendition(**pop_options(options, *(item.name for item in fields(Rendition))))
    options["captions"] |= replace(rendition, duration=None, aspect=None) != Rendition()
    is_package_only = package and not (options["handles"] or options["prores"])
    delivery = pop_delivery(options, reel or previews or is_package_only)
    needs_clips = rendition.aspect or (rendition.duration and not delivery.timelines)
    if needs_clips and not (reel or previews or package):
        delivery = replace(delivery, clips=True)
    if not (delivery.makes_anything or reel or previews or package):
        raise click.UsageError(
            "one of --clips, --timeline, --reel, --previews and --package is required"
        )
    catalog = open_catalog(output_directory, delivery.path_maps)
    if not (CatalogQueries(catalog).count_totals()["titles"] or catalog.list_problems()):
        raise click.UsageError(f"there are no results in {printable(output_directory)}")
    models = LazyModels(options["models"], options["device"], options["engine"])
    try:
        library = LibraryExport(catalog, delivery, models, rendition)
    except (ValueError, InputError) as error:
        raise click.UsageError(str(error)) from error
    for path in library.run(kept, top, reel, target_directory, previews, package):
        echo(printable(path))
    for message in [*library.notices, *library.problems]:
        echo(printable(message), err=True)
    sys.exit(int(bool(library.problems)))


def write_reel(
    output_directory: Path, scene_count: int, scanner: Scanner
) -> tuple[list[Path], list[str]]:
    """Return the files that were written, and a message for each scene that was left out."""
    from funnyscenes_edge.delivery.checks import open_catalog
    from funnyscenes_edge.execution.library_export import LibraryExport

    delivery = replace(scanner.delivery, clips=False, timelines=())
    library = LibraryExport(open_catalog(output_directory), delivery, scanner.lazy_models)
    return list(library.export_best(reel=scene_count)), library.problems
