"""Reads the humor model's training data: rated passages and laughter labels."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from funnyscenes_edge.analysis.text.utterances import extract_speech
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_export.architectures.line_classifier import PASSAGE_TARGETS, TARGETS
from funnyscenes_export.errors import DataError

Supervision = Literal["ratings", "laughs", "genre"]

_FLAG_LETTERS = "cdsvb"  # in the order of FLAG_KINDS
_FUNNY_PRIOR_BY_GENRE = {True: 0.8, False: 0.02}


@dataclass(frozen=True)
class Passage:
    """Consecutive lines, up to a whole title. A target that is not labelled is NaN."""

    title: str
    split: str
    language: str
    supervision: Supervision
    texts: list[str]
    line_targets: Floats
    """[lines, TARGETS]."""
    targets: Floats
    """[PASSAGE_TARGETS]."""


def load_passages(path: Path) -> list[Passage]:
    """Read gzipped JSON Lines in any of the formats that docs/training.md lists."""
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            rows = [json.loads(line) for line in file if line.strip()]
        passages = _parse_screenplays(rows) if "scenes" in rows[0] else map(parse_passage, rows)
        return [passage for passage in passages if passage.texts]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise DataError(f"{path} is not labelled dialogue: {error!r}") from error


def parse_passage(row: dict[str, Any]) -> Passage:
    title, split, language = row.get("title") or row["id"], row["split"], row.get("lang", "en")
    if "rating" in row:
        punchlines = [index in row["punchlines"] for index in range(len(row["lines"]))]
        ratings = [row["rating"] >= level for level in (2, 1, 3)]
        targets = np.array([*ratings, *(letter in row["flags"] for letter in _FLAG_LETTERS)], float)
        return Passage(
            title, split, language, "ratings", row["lines"], _make_line_targets(punchlines), targets
        )
    lines = row.get("lines") or [{"text": row["text"], "laugh": row["funny"]}]
    spoken = [(text, line["laugh"]) for line in lines if (text := extract_speech(line["text"]))]
    texts, laughs = [text for text, _ in spoken], _make_line_targets([laugh for _, laugh in spoken])
    return Passage(title, split, language, "laughs", texts, laughs, _make_targets())


def _parse_screenplays(films: list[dict[str, Any]]) -> Iterator[Passage]:
    """Every third comedy and every third other film, in order of name, is held out."""
    for is_comedy, prior in _FUNNY_PRIOR_BY_GENRE.items():
        in_genre = sorted(
            (row for row in films if row["comedy"] == is_comedy), key=lambda row: row["id"]
        )
        for index, film in enumerate(in_genre):
            split = "train" if index % 3 else "test"
            for scene in film["scenes"]:
                unlabelled = _make_line_targets([None] * len(scene))
                yield Passage(
                    film["id"], split, "en", "genre", scene, unlabelled, _make_targets(prior)
                )


def _make_line_targets(punchlines: list[Any]) -> Floats:
    line_targets = np.full((len(punchlines), len(TARGETS)), np.nan, np.float32)
    line_targets[:, 0] = np.array(punchlines, float)
    return line_targets


def _make_targets(funny: float = np.nan) -> Floats:
    return np.array([funny, *[np.nan] * (len(PASSAGE_TARGETS) - 1)])
