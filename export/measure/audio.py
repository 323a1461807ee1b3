"""Laughter and distress: in clean clips, laid over programmes, and in two real film mixes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.signal import resample_poly
from sklearn.metrics import roc_auc_score

from funnyscenes_edge.analysis.audio.detection import AudioEvents
from funnyscenes_edge.analysis.audio.events import detect_audio_events
from funnyscenes_edge.analysis.audio.steps import find_spans_above
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_export.measure.common import Figures, read_csv
from funnyscenes_export.training.audio_clips import (
    TARGETS_BY_LABEL,
    find_active_steps,
    load_clips,
    normalize_level,
    read_samples,
)


def analyze_samples(samples: Floats, models: Models) -> AudioEvents:
    return detect_audio_events(lambda rate: [resample_poly(samples, rate, SAMPLE_RATE)], models)


def measure_clips(data: Path, models: Models) -> Figures:
    """With a second distress detector in the pack, the figures are that model's alone."""
    if second := models.pack.slots.get("second_distress"):
        pack = replace(models.pack, slots={**models.pack.slots, "distress": second})
        models = Models(pack, models.device)
    rows = [row for row in read_csv(data / "audio" / "manifest.csv") if row["split"] == "test"]
    results = [analyze_samples(read_samples(data / "audio" / row["file"]), models) for row in rows]
    labels = np.array([row["label"] for row in rows])
    for target, pairs in (
        ("laughter", [(result.laughter, result.laughs) for result in results]),
        ("distress", [(result.distress, result.distress_events) for result in results]),
    ):
        expected = np.array([target in TARGETS_BY_LABEL.get(label, ()) for label in labels])
        fired = np.array([bool(events) for _, events in pairs])
        yield f"{target}: clip AUC", roc_auc_score(expected, [curve.max() for curve, _ in pairs])
        yield f"{target}: share found", fired[expected].mean()
        for label in np.unique(labels):
            yield f"{target}: fires on {label}", fired[labels == label].mean()
    is_vocal = [
        bool(re.search("cough|sigh", row["file"])) or "laugh" in row["label"] for row in rows
    ]
    yield "distress: fires on laughs, coughs and sighs", fired[is_vocal].mean()


def measure_mixes(data: Path, models: Models) -> Figures:
    """Lay test clips over soundtracks that no model was trained on."""
    clips, random = load_clips(data / "audio", "test"), np.random.default_rng(0)
    calm = [row for row in read_csv(data / "live" / "labels.csv") if row["distress"] == "0"]
    # The sound head was trained on every other one, in order of name, from the first.
    held_out = sorted(calm, key=lambda row: row["file"])[1::2]
    talks, sitcoms = (
        [read_samples(data / "live" / row["file"]) for row in held_out if row["kind"] == kind]
        for kind in ("talk", "sitcom")
    )

    def overlay_clips(
        backgrounds: list[Floats], target: str, decibels: float
    ) -> Iterator[tuple[AudioEvents, list[Span]]]:
        for clip in (clip for clip in clips if target in TARGETS_BY_LABEL.get(clip.label, ())):
            background = backgrounds[random.integers(len(backgrounds))]
            start, event = (
                random.integers(len(background) - 12 * SAMPLE_RATE),
                clip.samples[: 6 * SAMPLE_RATE],
            )
            mix = normalize_level(background[start:][: 12 * SAMPLE_RATE])
            mix[3 * SAMPLE_RATE :][: len(event)] += normalize_level(event) * 10 ** (decibels / 20)
            spans = find_spans_above(find_active_steps(event), 0.5)
            yield (
                analyze_samples(0.05 * mix, models),
                [Span(3 + span.start, 3 + span.end) for span in spans],
            )

    def is_found(events: Sequence[Span], spans: list[Span]) -> bool:
        return any(event.overlaps(span, 0.5) for event in events for span in spans)

    pairs = [(result.laughs, spans) for result, spans in overlay_clips(talks, "laughter", 0)]
    overlap = sum(a.measure_overlap(b) for laughs, spans in pairs for a in laughs for b in spans)
    duration = sum(span.duration for laughs, spans in pairs for span in [*laughs, *spans])
    yield "laughter at 0 dB under speech: F1 by time", 2 * overlap / duration
    found = (
        is_found(result.laughs, spans) for result, spans in overlay_clips(talks, "laughter", -6)
    )
    yield "laughter at -6 dB: share found", fmean(found)
    mixes = overlay_clips(sitcoms, "distress", 0)
    found = (is_found(result.distress_events, spans) for result, spans in mixes)
    yield "distress at 0 dB in a sitcom: share found", fmean(found)

    results = [analyze_samples(samples, models) for samples in [*talks, *sitcoms]]
    minutes = [len(samples) / SAMPLE_RATE / 60 for samples in [*talks, *sitcoms]]
    laugh_count = sum(len(result.laughs) for result in results[: len(talks)])
    yield "laughs in ten minutes of talks", 10 * laugh_count / sum(minutes[: len(talks)])
    has_audience = (
        any(laugh.audience for laugh in result.laughs) for result in results[len(talks) :]
    )
    yield "sitcom clips with an audience's laugh", fmean(has_audience)
    yield "minutes of live action", sum(minutes)
    alarm_count = sum(len(result.distress_events) for result in results)
    yield "false distress alarms an hour", 60 * alarm_count / sum(minutes)


def measure_films(data: Path, models: Models) -> Figures:
    for name in ("agent_327", "big_buck_bunny"):
        result = analyze_samples(read_samples(data / "films" / name / f"{name}.mp4"), models)
        yield f"{name}: distress events", len(result.distress_events)
        yield f"{name}: laughs", len(result.laughs)
        yield f"{name}: laughs of an audience", sum(laugh.audience for laugh in result.laughs)
