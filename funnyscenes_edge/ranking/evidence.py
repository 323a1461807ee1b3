"""What ranking knows of a title, and the part of it that is stored with the result."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from funnyscenes_edge.analysis.audio.detection import AudioEvents, Event, Laugh, find_distress
from funnyscenes_edge.analysis.text.humor import HumorScores
from funnyscenes_edge.analysis.text.utterances import mark_lines_with_laughs
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.results import ScoredLine
from funnyscenes_edge.ranking.parameters import PARAMETERS


@dataclass(frozen=True)
class VideoStructure:
    """The cuts and scene starts in the range that was analyzed, as frame indexes in order."""

    cuts: list[int] = field(default_factory=list)
    scene_starts: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class TitleEvidence:
    """Enough to trim, caption and check a clip without a model."""

    frame_times: Floats
    """Each frame's start, then the last frame's end."""
    cuts: list[int]
    cues: list[Line]
    """As written, with sound labels and lyrics."""
    lines: list[ScoredLine]
    """Speech alone, in order of their middles."""
    humor: HumorScores
    distress: list[Event]
    """Including weak evidence, whose score is below `EVENT_THRESHOLD`."""
    analyzed: list[Span]
    """Where the audio models have run; the whole title if it has no audio."""
    unreadable: list[Span]
    rankable: list[Span] = field(default_factory=list)
    """The programme, less its ending and the skipped ranges. An export extends no cut beyond it."""
    is_verbatim: bool = True
    """False if `lines` are not the words that are heard, as in a translation."""

    def find_lines(self, span: Span) -> range:
        """Return the indexes of the lines whose middle is in `span`."""
        times = span.start, span.end
        return range(
            *(bisect_left(self.lines, time, key=lambda line: line.middle) for time in times)
        )


@dataclass(frozen=True)
class RankingInputs:
    frame_times: Floats
    cues: list[Line]
    lines: Sequence[Line]
    """In order of their middles."""
    humor: HumorScores
    audio: AudioEvents
    video: VideoStructure = field(default_factory=VideoStructure)
    unreadable: Sequence[Span] = ()
    has_audience: bool = False

    @property
    def extent(self) -> Span:
        return Span(float(self.frame_times[0]), float(self.frame_times[-1]))

    @cached_property
    def evidence(self) -> TitleEvidence:
        has_laugh = mark_lines_with_laughs(self.lines, self.audio.laughs)
        lines = [
            ScoredLine(line.start, line.end, line.text, float(score), laugh)
            for line, score, laugh in zip(self.lines, self.humor.punchline, has_laugh, strict=True)
        ]
        weak = find_distress(self.audio.distress, PARAMETERS.weak_distress_level)
        events = self.audio.distress_events
        return TitleEvidence(
            self.frame_times,
            self.video.cuts,
            self.cues,
            lines,
            self.humor,
            [*events, *(event for event in weak if not any(map(event.overlaps, events)))],
            self.audio.analyzed,
            list(self.unreadable),
        )

    @property
    def laughter_weight(self) -> float:
        return 1.0 if self.has_audience else PARAMETERS.character_laugh_weight

    @property
    def audience_laughs(self) -> list[Laugh]:
        return [laugh for laugh in self.audio.laughs if laugh.audience or self.has_audience]


def count_before(spans: Sequence[Span], times: Floats) -> Array:
    """Return how many of `spans`, in order, have their middle before each of `times`."""
    return np.searchsorted([span.middle for span in spans], times)
