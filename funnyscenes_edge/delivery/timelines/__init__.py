"""Timelines that relink to the sources, in each editing program's format."""

from collections.abc import Sequence
from pathlib import Path

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.settings import Delivery
from funnyscenes_edge.delivery.timelines.edl import to_edl
from funnyscenes_edge.delivery.timelines.fcpxml import to_fcpxml
from funnyscenes_edge.delivery.timelines.otio import to_otio
from funnyscenes_edge.delivery.timelines.sequence import build_sequences
from funnyscenes_edge.delivery.timelines.spreadsheet import to_csv
from funnyscenes_edge.delivery.timelines.xmeml import to_xmeml
from funnyscenes_edge.storage.decisions import ReviewedScene

_WRITERS = {"otio": to_otio, "edl": to_edl, "fcpxml": to_fcpxml, "xml": to_xmeml}


def write_timelines(
    scenes: Sequence[ReviewedScene],
    output_directory: Path,
    stem: str,
    name: str,
    delivery: Delivery,
) -> list[Path]:
    files = {
        output_directory / f"{stem}{suffix}.{extension}": _WRITERS[extension](sequence)
        for suffix, sequence in build_sequences(scenes, name, delivery.path_maps).items()
        for extension in delivery.timelines
        if extension in _WRITERS
    }
    if "csv" in delivery.timelines:
        files[output_directory / f"{stem}.csv"] = to_csv(scenes, delivery.path_maps)
    for path, data in files.items():
        write_atomic(path, data)
    return list(files)
