"""Collects a title's searchable text, and embeds it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from funnyscenes_edge.analysis.text.passages import embed_sentences, get_encoder_id, split_passages
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.paths import PathMaps
from funnyscenes_edge.delivery.evidence import read_evidence
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.sidecars import SHOT_CAPTIONS_SUFFIX
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.storage.passages import TitlePassages, read_passages, read_released_cues
from funnyscenes_edge.storage.results import StoredResult
from funnyscenes_edge.storage.sources import resolve_source


def read_captions(media: Path) -> list[Line]:
    path = media.with_suffix(SHOT_CAPTIONS_SUFFIX)
    return read_subtitles(path) if path.exists() else []


def create_passages(
    directory: Path, content: str, cues: Sequence[Line], captions: Sequence[Line]
) -> TitlePassages:
    """Return what is stored in `directory`, with its embeddings, if it has the same text."""
    passages, stored = split_passages(cues, captions), read_passages(directory, content)
    return stored if stored and stored.passages == passages else TitlePassages(content, passages)


def embed_passages(title: TitlePassages, models: Models) -> TitlePassages:
    if title.encoder_id == (encoder_id := get_encoder_id(models)):
        return title
    segments = [segment for passage in title.passages for segment in passage.split_segments()]
    embeddings = embed_sentences(segments, models)
    return replace(title, embeddings=embeddings, encoder_id=encoder_id)


def load_passages(
    title: StoredResult, output_directory: Path, path_maps: PathMaps
) -> TitlePassages:
    """Without stored passages, as in a result of release 0.1.0, use any text that is stored."""
    result, content = title.result, title.result.source.content
    if stored := read_passages(title.directory, content):
        return stored
    evidence = read_evidence(title)
    cues = evidence.evidence.cues if evidence else read_released_cues(output_directory, content)
    if not (is_complete := cues is not None):
        lines = {line for scene in (*result.scenes, *result.rejected) for line in scene.lines}
        cues = sorted(lines, key=lambda line: line.start)
    captions = []
    with suppress(MediaError, OSError):
        captions = read_captions(resolve_source(result.source.path, path_maps))
    return TitlePassages(content, split_passages(cues or [], captions), is_complete=is_complete)
