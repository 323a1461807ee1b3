"""Passages, the units that search ranks, and their sentence embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.analysis.text.humor import embed_texts
from funnyscenes_edge.analysis.text.search_terms import split_search_words
from funnyscenes_edge.analysis.text.utterances import ends_sentence
from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.inference.models import Models

SENTENCE_SLOT = "sentence"
_TARGET_WORD_COUNT, _MAX_WORD_COUNT = 22, 36
_MIN_SEGMENT_WORD_COUNT = 6
_MAX_PAUSE_SECONDS = 6.0


@dataclass(frozen=True)
class Passage:
    lines: list[Line]
    is_caption: bool = False
    """Whether it describes a shot, and is not dialogue."""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    def split_segments(self) -> list[str]:
        """Return the texts that are embedded: each line, joined to its neighbor if it is short.
        One embedding of the whole passage would lose a topic that only one line has."""
        segments: list[str] = []
        for line in self.lines:
            if segments and len(split_search_words(segments[-1])) < _MIN_SEGMENT_WORD_COUNT:
                segments[-1] += f" {line.text}"
            else:
                segments.append(line.text)
        if len(split_search_words(segments[-1])) < _MIN_SEGMENT_WORD_COUNT:
            segments[-2:] = [" ".join(segments[-2:])]
        return segments


def split_passages(cues: Iterable[Line], captions: Iterable[Line] = ()) -> list[Passage]:
    """Group `cues` into passages that end with a sentence or a pause. Each caption is a passage."""
    groups: list[list[Line]] = []
    word_count = 0
    for line in _unwrap_lines(cues):
        if not groups or _starts_passage(line, groups[-1][-1], word_count):
            groups.append([])
            word_count = 0
        groups[-1].append(line)
        word_count += len(split_search_words(line.text))
    return [*map(Passage, groups), *(Passage([line], True) for line in _unwrap_lines(captions))]


def get_encoder_id(models: Models) -> str:
    """Equal for all precisions and devices, whose embeddings can be compared with each other."""
    return models.pack.graphs[models.get_graph(SENTENCE_SLOT).name].source


def embed_sentences(texts: Sequence[str], models: Models) -> Array:
    """Return one int8 row for each text. Only its direction is meaningful."""
    if not texts:
        return np.zeros((0, 0), np.int8)
    embeddings = embed_texts(texts, models.get_graph(SENTENCE_SLOT))
    return np.asarray(
        np.rint(127 * embeddings / np.abs(embeddings).max(axis=1, keepdims=True)), np.int8
    )


def _unwrap_lines(cues: Iterable[Line]) -> list[Line]:
    return [
        Line(cue.start, cue.end, " ".join(cue.text.split()))
        for cue in cues
        if any(map(str.isalnum, cue.text))
    ]


def _starts_passage(line: Line, previous: Line, word_count: int) -> bool:
    return (
        line.start - previous.end > _MAX_PAUSE_SECONDS
        or word_count >= _MAX_WORD_COUNT
        or (word_count >= _TARGET_WORD_COUNT and ends_sentence(previous.text, line.text))
    )
