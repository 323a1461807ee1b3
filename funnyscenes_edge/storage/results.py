"""Reading and writing `scenes.json`, of which the output directory has one for each file."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import FrameSpan
from funnyscenes_edge.core.results import RESULT_FORMAT, Scene, SourceInfo, TitleResult
from funnyscenes_edge.core.serialization import compute_digest, from_builtins, to_json

RESULT_NAME, EVIDENCE_NAME = "scenes.json", "evidence.bin"
DECISIONS_DIRECTORY, CLIPS_DIRECTORY, POSTERS_DIRECTORY = "decisions", "clips", "posters"
_ID_LENGTH = 10


@dataclass(frozen=True)
class StoredResult:
    directory: Path
    result: TitleResult
    related_directories: tuple[Path, ...] = ()
    """Other result directories that may hold decisions on the same content."""

    @property
    def directories(self) -> list[Path]:
        return list(dict.fromkeys([self.directory, *self.related_directories]))


def read_result(directory: Path) -> TitleResult | None:
    """Return None if the result is missing or damaged, in which case a scan may replace it."""
    path = directory / RESULT_NAME
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > RESULT_FORMAT:
            raise StoreError(f"{path} is from a newer release, and was left as it is")
        return from_builtins(document, TitleResult)
    except OSError, ValueError, TypeError, KeyError:
        return None


def write_result(directory: Path, result: TitleResult) -> None:
    write_atomic(directory / RESULT_NAME, to_json(result, indent=2) + b"\n")


def walk_results(output_directory: Path) -> Iterator[tuple[str, set[str]]]:
    """Yield each directory that has a result or decisions, with the names of its entries."""
    for directory, children, files in os.walk(output_directory):
        names = {*children, *files}
        children[:] = sorted(child for child in children if not child.startswith("."))
        if RESULT_NAME in names:
            own = DECISIONS_DIRECTORY, CLIPS_DIRECTORY, POSTERS_DIRECTORY
            children[:] = [child for child in children if child not in own]
        if RESULT_NAME in names or DECISIONS_DIRECTORY in names:
            yield directory, names


def find_result_directories(output_directory: Path) -> Iterator[Path]:
    return (Path(path) for path, names in walk_results(output_directory) if RESULT_NAME in names)


def assign_scene_ids(result: TitleResult) -> TitleResult:
    def add_ids(scenes: list[Scene]) -> list[Scene]:
        return [replace(scene, id=format_scene_id(result.source, scene)) for scene in scenes]

    return replace(result, scenes=add_ids(result.scenes), rejected=add_ids(result.rejected))


def format_scene_id(source: SourceInfo, span: FrameSpan) -> str:
    return f"{get_title_id(source)}-{span.first_frame}-{span.last_frame}"


def get_title_id(source: SourceInfo) -> str:
    """Derived from the content, or from the path if the file has not been hashed."""
    return source.content[:_ID_LENGTH] or compute_path_id(source.path)


def compute_path_id(source: PurePath) -> str:
    return compute_digest(source)[:_ID_LENGTH]
