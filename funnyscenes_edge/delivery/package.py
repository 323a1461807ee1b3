"""The sign-off package: a directory with a page and small clips, which opens without the tool."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from funnyscenes_edge.core.atomic_files import get_marker_path, remove_file, write_atomic
from funnyscenes_edge.core.errors import MediaError, StoreError
from funnyscenes_edge.core.serialization import to_builtins
from funnyscenes_edge.delivery.page_data import describe_scene
from funnyscenes_edge.delivery.review_page import INDEX_NAME, assemble_page, find_poster
from funnyscenes_edge.storage.decisions import ReviewedScene, load_reviewed_scenes
from funnyscenes_edge.storage.feedback import FEEDBACK_FORMAT, MAX_REVIEWER_LENGTH, create_reference
from funnyscenes_edge.storage.results import format_scene_id

PACKAGE_DIRECTORY = "package"
_MEDIA_DIRECTORY = "media"
_SIGNATURE = b"<!doctype html><!-- funnyscenes-edge package -->\n"
# An allowlist, so that the package discloses no directory name and no curator's decision.
_SCENE_FIELDS = "id", "content", "start", "end", "in", "out", "lines", "punchline", "flags"


def write_package(
    directory: Path,
    approved: Sequence[ReviewedScene],
    write_proxy: Callable[[Path, ReviewedScene], None],
    report_problem: Callable[[str], None],
) -> Iterator[Path]:
    """Replace the package in `directory`. Yield each clip as it is written, and then the page."""
    index_path, media_directory = directory / INDEX_NAME, directory / _MEDIA_DIRECTORY
    if index_path.exists() and not index_path.read_bytes().startswith(_SIGNATURE):
        raise StoreError(f"{index_path} is not a sign-off package, and was left as it is")
    packaged = {}
    for reviewed in approved:
        path = media_directory / f"{format_scene_id(reviewed.source, reviewed.cut)}.mp4"
        try:
            write_proxy(path, reviewed)
        except MediaError as error:
            report_problem(f"{reviewed.source.path}: {error}")
            continue
        if poster := find_poster(reviewed):
            write_atomic(path.with_suffix(".jpg"), poster.read_bytes())
        packaged[path] = reviewed
        yield path
    for path in set(media_directory.glob("*.mp4")) - set(packaged):
        if (marker := get_marker_path(path)).exists():
            for outdated in (path, path.with_suffix(".jpg"), marker):
                remove_file(outdated)
    if packaged:
        write_atomic(index_path, _SIGNATURE + assemble_page(_describe_package(packaged)))
        yield index_path
    else:
        remove_file(index_path)
        report_problem("no package is written, since no scene can be exported")


def _find_unfitted(reviewed: ReviewedScene) -> ReviewedScene:
    """Return the scene as it is stored, so that a keep does not trim it to an export's duration."""
    stored = load_reviewed_scenes(reviewed.title)
    return next((item for item in stored if item.scene.id == reviewed.scene.id), reviewed)


def _describe_package(packaged: dict[Path, ReviewedScene]) -> dict[str, Any]:
    titles: dict[str, dict[str, object]] = {}
    scenes: list[dict[str, object]] = []
    for path, reviewed in packaged.items():
        source, poster = reviewed.source, path.with_suffix(".jpg")
        described = describe_scene(reviewed)
        titles[source.content] = {
            "content": source.content,
            "name": source.path.name,
            "path": source.path.name,
            "rate": float(source.frame_rate),
        }
        scenes.append(
            {name: described[name] for name in _SCENE_FIELDS}
            | {
                "video": f"./{_MEDIA_DIRECTORY}/{path.name}",
                "videoStart": reviewed.cut.start,
                "poster": f"./{_MEDIA_DIRECTORY}/{poster.name}" if poster.exists() else None,
                "reference": to_builtins(create_reference(_find_unfitted(reviewed))),
                "violations": [],
            }
        )
    return {
        # A new id for each export, so that a second round of feedback is never taken for a repeat.
        "package": {
            "id": uuid.uuid4().hex,
            "format": FEEDBACK_FORMAT,
            "maxReviewerLength": MAX_REVIEWER_LENGTH,
        },
        "embedded": {"titles": list(titles.values()), "scenes": scenes},
        "problems": [],
    }
