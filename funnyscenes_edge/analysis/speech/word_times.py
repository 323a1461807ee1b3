"""Word timestamps from Whisper's cross-attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.analysis.audio.detection import VOICE_THRESHOLD, AudioEvents
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.analysis.speech.whisper import TIMESTAMP_SECONDS
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.media.audio import SAMPLE_RATE

MAX_WORD_OFFSET_SECONDS = 1.5  # of a word from its line
_SILENCE_DB = 30.0  # below the window's 95th percentile level
_ATTENTION_LEAD_FRAMES = 3  # frames by which attention precedes the word
_PAUSE_SCORE, _MARGIN_SCORE = 1.5, 0.3


@dataclass(frozen=True)
class AttendedWindow:
    window: Span
    samples: Floats
    lines: Sequence[Line]
    attention: Floats
    """The [tokens, frames] cross-attention of the text tokens of `lines`."""
    word_indices: Sequence[int]
    """For each token, the index of its word among all words of `lines`."""


def align_words(
    attended: AttendedWindow, audio_events: AudioEvents, not_before: float = 0
) -> list[list[Line]]:
    """Return the words of each line, with their times."""
    # Speech that Whisper did not transcribe would attract the last word.
    last_end = max(line.end for line in attended.lines) + MAX_WORD_OFFSET_SECONDS
    frame_count = int(attended.window.intersect(Span(0, last_end)).duration / TIMESTAMP_SECONDS)
    token_scores = _score_tokens(attended.attention[:, :frame_count])
    word_lines = [line for line in attended.lines for _ in line.text.split()]
    scores = np.full((len(word_lines), token_scores.shape[1]), token_scores.min())
    for word_index, row in zip(attended.word_indices, token_scores, strict=True):
        scores[word_index] = np.maximum(scores[word_index], row)
    times = attended.window.start + TIMESTAMP_SECONDS * np.arange(scores.shape[1] + 1)
    for word_scores, line in zip(scores, word_lines, strict=True):
        word_scores -= (np.abs(times[:-1] - line.middle) - line.duration / 2 - 1).clip(min=0)
    first_frame = int(np.searchsorted(times, not_before))
    is_silent = _detect_silence(attended.samples, times[:-1], audio_events)
    path = find_best_path(scores[:, first_frame:], is_silent[first_frame:])
    spans = iter(times[first_frame + np.array(path)].tolist())
    return [
        [
            Line(start, end, word)
            for word, (start, end) in zip(line.text.split(), spans, strict=False)
        ]
        for line in attended.lines
    ]


def find_best_path(scores: Floats, is_silent: Array) -> list[tuple[int, int]]:
    """Viterbi alignment: assign each word a frame range, in order, maximizing the sum of `scores`
    [words, frames]. Pauses may separate words, and other speech may precede or follow them."""
    pause = np.where(is_silent, _PAUSE_SCORE, -_PAUSE_SCORE)
    margin = np.where(is_silent, _PAUSE_SCORE, _MARGIN_SCORE)
    rows = [
        row
        for word in np.where(is_silent, scores.clip(max=0.5) - _PAUSE_SCORE, scores)
        for row in (pause, word)
    ][1:]
    frame_indices = np.arange(len(is_silent) + 1)
    best, starts = np.cumsum(np.insert(margin, 0, 0)), []
    for row_index, row in enumerate([*rows, margin]):
        totals = np.cumsum(np.insert(row, 0, 0))
        entry_scores = np.maximum.accumulate(best - totals)
        start = np.maximum.accumulate(np.where(best - totals == entry_scores, frame_indices, 0))
        if row_index % 2 == 0:  # a word spans at least one frame
            entry_scores, start = (
                np.insert(entry_scores[:-1], 0, -np.inf),
                np.insert(start[:-1], 0, 0),
            )
        best = totals + entry_scores
        starts.append(start)
    bounds = [len(is_silent)]
    for start in reversed(starts):
        bounds.insert(0, int(start[bounds[0]]))
    return list(zip(bounds[:-1:2], bounds[1::2], strict=True))


def _score_tokens(attention: Floats) -> Floats:
    """Return [tokens, frames] scores: attention normalized across tokens."""
    delayed = np.pad(attention, ((0, 0), (_ATTENTION_LEAD_FRAMES, 0)), "edge")[
        :, :-_ATTENTION_LEAD_FRAMES
    ]
    normalized: Floats = delayed / (np.linalg.norm(delayed, axis=0) + 1e-12)
    return (3 * normalized - 0.5).clip(max=2)


def _detect_silence(samples: Floats, times: Floats, audio_events: AudioEvents) -> Array:
    """Return whether each frame is free of speech."""
    frame_samples = round(TIMESTAMP_SECONDS * SAMPLE_RATE)
    level = 10 * np.log10(
        np.square(samples).reshape(-1, frame_samples).mean(axis=1)[: len(times)] + 1e-10
    )
    steps = (np.arange(len(audio_events.speech)) + 0.5) / STEPS_PER_SECOND
    # The speech probability alone is not enough: it drops out within some voices.
    is_non_speech = (np.interp(times, steps, audio_events.speech) < VOICE_THRESHOLD) & (
        np.interp(times, steps, audio_events.laughter) > VOICE_THRESHOLD
    )
    return np.asarray((level < np.percentile(level, 95) - _SILENCE_DB) | is_non_speech)
