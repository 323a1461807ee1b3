"""Cleaning subtitle cues, whichever format they were parsed from."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace

import pysubs2

from funnyscenes_edge.core.intervals import Line

_LINE_BREAK_TAG = re.compile(r"<br\s*/?>|\[br\]", re.IGNORECASE)
_MARKUP = re.compile(r"<rt>.*?</rt>|</?(?:[A-Za-z]|\d+:)[^<>]*>|\{\\[^{}]*\}")
_MAX_CONTINUATION_GAP_SECONDS = 0.15
_MAX_TRANSITION_SECONDS = 0.25
"""A cue this short is a step in an animation, since nobody can read it."""
_MAX_REPEATED_WORDS = 3
"""Up to this length, a cue that equals the previous one is taken to be spoken twice."""


def strip_markup(text: str) -> str:
    return html.unescape(_MARKUP.sub("", _LINE_BREAK_TAG.sub("\n", text)))


def convert_events(events: Iterable[pysubs2.SSAEvent]) -> list[Line]:
    """Return the text of SubStation events, without comments, drawings and tags."""
    return [
        Line(event.start / 1000, event.end / 1000, strip_markup(event.plaintext))
        for event in events
        if event.is_text
    ]


def normalize_cues(cues: Iterable[Line]) -> list[Line]:
    """Sort `cues`, normalize their whitespace, and keep scrolling or growing text only once."""
    unique = {
        Line(cue.start, max(cue.start, cue.end), text): None
        for cue in cues
        if (text := _normalize_whitespace(cue.text))
    }
    return _remove_redisplayed_text(sorted(unique, key=lambda cue: cue.start))


def _normalize_whitespace(text: str) -> str:
    rows = text.replace("\0", " ").splitlines()
    return "\n".join(" ".join(words) for row in rows if (words := row.split()))


def _remove_redisplayed_text(cues: list[Line]) -> list[Line]:
    overlaps = [index and _measure_overlap(cues[index - 1], cue) for index, cue in enumerate(cues)]
    is_extension = [0 < size < len(cue.text) for size, cue in zip(overlaps, cues, strict=True)]
    output: list[Line] = []
    for index, (cue, size) in enumerate(zip(cues, overlaps, strict=True)):
        is_scrolling = any(is_extension[max(0, index - 1) : index + 2])
        if not size or not (is_scrolling or _is_duplicate(cues[index - 1], cue)):
            output.append(cue)
            continue
        row_suffix, _, new_rows = cue.text[size:].partition("\n")
        if row_suffix or not new_rows:
            last = output[-1]
            output[-1] = Line(last.start, max(last.end, cue.end), last.text + row_suffix)
        if new_rows:
            output.append(replace(cue, text=new_rows))
    return output


def _measure_overlap(previous: Line, cue: Line) -> int:
    """Return how many leading characters of `cue` repeat the last rows of `previous`."""
    if cue.start - previous.end > _MAX_CONTINUATION_GAP_SECONDS:
        return 0
    rows = previous.text.split("\n")
    for first_row in range(len(rows)):
        if cue.text.startswith(tail := "\n".join(rows[first_row:])):
            splits_word = bool(cue.text[len(tail) : len(tail) + 1].strip())
            if not splits_word or previous.duration <= _MAX_TRANSITION_SECONDS:
                return len(tail)
    return 0


def _is_duplicate(previous: Line, cue: Line) -> bool:
    """Whether `cue`, which adds no text to `previous`, redisplays it and is not a repetition."""
    return (
        min(previous.duration, cue.duration) <= _MAX_TRANSITION_SECONDS
        or cue.middle < previous.end
        or len(cue.text.split()) > _MAX_REPEATED_WORDS
    )
