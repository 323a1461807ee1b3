"""Recuts a scene to a required duration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from funnyscenes_edge.core.intervals import FrameSpan, Span, merge_spans
from funnyscenes_edge.core.results import ScoredLine
from funnyscenes_edge.delivery.clip_analysis import ClipAnalysis
from funnyscenes_edge.ranking.exact_windows import WindowFitter
from funnyscenes_edge.ranking.parameters import PARAMETERS
from funnyscenes_edge.storage.decisions import ReviewedScene

_MAX_WINDOW_COUNT = 20  # tried against the guardrail, for each search range


@dataclass(frozen=True)
class FittedCut:
    cut: FrameSpan
    lines: list[ScoredLine]
    """The sentences that are heard in `cut`, which may be parts of subtitle cues."""


def find_fitted_cuts(
    reviewed: ReviewedScene, analysis: ClipAnalysis, min_seconds: float, max_seconds: float
) -> Iterator[FittedCut]:
    """Yield cuts in order of preference. Those within the scene's own cut come first, since they
    need no video analysis. The others extend it, but not past a scene boundary or into a range
    that the scan did not rank."""
    evidence, cut, rate = analysis.evidence, reviewed.cut, reviewed.source.frame_rate
    frame_counts = range(round(min_seconds * rate), round(max_seconds * rate) + 1)
    reach = cut.pad(max(0.0, min_seconds - cut.duration) + PARAMETERS.search_margin)
    allowed = merge_spans([*evidence.rankable, cut], gap=1e-3)
    reach = reach.intersect(max(allowed, key=cut.measure_overlap))
    if reach.duration < (frame_counts.start - 1) / rate:
        return
    context = reach.pad(PARAMETERS.snap_distance)
    utterances = _align_lines([line for line in evidence.lines if line.overlaps(context)], analysis)
    audio = analysis.detect_audio_events(reach)
    fitter = WindowFitter(
        evidence.frame_times, float(1 / rate), evidence.cuts, utterances, audio, cut
    )

    def fit_cuts(fitter: WindowFitter, bounds: Span) -> Iterator[FittedCut]:
        for window in islice(fitter.find_windows(bounds, frame_counts), _MAX_WINDOW_COUNT):
            yield FittedCut(window, [item for item in utterances if item.overlaps(window)])

    yield from fit_cuts(fitter, cut)
    video = analysis.find_video_structure(reach.pad(PARAMETERS.video_margin))
    # A cut point may lie this far from the scene boundary that it stands for.
    inner = cut.pad(-PARAMETERS.snap_distance)
    boundaries = evidence.frame_times[video.scene_starts].tolist()
    bounds = Span(
        max([reach.start, *(min(time, cut.start) for time in boundaries if time <= inner.start)]),
        min([reach.end, *(max(time, cut.end) for time in boundaries if time >= inner.end)]),
    )
    yield from fit_cuts(replace(fitter, cuts=video.cuts), bounds)


def _align_lines(lines: Sequence[ScoredLine], analysis: ClipAnalysis) -> list[ScoredLine]:
    """Split `lines` into timed utterances. A line's last utterance is its payoff."""
    utterances, scored = iter(analysis.align_words(lines)), []
    for line in lines:
        remaining_words = len(line.text.split())
        while remaining_words > 0:
            item = next(utterances)
            remaining_words -= len(item.text.split())
            score, laugh = (0.0, False) if remaining_words else (line.score, line.laugh)
            scored.append(ScoredLine(item.start, item.end, item.text, score, laugh))
    return sorted(scored, key=lambda item: item.middle)
