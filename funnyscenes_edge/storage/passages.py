"""`passages.bin`: a title's searchable text and its embeddings, beside the result."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.analysis.text.passages import Passage
from funnyscenes_edge.analysis.text.utterances import extract_lines
from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.storage.stage_cache import DiskStageCache, decode_msgpack, encode_msgpack

PASSAGES_NAME, PASSAGES_FORMAT = "passages.bin", 2


@dataclass(frozen=True)
class TitlePassages:
    content: str
    passages: list[Passage]
    embeddings: Array | None = None
    """One row for each segment of each passage."""
    encoder_id: str = ""
    """Empty without `embeddings`."""
    is_complete: bool = True
    """False if only the dialogue of the title's scenes is known."""
    format: int = PASSAGES_FORMAT


@dataclass(frozen=True)
class _ReleasedDialogue:
    cues: list[Line]


def write_passages(directory: Path, stored: TitlePassages) -> None:
    write_atomic(directory / PASSAGES_NAME, zlib.compress(encode_msgpack(stored)))


def read_passages(directory: Path, content: str) -> TitlePassages | None:
    """Return None if the file is missing or damaged, or is for other content."""
    try:
        data = zlib.decompress((directory / PASSAGES_NAME).read_bytes())
        stored = decode_msgpack(data, TitlePassages)
    except OSError, ValueError, EOFError, zlib.error:
        return None
    return stored if (stored.format, stored.content) == (PASSAGES_FORMAT, content) else None


def read_released_cues(output_directory: Path, content: str) -> list[Line] | None:
    """Release 0.1.0 kept a title's whole dialogue only in its stage cache. Return the latest
    subtitles with speech, else the longest transcript, since the others are samples; else None."""
    directory = DiskStageCache(output_directory, content).directory
    subtitles = next(filter(extract_lines, _read_released_entries(directory, "subtitles")), None)
    return subtitles or max(_read_released_entries(directory, "speech"), key=len, default=None)


def _read_released_entries(directory: Path, stage: str) -> Iterator[list[Line]]:
    paths = directory.glob(f"{stage}-3-*.msgpack")
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        with suppress(OSError, ValueError):
            yield decode_msgpack(path.read_bytes(), _ReleasedDialogue).cues
