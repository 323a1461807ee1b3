"""Transcribes a title with Whisper, decoding only the windows that contain speech."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain

import numpy as np

from funnyscenes_edge.analysis.audio.detection import VOICE_THRESHOLD, AudioEvents
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, find_spans_above, to_steps
from funnyscenes_edge.analysis.speech.audio_windows import AudioWindowReader
from funnyscenes_edge.analysis.speech.whisper import (
    TEMPERATURES,
    TIMESTAMP_SECONDS,
    WINDOW_SECONDS,
    EncoderOutput,
    Hypothesis,
    Whisper,
)
from funnyscenes_edge.analysis.speech.word_times import AttendedWindow, align_words
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.source import MAX_TITLE_SECONDS

_LEAD_IN_SECONDS = 0.4
_MIN_WINDOW_SECONDS = 1.0
_MAX_REMAINDER_SECONDS = 2.5  # less may be the tail of a segment with an early end
_PAUSE_SEARCH_SECONDS, _PAUSE_DB = 8.0, 25.0
# Whisper's Welsh training data is mostly English, so it labels British accents as Welsh.
_LANGUAGE_OVERRIDES = {"cy": "en"}
WHOLE_TITLE = Span(0, MAX_TITLE_SECONDS)


@dataclass(frozen=True)
class Segment(Span):
    token_indices: list[int]
    """Of its text, among the tokens of its window."""


class Transcriber:
    """Transcribes one title."""

    def __init__(
        self,
        reader: AudioWindowReader,
        audio_events: AudioEvents,
        models: Models,
        language: str | None = None,
    ) -> None:
        self._reader, self._requested_language = reader, language
        self._speech_probabilities, self._level_db = audio_events.speech, audio_events.level_db
        self._audio_events, self._whisper = audio_events, Whisper(models)
        self._vocabulary = self._whisper.vocabulary
        self._language_scores = np.zeros(len(self._vocabulary.languages))
        self._speech_spans = find_spans_above(self._speech_probabilities, VOICE_THRESHOLD)

    @property
    def language(self) -> str | None:
        """The requested language, else the one detected in the windows decoded so far."""
        scores, languages = self._language_scores, self._vocabulary.languages
        if self._requested_language in languages:
            return self._requested_language
        if not scores.any():
            return None
        detected = list(languages)[scores.argmax()]
        return _LANGUAGE_OVERRIDES.get(detected, detected)

    def transcribe(self, bounds: Span = WHOLE_TITLE) -> tuple[list[Line], list[list[Line]]]:
        """Return the lines in `bounds`, and each one's timed words if its window holds a laugh.
        If decoding stops before a window ends, the remainder is queued as a new window."""
        lines: list[tuple[Line, list[Line]]] = []
        pending: defaultdict[int, list[Span]] = defaultdict(list)

        def enqueue_windows(span: Span) -> None:
            for window in self._iter_windows(span):
                pending[_get_input_seconds(window)].append(window)

        enqueue_windows(bounds)
        while pending:
            windows = sorted(
                pending.pop(input_seconds := max(pending)), key=lambda window: window.start
            )
            for window, samples, hypothesis in self._decode_windows(windows, input_seconds):
                if hypothesis is None:
                    if input_seconds < WINDOW_SECONDS:
                        pending[WINDOW_SECONDS].append(window)
                    continue
                first_time = self._vocabulary.first_time
                segments, is_closed = split_at_timestamps(hypothesis.tokens, first_time)
                lines += self._build_lines(segments, hypothesis, window, samples)
                if segments:
                    remainder = Span(
                        window.start + max(segments[-1].end, _MIN_WINDOW_SECONDS), window.end
                    )
                    if (
                        not is_closed
                        or self._measure_speech_seconds(remainder) > _MAX_REMAINDER_SECONDS
                    ):
                        enqueue_windows(remainder)
        lines.sort(key=lambda item: item[0].start)
        return [line for line, _ in lines], [words for _, words in lines]

    def _measure_speech_seconds(self, span: Span) -> float:
        return float(self._speech_probabilities[to_steps(span)].sum()) / STEPS_PER_SECOND

    def _iter_windows(self, bounds: Span) -> Iterator[Span]:
        """Yield windows from a speech onset to a pause, which can be decoded independently."""
        start = bounds.start
        voiced = [span.intersect(bounds) for span in self._speech_spans if span.overlaps(bounds)]
        for span in voiced:
            start = max(start, span.start - _LEAD_IN_SECONDS)
            while start < span.end - _LEAD_IN_SECONDS:
                end = min(bounds.end, voiced[-1].end + _MIN_WINDOW_SECONDS)
                if end > start + WINDOW_SECONDS:
                    end = self._find_pause_before(start + WINDOW_SECONDS)
                yield Span(start, end)
                start = end

    def _find_pause_before(self, limit: float) -> float:
        steps = to_steps(Span(limit - _PAUSE_SEARCH_SECONDS, limit - 1 / STEPS_PER_SECOND))
        speech, level = self._speech_probabilities[steps], self._level_db[steps]
        offsets = np.arange(len(speech)) / STEPS_PER_SECOND
        cost = (level - level.max()).clip(min=-_PAUSE_DB) + 2 * _PAUSE_DB * speech - offsets
        return float(steps.start + cost.argmin() + 0.5) / STEPS_PER_SECOND

    def _decode_windows(
        self, windows: Sequence[Span], input_seconds: int
    ) -> Iterator[tuple[Span, Floats, Hypothesis | None]]:
        whisper = self._whisper
        temperatures = TEMPERATURES if input_seconds == WINDOW_SECONDS else TEMPERATURES[:1]
        batch_size = min(whisper.batch_size, -(-len(windows) // whisper.stream_count))
        batches = list(batched(windows, batch_size))
        unclaimed_samples = deque[Floats]()

        def read_batch(batch: Sequence[Span]) -> list[Floats]:
            samples = [self._reader.read_window(window, input_seconds) for window in batch]
            unclaimed_samples.extend(samples)
            return samples

        def detect_language(
            batch: tuple[Span, ...], encoded: EncoderOutput
        ) -> tuple[EncoderOutput, str]:
            self._language_scores += (
                list(map(self._measure_speech_seconds, batch)) @ encoded.language_probabilities
            )
            return encoded, self.language or "en"

        def decode(job: tuple[EncoderOutput, str]) -> list[Hypothesis | None]:
            return whisper.decode(*job, temperatures)

        encoder_outputs = parallel_map(
            whisper.encode, map(read_batch, batches), whisper.stream_count
        )
        jobs = map(detect_language, batches, encoder_outputs, strict=True)
        hypotheses = chain.from_iterable(parallel_map(decode, jobs, whisper.stream_count))
        for window, hypothesis in zip(windows, hypotheses, strict=True):
            yield window, unclaimed_samples.popleft(), hypothesis

    def _build_lines(
        self, segments: Sequence[Segment], hypothesis: Hypothesis, window: Span, samples: Floats
    ) -> list[tuple[Line, list[Line]]]:
        """Timestamp tokens are accurate enough, except that they can include a laugh."""
        lines: list[tuple[Line, list[int]]] = []
        for segment in segments:
            span = Span(window.start + segment.start, window.start + segment.end).intersect(window)
            text = self._detokenize(hypothesis, segment.token_indices)
            if text and span.duration > 0 and (trimmed := self._trim_to_speech(span)):
                lines.append((Line(trimmed.start, trimmed.end, text), segment.token_indices))
        if not lines or not any(map(window.overlaps, self._audio_events.laughs)):
            return [(line, []) for line, _ in lines]
        word_count, word_indices = 0, list[int]()
        for line, indices in lines:
            line_word_count = len(line.text.split())
            for end in range(1, len(indices) + 1):
                prefix_word_count = len(self._detokenize(hypothesis, indices[:end]).split())
                word_indices.append(
                    word_count + min(max(prefix_word_count, 1), line_word_count) - 1
                )
            word_count += line_word_count
        attention = np.stack(
            [hypothesis.attention[index] for _, indices in lines for index in indices]
        )
        attended = AttendedWindow(
            window, samples, [line for line, _ in lines], attention, word_indices
        )
        return list(zip(attended.lines, align_words(attended, self._audio_events), strict=True))

    def _detokenize(self, hypothesis: Hypothesis, token_indices: Sequence[int]) -> str:
        return self._whisper.detokenize([hypothesis.tokens[index] for index in token_indices])

    def _trim_to_speech(self, span: Span) -> Span | None:
        """Trim `span` to speech: timestamps include pauses, and silence causes hallucinations."""
        steps = to_steps(span)
        voiced = steps.start + np.flatnonzero(self._speech_probabilities[steps] > VOICE_THRESHOLD)
        if not len(voiced):
            return None
        first, end = (int(step) / STEPS_PER_SECOND for step in (voiced[0] - 1, voiced[-1] + 2))
        return Span(
            max(span.start, first),
            min(span.end, end, len(self._speech_probabilities) / STEPS_PER_SECOND),
        )


def split_at_timestamps(tokens: list[int], first_time: int) -> tuple[list[Segment], bool]:
    """Return a window's complete segments, and whether it ends with a closing timestamp."""
    segments: list[Segment] = []
    start, indices = 0.0, list[int]()
    for index, token in enumerate(tokens):
        if token < first_time:
            indices.append(index)
            continue
        time = (token - first_time) * TIMESTAMP_SECONDS
        if indices:
            segments.append(Segment(start, time, indices))
        start, indices = time, []
    is_closed = len(tokens) > 1 and tokens[-2] < first_time <= tokens[-1]
    return segments or ([Segment(start, WINDOW_SECONDS, indices)] if indices else []), is_closed


def _get_input_seconds(window: Span) -> int:
    """Return the padded input length in seconds. Padding costs as much to encode as speech, but too
    little of it after the last word degrades decoding."""
    return min(WINDOW_SECONDS, max(10, 5 * math.ceil((window.duration + 3) / 5)))
