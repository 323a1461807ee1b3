"""Half-open time intervals, in seconds of playback time."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def overlaps(self, other: Span, margin: float = 0.0) -> bool:
        return self.start - margin < other.end and other.start < self.end + margin

    def contains(self, other: Span) -> bool:
        return self.start <= other.start and other.end <= self.end

    def measure_overlap(self, other: Span) -> float:
        return max(0.0, self.intersect(other).duration)

    def pad(self, seconds: float) -> Span:
        return Span(self.start - seconds, self.end + seconds)

    def intersect(self, bounds: Span) -> Span:
        return Span(max(self.start, bounds.start), min(self.end, bounds.end))


@dataclass(frozen=True)
class FrameSpan(Span):
    """A frame-aligned span. Frame indices start at 0, and `last_frame` is inclusive."""

    first_frame: int
    last_frame: int


@dataclass(frozen=True)
class Line(Span):
    """A subtitle cue or an utterance."""

    text: str


def merge_spans(spans: Iterable[Span], gap: float = 0.0) -> list[Span]:
    """Merge spans that overlap or are less than `gap` apart."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end + gap:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(Span(span.start, span.end))
    return merged


def subtract_spans(spans: Iterable[Span], excluded: Iterable[Span]) -> list[Span]:
    remaining = list(spans)
    for excluded_span in excluded:
        pieces = (
            (
                Span(span.start, min(span.end, excluded_span.start)),
                Span(max(span.start, excluded_span.end), span.end),
            )
            for span in remaining
        )
        remaining = [piece for pair in pieces for piece in pair if piece.duration > 0]
    return remaining
