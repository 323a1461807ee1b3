"""Windows of a given frame count that keep a scene's joke, and that start and end in pauses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from funnyscenes_edge.analysis.audio.detection import VOICE_THRESHOLD, AudioEvents
from funnyscenes_edge.analysis.audio.steps import find_spans_above
from funnyscenes_edge.analysis.text.utterances import ends_sentence, join_sentences
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import FrameSpan, Span, merge_spans, subtract_spans
from funnyscenes_edge.core.results import ScoredLine
from funnyscenes_edge.ranking.cut_points import find_nearest
from funnyscenes_edge.ranking.parameters import PARAMETERS

# In seconds. An end keeps further from a word that is heard than from one that is left out.
_INNER_MARGIN, _OUTER_MARGIN = 0.1, 0.04
_MIN_PHRASE_PAUSE = 0.35  # separates phrases in text without punctuation
_VOICE_TOLERANCE = 0.6  # by which the smoothed speech curve overruns the words
_MIN_PAYOFF_RATIO = 0.6  # of the strongest line's strength

# Costs, relative to a payoff's strength of 0 to 2.
_CUT_LAUGH_COST, _NO_BEAT_COST, _FLASH_COST, _OPEN_QUESTION_COST = 0.4, 0.5, 0.4, 0.3
_OFF_CUT_COST = 0.1
_SILENCE_COST, _EXTENSION_COST = 0.15, 0.03  # per second
_INNER_PAYOFF_WEIGHT = 0.15


@dataclass(frozen=True)
class WindowFitter:
    frame_times: Floats
    frame_duration: float
    """At the nominal frame rate."""
    cuts: Sequence[int]
    utterances: Sequence[ScoredLine]
    """Without leading or trailing silence, in order."""
    audio: AudioEvents
    scene: Span

    def find_windows(self, bounds: Span, frame_counts: range) -> Iterator[FrameSpan]:
        """Yield the best window within `bounds` for each pair of pauses and each second in
        which it can start, in order of merit."""
        first, last = find_nearest(self.frame_times, [bounds.start, bounds.end]).tolist()
        firsts, counts = (
            grid.ravel() for grid in np.meshgrid(np.arange(first, last), np.array(frame_counts))
        )
        starts = self.frame_times[firsts]
        ends = starts + counts * self.frame_duration
        merits = self._score_jokes(starts, ends)
        merits -= self._compute_start_costs(starts) + self._compute_end_costs(ends)
        merits[ends > self.frame_times[last] + self.frame_duration / 4] = -np.inf
        order = np.argsort(-merits, kind="stable")[: np.count_nonzero(np.isfinite(merits))]
        pauses = np.searchsorted([span.middle for span in self._speech], [starts, ends])
        keys = np.vstack([pauses, starts.astype(int)])
        _, unique = np.unique(keys[:, order], axis=1, return_index=True)
        for index in order[np.sort(unique)]:
            start, end = float(starts[index]), float(ends[index])
            last_frame = np.searchsorted(self.frame_times, end - self.frame_duration / 4) - 1
            yield FrameSpan(start, end, int(firsts[index]), int(last_frame))

    @cached_property
    def _sentences(self) -> list[Span]:
        texts = [*(item.text for item in self.utterances), ""]
        if any(ends_sentence(*pair) for pair in pairwise(texts)):
            return merge_spans(join_sentences(self.utterances))
        return merge_spans(self.utterances, _MIN_PHRASE_PAUSE)

    @cached_property
    def _speech(self) -> list[Span]:
        """The sentences, and any speech that the subtitles leave out."""
        known = [span.pad(_VOICE_TOLERANCE) for span in [*self._sentences, *self.audio.laughs]]
        unknown = subtract_spans(find_spans_above(self.audio.speech, VOICE_THRESHOLD), known)
        return merge_spans([*self._sentences, *unknown])

    def _score_jokes(self, starts: Floats, ends: Floats) -> Floats:
        """Return the strength of each window's best payoff, or -inf unless it has one of the
        scene's strongest, together with the sentence before it."""
        lines = [
            item for item in self.utterances if self.scene.start <= item.middle < self.scene.end
        ]
        if not lines:  # a scene without dialogue keeps its middle
            return np.where((starts <= self.scene.middle) & (self.scene.middle < ends), 0, -np.inf)
        strengths = [line.score + line.laugh for line in lines]
        best, total = np.full(len(starts), -np.inf), np.zeros(len(starts))
        for line, strength in zip(lines, strengths, strict=True):
            total += strength * ((starts <= line.middle) & (line.middle < ends))
            if strength >= _MIN_PAYOFF_RATIO * max(strengths):
                earlier = [
                    span.middle
                    for span in self._sentences
                    if self.scene.start <= span.middle and span.end <= line.start
                ]
                has_joke = (starts <= max(earlier, default=line.middle)) & (line.middle < ends)
                best = np.maximum(best, np.where(has_joke, strength, -np.inf))
        return np.asarray(best + _INNER_PAYOFF_WEIGHT * total)

    def _compute_start_costs(self, times: Floats) -> Floats:
        before, after = _measure_gaps(self._speech, times)
        costs = (
            self._compute_silence_costs(after)
            + _NO_BEAT_COST * (PARAMETERS.lead_in - after).clip(0)
            + _CUT_LAUGH_COST / 2 * (_measure_gaps(self.audio.laughs, times)[0] < 0)
            + _EXTENSION_COST * (self.scene.start - times).clip(0)
            + self._compute_shot_costs(times, is_start=True)
        )
        is_title_start = times == self.frame_times[0]
        is_pause = (before >= _OUTER_MARGIN) & (after >= _INNER_MARGIN)
        return np.where(is_pause | is_title_start, costs, np.inf)

    def _compute_end_costs(self, times: Floats) -> Floats:
        before, after = _measure_gaps(self._speech, times)
        silence = _measure_gaps(merge_spans([*self._speech, *self.audio.laughs]), times)[0]
        previous = np.searchsorted([item.middle for item in self.utterances], times)
        endings = [
            item.score + item.laugh - _OPEN_QUESTION_COST * item.text.endswith("?")
            for item in self.utterances
        ]
        costs = (
            self._compute_silence_costs(silence)
            + _NO_BEAT_COST * (PARAMETERS.beat - before).clip(0)
            + _CUT_LAUGH_COST * (_measure_gaps(self.audio.laughs, times)[0] < 0)
            + _EXTENSION_COST * (times - self.scene.end).clip(0)
            + self._compute_shot_costs(times, is_start=False)
            - np.array([0, *endings])[previous]
        )
        is_title_end = times > self.frame_times[-1] - self.frame_duration / 4
        is_pause = (before >= _INNER_MARGIN) & (after >= _OUTER_MARGIN)
        return np.where(is_pause | is_title_end, costs, np.inf)

    def _compute_silence_costs(self, seconds: Floats) -> Floats:
        excess = (seconds - PARAMETERS.snap_distance).clip(0, self.scene.duration)
        return np.asarray(_SILENCE_COST * excess)

    def _compute_shot_costs(self, times: Floats, is_start: bool) -> Floats:
        """An end on a cut is free, and one that keeps only a few frames of a shot costs most."""
        cuts = self.frame_times[[0, *self.cuts, -1]]
        offsets = (cuts[find_nearest(cuts, times)] - times) * (1 if is_start else -1)
        is_flash = (offsets > 0) & (offsets < PARAMETERS.flash_duration)
        is_cut = np.abs(offsets) < self.frame_duration / 4
        return np.where(is_cut, 0, _OFF_CUT_COST + _FLASH_COST * is_flash)


def _measure_gaps(spans: Sequence[Span], times: Floats) -> tuple[Array, Array]:
    """Return the time since the end of the last span that has started, which is negative inside
    it, and the time until the next starts. `spans` are disjoint and in order."""
    starts = np.array([*(span.start for span in spans), np.inf])
    index = np.searchsorted(starts, times)
    return times - np.array([-np.inf, *(span.end for span in spans)])[index], starts[index] - times
