"""The time grid of all audio curves: one value for each 0.2 s step, from time 0."""

from funnyscenes_edge.core.arrays import Floats, find_runs
from funnyscenes_edge.core.intervals import Span, merge_spans

STEPS_PER_SECOND = 5
_MAX_GAP_SECONDS = 0.5


def to_steps(span: Span) -> slice:
    """Return the steps that `span` covers, at least one."""
    first, end = (max(0, round(time * STEPS_PER_SECOND)) for time in (span.start, span.end))
    return slice(first, max(end, first + 1))


def find_spans_above(curve: Floats, threshold: float) -> list[Span]:
    """Return the spans where `curve` exceeds `threshold`, merged across gaps under 0.5 s."""
    spans = (
        Span(first / STEPS_PER_SECOND, end / STEPS_PER_SECOND)
        for first, end in find_runs(curve > threshold)
    )
    return merge_spans(spans, _MAX_GAP_SECONDS)
