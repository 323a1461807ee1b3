"""Laughter and distress events from subtitle labels: "(audience laughing)", "[смех]", SHE SOBS."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from funnyscenes_edge.analysis.audio.detection import AudioEvents, Event, Laugh
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, to_steps
from funnyscenes_edge.analysis.text.label_parser import ParsedLabel, parse_label
from funnyscenes_edge.analysis.text.label_vocabulary import Tag, get_tags
from funnyscenes_edge.analysis.text.utterances import (
    SOUND_LABEL,
    bracket_uppercase_labels,
    extract_speech,
    parse_uppercase_label,
    split_words,
)
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Line, Span, merge_spans

_LAUGH_SCORE = 0.8
_MIN_LAUGH_SECONDS, _MAX_LAUGH_SECONDS, _INLINE_LAUGH_SECONDS = 0.5, 4.0, 1.5
_LAUGH_MATCH_MARGIN_SECONDS = 1.0


def find_labelled_laughs(cues: Sequence[Line]) -> list[Laugh]:
    """Return the labelled laughs in time order, with overlapping ones merged."""
    spans, audience_spans = [], []
    for cue, match, label in _parse_labels(cues):
        if label.has_laugh:
            spans.append(_locate_laugh(cue, match))
            if label.has_audience_laugh:
                audience_spans.append(spans[-1])
    return [
        Laugh(
            span.start, span.end, _LAUGH_SCORE, "laughter", any(map(span.contains, audience_spans))
        )
        for span in merge_spans(spans)
    ]


def find_labelled_distress(cues: Sequence[Line]) -> list[Event]:
    """Return one event for each cue and distress kind, with the score of its strongest label."""
    scores: dict[tuple[Line, str], float] = {}
    for cue, _, label in _parse_labels(cues):
        for kind, score in label.distress_scores.items():
            scores[cue, kind] = max(score, scores.get((cue, kind), 0))
    return [Event(cue.start, cue.end, score, kind) for (cue, kind), score in scores.items()]


def add_sound_labels(sound: AudioEvents, cues: Sequence[Line]) -> AudioEvents:
    """Add the events labelled in `cues` to `sound`, except laughs that it already holds."""
    undetected_laughs = [
        laugh
        for laugh in find_labelled_laughs(cues)
        if not any(laugh.overlaps(other, _LAUGH_MATCH_MARGIN_SECONDS) for other in sound.laughs)
    ]
    laughter, laughs = _add_events(sound.laughter, sound.laughs, undetected_laughs)
    distress, distress_events = _add_events(
        sound.distress, sound.distress_events, find_labelled_distress(cues)
    )
    return replace(
        sound, laughter=laughter, laughs=laughs, distress=distress, distress_events=distress_events
    )


def _add_events[T: Event](
    curve: Floats, detected: list[T], labelled: list[T]
) -> tuple[Floats, list[T]]:
    """Return `curve` raised to the score of each `labelled` event, and all events in time order."""
    if len(curve):
        labelled = [event for event in labelled if event.start < len(curve) / STEPS_PER_SECOND]
    else:  # a title without audio
        curve = np.zeros(max((to_steps(event).stop for event in labelled), default=0))
    curve = curve.copy()
    for event in labelled:
        curve[to_steps(event)] = curve[to_steps(event)].clip(min=event.score)
    return curve, sorted([*detected, *labelled], key=lambda event: event.start)


def _parse_labels(cues: Sequence[Line]) -> Iterator[tuple[Line, re.Match[str], ParsedLabel]]:
    for cue in map(_bracket_unambiguous_label, bracket_uppercase_labels(cues)):
        for match in SOUND_LABEL.finditer(cue.text):
            yield cue, match, parse_label(match[0][1:-1])


def _bracket_unambiguous_label(cue: Line) -> Line:
    """Bracket a cue that is a label even among uppercase dialogue: SHE SOBS, not STOP CRYING."""
    if not (cue.text.isupper() and (label := parse_uppercase_label(cue.text))):
        return cue
    first, *others = map(get_tags, split_words(label))
    has_name_and_verb = len(others) == 1 and label.endswith("S")  # JOYCE SOBS
    is_label = all(others) and Tag.ENDING not in first and (first or has_name_and_verb)
    return replace(cue, text=f"[{label}]") if is_label else cue


def _locate_laugh(cue: Line, match: re.Match[str]) -> Span:
    """Return the span of the label at `match`: the cue, or its position within the cue's speech."""
    before = extract_speech(cue.text[: match.start()])
    after = extract_speech(cue.text[match.end() :])
    if not (before or after):
        duration = min(max(cue.duration, _MIN_LAUGH_SECONDS), _MAX_LAUGH_SECONDS)
        return Span(cue.start, cue.start + duration)
    duration = min(_INLINE_LAUGH_SECONDS, cue.duration / 2)
    start = cue.start + (cue.duration - duration) * len(before) / len(before + after)
    return Span(start, start + duration)
