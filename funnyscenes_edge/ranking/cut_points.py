"""Where a clip may start or end: on a cut if one is near, never inside a sentence or a laugh."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from funnyscenes_edge.analysis.text.utterances import attribute_laughs, join_sentences
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import FrameSpan, Line, Span, merge_spans
from funnyscenes_edge.ranking.evidence import RankingInputs
from funnyscenes_edge.ranking.length_points import find_paired_times
from funnyscenes_edge.ranking.parameters import PARAMETERS

_ROUNDING_SECONDS = 0.021  # half a frame at 24 fps


@dataclass(frozen=True)
class CutPoints:
    """In order of time. `frames` holds the index of the frame after each point."""

    frames: Array
    times: Floats
    is_scene_start: Array
    """Also true at the title's start and end."""

    def get_span(self, first: int, last: int) -> FrameSpan:
        start, end = self.times[[first, last]].tolist()
        return FrameSpan(start, end, int(self.frames[first]), int(self.frames[last]) - 1)


def find_cut_points(inputs: RankingInputs, bounds: Span, length: float | None = None) -> CutPoints:
    """Return the points within `bounds`. Each scene start moves to its nearest point. With
    `length`, points that far apart are added."""
    frame_times, extent = inputs.frame_times, inputs.extent
    context = bounds.pad(PARAMETERS.max_unbroken_speech).intersect(extent)
    lines = [line for line in inputs.lines if line.overlaps(context)]
    laughs = [laugh for laugh in inputs.audio.laughs if laugh.overlaps(context)]
    scene_starts = frame_times[inputs.video.scene_starts].tolist()
    cuts = [extent.start, *frame_times[inputs.video.cuts].tolist(), extent.end]
    tied_laughs = _tie_to_lines(laughs, lines)
    if length:  # where an audience fills every pause, only a laugh's tail is left to cut in
        tied_laughs = [
            Span(tied.start, min(tied.end, laugh.start + PARAMETERS.beat))
            for tied, laugh in zip(tied_laughs, laughs, strict=True)
        ]
    blocked = merge_spans([*join_sentences(lines, scene_starts), *tied_laughs])

    times = [context.start, context.end]
    for span in blocked:
        if span.duration > PARAMETERS.max_unbroken_speech:
            times += np.arange(span.start, span.end, PARAMETERS.max_unbroken_speech / 2).tolist()
    ends = Span(context.start, context.start), Span(context.end, context.end)
    gaps = (Span(left.end, right.start) for left, right in pairwise([ends[0], *blocked, ends[1]]))
    pauses = [gap for gap in gaps if gap.duration >= 0]
    for pause in pauses:
        times += _get_pause_cut_times(pause, cuts)
        times += [time for time in (bounds.start, bounds.end) if pause.start <= time <= pause.end]
    if length:
        times += find_paired_times(pauses, times, frame_times, length)

    frames = np.unique(find_nearest(frame_times, times))
    is_scene_start = np.isin(frames, [0, len(frame_times) - 1])
    nearby_starts = [time for time in scene_starts if context.start < time < context.end]
    is_scene_start[find_nearest(frame_times[frames], nearby_starts)] = True
    inside = np.abs(frame_times[frames] - bounds.middle) <= bounds.duration / 2 + _ROUNDING_SECONDS
    return CutPoints(frames[inside], frame_times[frames[inside]], is_scene_start[inside])


def find_nearest(ordered: Floats, values: Sequence[float] | Floats) -> Array:
    """Return the index of the item of `ordered` that is nearest to each of `values`."""
    return np.searchsorted((ordered[:-1] + ordered[1:]) / 2, values)


def _get_pause_cut_times(pause: Span, cuts: list[float]) -> list[float]:
    """Return the cuts in `pause`, and evenly spaced points that are far from those cuts."""
    cuts = cuts[bisect_left(cuts, pause.start) : bisect_right(cuts, pause.end)]
    last = max(pause.middle, pause.end - PARAMETERS.lead_in)
    first = min(last, pause.start + PARAMETERS.beat)
    interval_count = 1 + int(pause.duration / PARAMETERS.silence_spacing)
    spaced = (
        first + (last - first) * index / interval_count for index in range(interval_count + 1)
    )
    distance = PARAMETERS.snap_distance
    return cuts + [
        time
        for time in spaced
        if bisect_left(cuts, time - distance) == bisect_right(cuts, time + distance)
    ]


def _tie_to_lines(laughs: Sequence[Span], lines: Sequence[Line]) -> list[Span]:
    """Extend each laugh back into the line that earned it. It ends where speech covers its tail."""
    starts = [*(line.start for line in lines), np.inf]
    return [
        Span(
            min([laugh.start, *(lines[index].middle for index in indexes[-1:])]),
            min(laugh.end, starts[bisect_right(starts, laugh.middle)]),
        )
        for laugh, indexes in zip(laughs, attribute_laughs(lines, laughs), strict=True)
    ]
