"""The evidence file beside each result, with which clips are trimmed and checked without models."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.settings import Tracks
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy
from funnyscenes_edge.storage.results import EVIDENCE_NAME, StoredResult
from funnyscenes_edge.storage.stage_cache import decode_msgpack, encode_msgpack, get_file_state

EVIDENCE_FORMAT = 1


@dataclass(frozen=True)
class StoredEvidence:
    content: str
    policy: GuardrailPolicy
    """That of the latest scan."""
    tracks: Tracks
    """Selects the audio that was analyzed."""
    evidence: TitleEvidence
    format: int = EVIDENCE_FORMAT


def write_evidence(directory: Path, stored: StoredEvidence) -> None:
    write_atomic(directory / EVIDENCE_NAME, zlib.compress(encode_msgpack(stored)))


def read_evidence(title: StoredResult) -> StoredEvidence | None:
    """Return None if the file is missing or damaged, or is for other content."""
    path = title.directory / EVIDENCE_NAME
    try:
        stored = _read_file(path, get_file_state(path.stat()))
    except OSError, ValueError, EOFError, zlib.error:
        return None
    is_usable = stored.format == EVIDENCE_FORMAT and stored.content == title.result.source.content
    return stored if is_usable else None


@lru_cache(maxsize=8)
def _read_file(path: Path, file_state: str) -> StoredEvidence:
    """`file_state` is part of the cache key only."""
    return decode_msgpack(zlib.decompress(path.read_bytes()), StoredEvidence)
