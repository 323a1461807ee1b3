"""The names of clip files, and the marker beside each that records what it was encoded from."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.core.atomic_files import get_marker_path, sanitize_filename, write_atomic
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.core.settings import Rendition
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.results import get_title_id

EXPORTS_DIRECTORY = "exports"
_MAX_STEM_LENGTH = 48


@dataclass(frozen=True)
class Provenance:
    content: str
    digest: str
    """Of the ranges and the encoding options."""
    start: float | None = None
    """The source time of the first frame, handle included."""


def get_title_stem(source: SourceInfo) -> str:
    return sanitize_filename(source.path.stem[:_MAX_STEM_LENGTH]).lstrip("-. ")


def get_rendition_suffix(rendition: Rendition) -> str:
    """Return, for instance, "_15s_9x16"."""
    duration = f"_{rendition.duration:g}s" if rendition.duration else ""
    return duration + (f"_{rendition.aspect.replace(':', 'x')}" if rendition.aspect else "")


def get_clip_stem(reviewed: ReviewedScene, with_title_id: bool = False) -> str:
    """Return the title, then the timecodes of the first frame and of the one after the last."""
    source, cut = reviewed.source, reviewed.cut
    labels = (source.format_label(time) for time in (cut.start, cut.end))
    timecodes = [label.replace(":", "-").replace(";", "-") for label in labels]
    return "_".join([get_title_stem(source), *timecodes, *[get_title_id(source)] * with_title_id])


def find_clip(reviewed: ReviewedScene, directories: Iterable[Path]) -> tuple[Path, float] | None:
    """Return a clip of the scene's current cut, and the source time at which it starts."""
    for directory in directories:
        for with_title_id in (False, True):
            path = directory / f"{get_clip_stem(reviewed, with_title_id)}.mp4"
            provenance = read_provenance(path)
            if provenance and provenance.content == reviewed.source.content:
                return path, reviewed.cut.start if provenance.start is None else provenance.start
    return None


def read_provenance(video: Path) -> Provenance | None:
    if not video.exists():
        return None
    try:
        content, digest, *start = get_marker_path(video).read_text("ascii").split()
        return Provenance(content, digest, float(start[0]) if start else None)
    except OSError, ValueError:
        return None


def write_provenance(video: Path, provenance: Provenance) -> None:
    text = f"{provenance.content} {provenance.digest} {provenance.start}"
    write_atomic(get_marker_path(video), text.encode())
