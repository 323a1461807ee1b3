"""Whether subtitles match the speech, and at what offset, from a few transcribed samples."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.analysis.audio.detection import VOICE_THRESHOLD
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, find_spans_above, to_steps
from funnyscenes_edge.analysis.text.utterances import STEM_LETTERS, split_stems
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Line, Span, merge_spans, subtract_spans

DetectVoice = Callable[[Sequence[Span]], Floats]
"""Returns the title's speech curve, analyzed in the given ranges and 0 elsewhere."""

_SAMPLE_SECONDS, _MIN_VOICED_SECONDS, _SAMPLE_COUNT = 14, 3, 3
_MIN_CONTRADICTING_WORDS, _MIN_MATCHING_TRIGRAMS = 20, 3
_OFFSET_TOLERANCE_SECONDS = 2.0
# Subtitles are timed by eye and stay up after the words, so a smaller offset is no error.
_MIN_SHIFT_SECONDS = 1.0
_MAX_VOICE_SHIFT_SECONDS = 10.0
_SPEEDS = (1.0, 1001 / 1000, 1000 / 1001, 25 / 24, 24 / 25, 25.025 / 24, 24 / 25.025)
_MIN_GAP_SECONDS, _GAP_PROBE_SECONDS, _MAX_PAUSE_SECONDS = 60.0, 120.0, 15.0
_MIN_VOICED_SHARE = 0.4


@dataclass(frozen=True)
class Retiming:
    speed: float = 1.0
    shift: float = 0.0

    def apply(self, lines: Sequence[Line]) -> list[Line]:
        return [
            Line(max(0, line.start * self.speed + self.shift), end, line.text)
            for line in lines
            if (end := line.end * self.speed + self.shift) > 0
        ]


def select_sample_spans(voice: Floats) -> list[Span]:
    """Return the span with the most speech in each third of a title; fewer in a short one."""
    step_count, spans = _SAMPLE_SECONDS * STEPS_PER_SECOND, []
    part_count = int(np.clip(len(voice) // step_count, 1, _SAMPLE_COUNT))
    for part in np.array_split(np.arange(len(voice)), part_count) if len(voice) else []:
        window = np.ones(min(step_count, len(part)))
        voiced_steps = np.convolve(voice[part] > VOICE_THRESHOLD, window, "valid")
        if voiced_steps.max() >= _MIN_VOICED_SECONDS * STEPS_PER_SECOND:
            start = int(part[voiced_steps.argmax()]) / STEPS_PER_SECOND
            spans.append(Span(start, start + _SAMPLE_SECONDS))
    return spans


class SubtitleComparison:
    """Collects, for each sample of speech, its offset from the matching subtitles."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._trigram_times = defaultdict(list)
        for trigram, time in _find_trigrams(lines):
            self._trigram_times[trigram].append(time)
        self._matches: list[tuple[float, float]] = []
        self._unmatched_word_count = 0

    def add_sample(self, speech: Sequence[Line], may_contradict: bool = True) -> bool:
        """Return whether `speech` is found in the subtitles."""
        pairs = [
            (cue_time, time - cue_time)
            for trigram, time in _find_trigrams(speech)
            for cue_time in self._trigram_times[trigram]
        ]
        times, offsets = np.array(pairs).reshape(-1, 2).T
        ordered = np.sort(offsets)
        support = np.searchsorted(ordered, ordered + _OFFSET_TOLERANCE_SECONDS) - np.arange(
            len(pairs)
        )
        if support.max(initial=0) < _MIN_MATCHING_TRIGRAMS:
            self._unmatched_word_count += may_contradict * self._count_unmatched_words(speech)
            return False
        # Of several occurrences of a passage, the nearest is the match.
        supported = ordered[support >= max(_MIN_MATCHING_TRIGRAMS, 0.6 * support.max())]
        centre = supported[np.abs(supported).argmin()] + _OFFSET_TOLERANCE_SECONDS / 2
        inliers = np.abs(offsets - centre) <= _OFFSET_TOLERANCE_SECONDS
        self._matches.append((float(np.median(times[inliers])), float(np.median(offsets[inliers]))))
        return True

    @property
    def has_match(self) -> bool:
        return bool(self._matches)

    @property
    def is_in_sync(self) -> bool:
        return any(abs(offset) < _MIN_SHIFT_SECONDS for _, offset in self._matches)

    @property
    def is_contradicted(self) -> bool:
        return not self._matches and self._unmatched_word_count >= _MIN_CONTRADICTING_WORDS

    def estimate_retiming(self, voice: Floats) -> Retiming:
        """Return one shift, with a change of frame rate if needed, that fits every sample."""
        if not self._matches:  # a translation is shifted only on clear evidence from the pauses
            shift, gain = _find_best_shift(self._lines, voice, _MAX_VOICE_SHIFT_SECONDS)
            is_clear = len(self._lines) >= 10 and gain > 0.15 and abs(shift) >= _MIN_SHIFT_SECONDS
            return Retiming(shift=shift if is_clear else 0.0)
        times, offsets = np.array(self._matches).T
        if np.abs(offsets).max() < _MIN_SHIFT_SECONDS:
            return Retiming()
        for speed in _SPEEDS:
            if np.ptp(shifts := times + offsets - speed * times) < _OFFSET_TOLERANCE_SECONDS:
                coarse = Retiming(speed, float(np.median(shifts)))
                shift = (
                    coarse.shift
                    + _find_best_shift(coarse.apply(self._lines), voice, _MIN_SHIFT_SECONDS)[0]
                )
                return (
                    Retiming(speed, shift)
                    if speed != 1 or abs(shift) >= _MIN_SHIFT_SECONDS
                    else Retiming()
                )
        return Retiming()

    def _count_unmatched_words(self, speech: Sequence[Line]) -> int:
        """Return 0 for a paraphrase: speech that shares many long words with the cues nearby."""
        stems = [stem for line in speech for stem in split_stems(line.text)]
        span = Span(speech[0].start, speech[-1].end).pad(10) if speech else Span(0, 0)
        nearby = {
            stem for line in self._lines if line.overlaps(span) for stem in split_stems(line.text)
        }
        long_stems = {stem for stem in stems if len(stem) == STEM_LETTERS}
        return len(stems) if len(long_stems & nearby) < 0.25 * len(long_stems) else 0


def find_unsubtitled_speech(
    cues: Sequence[Line], step_count: int, detect_voice: DetectVoice
) -> list[Span]:
    """Return long spans of speech without a cue, as where subtitles stop halfway. A gap between
    cues is analyzed whole only if a probe of it holds much speech."""
    covered = merge_spans((cue.pad(1) for cue in cues), _MAX_PAUSE_SECONDS)

    def has_much_speech(gap: Span) -> bool:
        times = np.linspace(gap.start, gap.end, 3 + 2 * int(gap.duration / _GAP_PROBE_SECONDS))[
            1::2
        ]
        voice = detect_voice([Span(time, time + 1) for time in times.tolist()])[to_steps(gap)]
        return bool(voice.sum() > _MIN_VOICED_SHARE / 2 * np.count_nonzero(voice))

    gaps = subtract_spans([Span(0, step_count / STEPS_PER_SECOND)], covered)
    if not (
        gaps := [gap for gap in gaps if gap.duration >= _MIN_GAP_SECONDS and has_much_speech(gap)]
    ):
        return []
    voice = detect_voice(gaps)
    speech = merge_spans(find_spans_above(voice, VOICE_THRESHOLD), _MAX_PAUSE_SECONDS)
    return [
        span
        for span in subtract_spans(speech, covered)
        if span.duration >= _MIN_GAP_SECONDS and voice[to_steps(span)].mean() > _MIN_VOICED_SHARE
    ]


def _find_best_shift(lines: Sequence[Line], voice: Floats, max_shift: float) -> tuple[float, float]:
    """Return the shift that best aligns cues with speech, and what it adds to their correlation."""
    radius, has_cue, is_analyzed = (
        round(max_shift * STEPS_PER_SECOND),
        np.zeros(len(voice)),
        voice > 0,
    )
    for line in lines:
        has_cue[to_steps(line)] = 1
    if not is_analyzed.any() or not (
        scale := is_analyzed.sum() * has_cue.std() * voice[is_analyzed].std()
    ):
        return 0.0, 0.0
    centred = (voice - voice[is_analyzed].mean()) * is_analyzed
    correlations = np.correlate(np.pad(centred, radius), has_cue - has_cue.mean(), "valid") / scale
    shift = (int(correlations.argmax()) - radius) / STEPS_PER_SECOND
    return shift, float(correlations.max() - correlations[radius])


def _find_trigrams(lines: Sequence[Line]) -> Iterator[tuple[tuple[str, ...], float]]:
    """Yield each run of three words, with an estimate of when its middle word is said."""
    timed = [
        (stem, line.start + line.duration * (index + 0.5) / len(stems))
        for line, stems in ((line, split_stems(line.text)) for line in lines)
        for index, stem in enumerate(stems)
    ]
    for first in range(len(timed) - 2):
        yield tuple(stem for stem, _ in timed[first : first + 3]), timed[first + 1][1]
