"""The review page: one HTML file, which opens from disk or is served."""

import base64
import hashlib
import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from funnyscenes_edge import __version__
from funnyscenes_edge.core.atomic_files import remove_stale_temp_files, write_atomic
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.delivery.checks import open_catalog
from funnyscenes_edge.delivery.clip_files import EXPORTS_DIRECTORY, find_clip
from funnyscenes_edge.delivery.page_data import describe_scene, describe_title
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decision_log import MAX_COMMENT_LENGTH
from funnyscenes_edge.storage.decisions import ReviewedScene, sort_best_first
from funnyscenes_edge.storage.duplicates import DuplicateDetector, join_dialogue
from funnyscenes_edge.storage.queries import CatalogQueries
from funnyscenes_edge.storage.results import CLIPS_DIRECTORY, POSTERS_DIRECTORY

INDEX_NAME = "index.html"
MAX_INDEX_TITLES = 300
_MAX_PROBLEMS = 5
_ASSETS = files("funnyscenes_edge.delivery") / "assets"
_SCRIPTS = (
    *("elements.js", "backend.js", "charts.js", "list.js", "inspector.js", "comments.js"),
    *("package.js", "search.js", "report.js", "transfer.js", "app.js"),
)
_SIGNATURE = b"<!doctype html><!-- funnyscenes-edge "


def refresh_index(output_directory: Path) -> Catalog:
    """Bring the catalog and `index.html` up to date."""
    write_index(catalog := open_catalog(output_directory))
    return catalog


def write_index(catalog: Catalog) -> None:
    """Write `index.html`, unless it already shows all that the catalog holds."""
    root = catalog.output_directory
    path, clips = root / INDEX_NAME, sorted(root.glob(f"{EXPORTS_DIRECTORY}/*.mp4"))
    clip_states = [(clip.name, clip.stat().st_mtime_ns) for clip in clips]
    digest = compute_digest(__version__, catalog.compute_state_digest(), clip_states)
    header = _SIGNATURE + f"{digest} -->\n".encode()
    if path.exists():
        with path.open("rb") as file:
            existing = file.read(len(header))
        if existing == header:
            return
        if not existing.startswith(_SIGNATURE):
            raise StoreError(f"{path} is not a review page, and was left as it is")
    remove_stale_temp_files(root)
    write_atomic(path, header + render_page(catalog, _describe_library(catalog)))


def render_page(catalog: Catalog, embedded: dict[str, Any] | None = None) -> bytes:
    """Without `embedded` titles and scenes, the page requests them from the server."""
    problems = [*catalog.list_problems(), *catalog.list_orphans()]
    if len(problems) > _MAX_PROBLEMS:
        problems[_MAX_PROBLEMS:] = ["'export --kept' lists the other problems."]
    library = {
        "embedded": embedded,
        "problems": problems,
        "totals": CatalogQueries(catalog).count_totals(),
    }
    return assemble_page(library)


def assemble_page(library: dict[str, Any]) -> bytes:
    """Inline the style, the scripts and the `library` data that they read."""
    library = library | {"maxCommentLength": MAX_COMMENT_LENGTH}
    script = b"\n".join((_ASSETS / name).read_bytes() for name in _SCRIPTS).replace(b"\r", b"")
    page = (_ASSETS / "page.html").read_bytes()
    for placeholder, text in (
        (b"SCRIPT_HASH", base64.b64encode(hashlib.sha256(script).digest())),
        (b"/*STYLE*/", (_ASSETS / "page.css").read_bytes()),
        (b"/*SCRIPT*/", script),
        # Last, so that no dialogue is mistaken for a placeholder. A "<" could close the element.
        (b"/*LIBRARY*/", _to_compact_json(library).replace(b"<", b"\\u003c")),
    ):
        page = page.replace(placeholder, text, 1)
    return page


def find_poster(reviewed: ReviewedScene) -> Path | None:
    """An unlisted scene's poster is in the directory in which the scene was decided on."""
    name = Path(reviewed.scene.poster or "").name
    paths = (directory / POSTERS_DIRECTORY / name for directory in reviewed.title.directories)
    return next((path for path in paths if path.is_file()), None)


def _describe_library(catalog: Catalog) -> dict[str, Any]:
    root, queries = catalog.output_directory, CatalogQueries(catalog)

    def to_url(path: Path) -> str:
        return "./" + quote(os.fsencode(path.relative_to(root).as_posix()))

    titles, scenes, detector = [], [], DuplicateDetector()
    summaries = queries.list_titles(0, MAX_INDEX_TITLES, best_first=True)
    for summary in sorted(summaries, key=lambda summary: summary.path):
        if title := catalog.load_title(summary.content):
            titles.append(vars(summary) | describe_title(title))
            scenes += catalog.load_scenes(title)
    described = []
    for reviewed in sort_best_first(scenes):
        directories = root / EXPORTS_DIRECTORY, reviewed.title.directory / CLIPS_DIRECTORY
        clip, poster = find_clip(reviewed, filter(Path.is_dir, directories)), find_poster(reviewed)
        dialogue = join_dialogue(reviewed.scene)
        is_original = reviewed.is_rejected or detector.add(reviewed.source.content, dialogue)
        described.append(
            describe_scene(reviewed)
            | {"duplicate": not is_original, "exportable": reviewed.is_exportable}
            | {"poster": poster and to_url(poster)}
            | ({"video": to_url(clip[0]), "videoStart": clip[1]} if clip else {})
        )
    return {"titles": titles, "scenes": described}


def _to_compact_json(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")
