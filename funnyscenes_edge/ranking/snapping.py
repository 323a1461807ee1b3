"""Turns a range that a curator chose into a scene whose ends are cut points."""

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import FrameSpan, Span
from funnyscenes_edge.core.results import Scene
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.ranking.boundary_bonuses import compute_boundary_bonuses
from funnyscenes_edge.ranking.candidates import create_scene
from funnyscenes_edge.ranking.cut_points import CutPoints, find_cut_points
from funnyscenes_edge.ranking.evidence import RankingInputs
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy, check_clip
from funnyscenes_edge.ranking.parameters import PARAMETERS
from funnyscenes_edge.ranking.signals import SIGNALS, compute_scores, normalize_signals

MAX_EXTENSION_SECONDS = 20.0
"""How far an end may move. Unbroken speech has a cut point at least this often."""
_MIN_LINE_OVERLAP_SECONDS = 0.1
_MAX_CHECKED_WINDOWS = 200
_COST_PER_SECOND = 0.005  # in units of the score, against the boundary bonuses


def snap_range(
    inputs: RankingInputs, span: Span, min_length: float, policy: GuardrailPolicy
) -> Scene:
    """Return the scene nearest to `span` that has all of every line in it. A `span` under
    `min_length` is extended to the best window around it, if possible one without violations."""
    bounds = span.pad(MAX_EXTENSION_SECONDS).intersect(inputs.extent)
    spaced = find_cut_points(inputs, bounds)
    frames = np.union1d(spaced.frames, find_cut_points(inputs, span).frames)
    points = CutPoints(frames, inputs.frame_times[frames], np.zeros(len(frames), bool))
    firsts, lasts = np.triu_indices(len(frames), 1)
    starts, ends = points.times[firsts], points.times[lasts]

    if is_extended := span.duration < min_length:
        start_bonus, end_bonus = compute_boundary_bonuses(inputs, points)
        costs = ends - starts + np.abs((starts + ends) / 2 - span.middle)
        costs -= (start_bonus[firsts] + end_bonus[lasts]) / _COST_PER_SECOND
    else:
        # A shot cut attracts an end the most, then a point that leaves a lead-in or a beat.
        is_cut = np.isin(frames, [0, *inputs.video.cuts, len(inputs.frame_times) - 1])
        is_spaced = np.isin(frames, spaced.frames)
        reach = np.maximum(PARAMETERS.snap_distance * is_cut, PARAMETERS.beat * is_spaced)
        costs = np.abs(starts - span.start) + np.abs(ends - span.end) - reach[firsts] - reach[lasts]
    shortfalls = (min_length - (ends - starts)).clip(min=0)
    omissions = _measure_omissions(inputs, span, starts, ends)
    order = np.lexsort([costs, shortfalls, omissions])
    is_tied = (shortfalls == shortfalls[order[0]]) & (omissions == omissions[order[0]])
    clips = [
        points.get_span(firsts[index], lasts[index])
        for index in order[is_tied[order]][:_MAX_CHECKED_WINDOWS]
    ]
    safe_clips = (clip for clip in clips if not check_clip(clip, inputs.evidence, policy)[0])
    return _score_clip(inputs, next(safe_clips, clips[0]) if is_extended else clips[0])


def _measure_omissions(inputs: RankingInputs, span: Span, starts: Floats, ends: Floats) -> Floats:
    """Return the seconds by which each window misses the lines in `span`, or its middle."""
    required = [
        line.pad(-min(_MIN_LINE_OVERLAP_SECONDS, line.duration / 2))
        for line in inputs.lines
        if line.measure_overlap(span) > min(_MIN_LINE_OVERLAP_SECONDS, line.duration / 2)
    ]
    first = min([span.middle, *(line.start for line in required)])
    last = max([span.middle, *(line.end for line in required)])
    return np.asarray((starts - first).clip(min=0) + (last - ends).clip(min=0))


def _score_clip(inputs: RankingInputs, clip: FrameSpan) -> Scene:
    starts, ends, weights = np.array([clip.start]), np.array([clip.end]), Weights()
    signals = {item.name: item.measure(inputs, starts, ends, weights) for item in SIGNALS}
    (score,) = compute_scores(normalize_signals(signals), weights)
    return create_scene(inputs, clip, score, {name: value for name, (value,) in signals.items()})
