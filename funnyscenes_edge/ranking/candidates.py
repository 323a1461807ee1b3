"""The best funny windows of a range: each between two cut points, and inside one scene."""

from bisect import bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import FrameSpan, Span
from funnyscenes_edge.core.results import Scene, Signals
from funnyscenes_edge.core.settings import NARROW_RANGE_SECONDS, Weights
from funnyscenes_edge.ranking.boundary_bonuses import compute_boundary_bonuses
from funnyscenes_edge.ranking.cut_points import CutPoints, find_cut_points
from funnyscenes_edge.ranking.evidence import RankingInputs, count_before
from funnyscenes_edge.ranking.parameters import PARAMETERS
from funnyscenes_edge.ranking.signals import SIGNALS, compute_scores, normalize_signals

_EPSILON_SECONDS = 1e-6


@dataclass(frozen=True)
class CandidateOptions:
    min_length: float
    max_length: float
    weights: Weights


def find_candidates(
    inputs: RankingInputs, bounds: Span, options: CandidateOptions, required: Span | None = None
) -> Iterator[Scene]:
    """Yield disjoint funny windows within `bounds`, the highest merit first. A window's merit is
    its score plus the bonuses of its ends. With `required`, only windows that contain it count."""
    options, exact_length = _fit_range_to_frames(options, inputs.frame_times)
    points = find_cut_points(inputs, bounds, exact_length)
    firsts, lasts = _enumerate_windows(points, options, inputs.extent.duration)
    starts, ends = points.times[firsts], points.times[lasts]
    signals = {item.name: item.measure(inputs, starts, ends, options.weights) for item in SIGNALS}
    scores = compute_scores(normalize_signals(signals), options.weights)

    start_bonus, end_bonus = compute_boundary_bonuses(inputs, points)
    excess = np.abs(ends - starts - (ends - starts).clip(*PARAMETERS.preferred_lengths))
    merits = scores + start_bonus[firsts] + end_bonus[lasts] - PARAMETERS.length_penalty * excess
    is_eligible = _mark_funny(inputs, starts, ends, signals["text_humor"])
    if required:
        is_eligible &= (starts <= required.start) & (required.end <= ends)

    order = np.argsort(-merits, kind="stable")
    taken: list[int] = []  # the first and last point of each window, in order
    for index in order[is_eligible[order]].tolist():
        first, last = int(firsts[index]), int(lasts[index])
        position = bisect_right(taken, first)
        if position % 2 or (position < len(taken) and taken[position] < last):
            continue
        insort(taken, first)
        insort(taken, last)
        values = {name: values[index] for name, values in signals.items()}
        yield create_scene(inputs, points.get_span(first, last), scores[index], values)


def create_scene(
    inputs: RankingInputs, clip: FrameSpan, score: float, signals: dict[str, float]
) -> Scene:
    return Scene(
        **vars(clip),
        score=float(score),
        signals=Signals({name: float(value) for name, value in signals.items()}),
        laughs=sum(clip.start <= laugh.middle < clip.end for laugh in inputs.audio.laughs),
        lines=[inputs.evidence.lines[line] for line in inputs.evidence.find_lines(clip)],
    )


def _fit_range_to_frames(
    options: CandidateOptions, frame_times: Floats
) -> tuple[CandidateOptions, float | None]:
    """For a narrow range of lengths, also return the whole number of frames nearest its middle, in
    seconds. The range is widened to include it, with a tolerance for rounded timestamps."""
    if options.max_length - options.min_length >= NARROW_RANGE_SECONDS:
        return options, None
    frame_duration = float(frame_times[-1] - frame_times[0]) / (len(frame_times) - 1)
    middle = (options.min_length + options.max_length) / 2
    length, tolerance = round(middle / frame_duration) * frame_duration, 0.49 * frame_duration
    return replace(
        options,
        min_length=min(options.min_length, length - tolerance),
        max_length=max(options.max_length, length + tolerance),
    ), length


def _enumerate_windows(
    points: CutPoints, options: CandidateOptions, title_duration: float
) -> tuple[Array, Array]:
    """Return the first and last point of each window. A title under `min_length` is one window."""
    times, indexes = points.times, np.arange(len(points.times))
    search_length = max(PARAMETERS.max_search_length, PARAMETERS.max_overrun * options.min_length)
    min_length = min(options.min_length, title_duration) - _EPSILON_SECONDS
    max_length = min(options.max_length, search_length) + _EPSILON_SECONDS
    scene_ends = np.append(indexes[points.is_scene_start], len(times) - 1)
    next_scene = scene_ends[np.searchsorted(scene_ends[:-1], indexes, "right")]
    earliest = np.searchsorted(times, times + min_length).clip(min=indexes + 1)
    latest = np.minimum(np.searchsorted(times, times + max_length) - 1, next_scene)
    counts = (latest + 1 - earliest).clip(min=0)
    firsts = np.repeat(indexes, counts)
    return firsts, np.arange(len(firsts)) + np.repeat(earliest - counts.cumsum() + counts, counts)


def _mark_funny(inputs: RankingInputs, starts: Floats, ends: Floats, text_humor: Floats) -> Array:
    """A laugh suffices only in a title with an audience. A character's laugh never does."""
    ratios = 1, PARAMETERS.feature_odds_ratio
    ratio = np.interp(inputs.extent.duration, PARAMETERS.feature_ramp, ratios)
    odds = ratio * inputs.humor.threshold / (1 - inputs.humor.threshold)
    laughs, threshold = inputs.audience_laughs, odds / (1 + odds)
    has_laugh = count_before(laughs, ends) > count_before(laughs, starts)
    supported = 0 if inputs.has_audience else PARAMETERS.supported_threshold_ratio * threshold
    return np.asarray(text_humor >= np.where(has_laugh, supported, threshold))
