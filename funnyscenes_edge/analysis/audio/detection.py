"""Laughter and distress events, from the audio models' raw curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from funnyscenes_edge.analysis.audio.steps import find_spans_above, to_steps
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Models

DISTRESS_KINDS = ("crying", "screaming", "moaning")
EVENT_THRESHOLD = 0.5
VOICE_THRESHOLD = 0.3
OUTPUTS_BY_SLOT = {
    "laughter": ("laughter", "audience"),
    "distress": ("distress", "distress_kind"),
    "second_distress": ("distress", "distress_kind"),
    "voice": ("speech",),
}
"""The graph outputs that are kept as curves, named "SLOT.OUTPUT". A graph may lack some."""
AUDIO_SLOTS = (*OUTPUTS_BY_SLOT, "laughter_peak")

_SMOOTHING_STEPS = {"laughter": 5, "distress": 3}
_MIN_LAUGH_SECONDS = 0.5
_SUSTAINED_STEPS = 5


@dataclass(frozen=True)
class Event(Span):
    score: float
    kind: str


@dataclass(frozen=True)
class Laugh(Event):
    audience: bool = True
    """False for one person's laugh."""


@dataclass(frozen=True)
class AudioEvents:
    """Each curve has one value a step, from time 0, and is 0 where no model has run."""

    laughter: Floats
    distress: Floats
    speech: Floats
    level_db: Floats
    laughs: list[Laugh]
    distress_events: list[Event]
    analyzed: list[Span] = field(default_factory=lambda: [Span(0, math.inf)])

    @classmethod
    def silent(cls) -> AudioEvents:
        empty = np.zeros(0, np.float32)
        return cls(empty, empty, empty, empty, [], [])


def detect_events(curves: Mapping[str, Array], models: Models) -> AudioEvents:
    """Smooth and threshold `curves`, which also holds "level_db"."""

    def rescale_curve(slot: str, name: str) -> Floats:
        threshold = models.get_chain(slot)[-1].options["thresholds"][name]
        return _recenter(_smooth(curves[f"{slot}.{name}"], _SMOOTHING_STEPS[name]), threshold)

    laughter = rescale_curve("laughter", "laughter")
    detector_scores = {
        slot: rescale_curve(slot, "distress")
        for slot in OUTPUTS_BY_SLOT
        if f"{slot}.distress" in curves
    }
    distress = np.stack(list(detector_scores.values())).max(axis=0)
    kinds = sum(
        curves[f"{slot}.distress_kind"] * scores[:, None]
        for slot, scores in detector_scores.items()
    )

    def is_audience(steps: slice) -> bool:
        """A model without an `audience` output takes every laugh for an audience's."""
        audience = curves.get("laughter.audience")
        return audience is None or bool(audience[steps].max() > EVENT_THRESHOLD)

    laughs = [
        Laugh(span.start, span.end, float(laughter[steps].max()), "laughter", is_audience(steps))
        for span in find_spans_above(laughter, EVENT_THRESHOLD)
        if span.duration >= _MIN_LAUGH_SECONDS and (steps := to_steps(span))
    ]
    distress_events = [
        replace(event, kind=DISTRESS_KINDS[np.asarray(kinds)[to_steps(event)].sum(axis=0).argmax()])
        for event in find_distress(distress, EVENT_THRESHOLD)
        if event.score >= EVENT_THRESHOLD
    ]
    speech, level_db = curves["voice.speech"], curves["level_db"]
    return AudioEvents(laughter, distress, speech, level_db, laughs, distress_events)


def find_distress(curve: Floats, level: float) -> list[Event]:
    """Return each span above `level`. Its score is the highest mean over a second, so a brief peak
    scores low however high it is."""
    sustained = np.convolve(np.append(curve, 0), np.ones(_SUSTAINED_STEPS) / _SUSTAINED_STEPS)
    sustained = sustained[_SUSTAINED_STEPS // 2 :]
    return [
        Event(span.start, span.end, float(sustained[to_steps(span)].max()), "possible distress")
        for span in find_spans_above(curve, level)
    ]


def _smooth(curve: Floats, step_count: int) -> Floats:
    weights = np.hanning(step_count + 2)[1:-1]
    padded = np.pad(curve, step_count // 2, mode="edge")
    return np.convolve(padded, weights / weights.sum(), mode="valid")


def _recenter(curve: Floats, threshold: float) -> Floats:
    """Scale the odds so that `threshold` maps to 0.5, which makes models comparable."""
    odds = curve * (1 - threshold)
    return np.asarray(odds / (odds + (1 - curve) * threshold))
