"""Preference files: a profile, a word list, and ranges to skip."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.serialization import from_builtins, to_json
from funnyscenes_edge.core.settings import Skip, Weights
from funnyscenes_edge.core.text_files import read_text
from funnyscenes_edge.core.timecode import TIMECODE_PATTERN
from funnyscenes_edge.formats.tables import Row, read_table, report_file_errors

PROFILE_FORMAT = 1


@dataclass(frozen=True)
class _Profile:
    format: int
    weights: dict[str, float]


def write_profile(path: Path, weights: Weights) -> None:
    write_atomic(path, to_json(_Profile(PROFILE_FORMAT, weights._asdict()), indent=2) + b"\n")


def read_profile(path: Path) -> Weights:
    with report_file_errors(path):
        profile = from_builtins(json.loads(read_text(path)), _Profile)
        if profile.format > PROFILE_FORMAT:
            raise ValueError("the profile is from a newer release")
        if set(profile.weights) != set(Weights._fields):
            raise ValueError(f"weights must have exactly these keys: {', '.join(Weights._fields)}")
        *shares, seconds = Weights(**profile.weights)
        if not (min(shares) >= 0 and 0 < sum(shares) < math.inf and 0 < seconds < math.inf):
            raise ValueError("weights must not be negative, and time_constant must be positive")
    return Weights.of(shares, seconds)


def read_words(path: Path) -> tuple[str, ...]:
    """Words or phrases, one a line or with commas between. A # starts a comment."""
    with report_file_errors(path):
        entries = re.split(r"[\n,;\t]", re.sub(r"(?m)(?:^|\s)#.*", "", read_text(path)))
        if not (words := {entry.strip() for entry in entries if any(map(str.isalnum, entry))}):
            raise ValueError("the file lists no words")
    return tuple(sorted(words))


def read_skips(path: Path) -> tuple[Skip, ...]:
    with report_file_errors(path):
        rows = read_table(path, ["start"], ["end"])
        return tuple(
            _parse_skip(row) for row in rows if row.get_text("start") or row.get_text("end")
        )


def _parse_skip(row: Row) -> Skip:
    start, end = (
        row.get_text(column)
        if TIMECODE_PATTERN.fullmatch(row.get_text(column))
        else row.parse_seconds(column)
        for column in ("start", "end")
    )
    try:
        return Skip(start, end, row.get_text("file") or row.get_text("title") or "*")
    except ValueError as error:
        raise row.create_error(str(error)) from error
