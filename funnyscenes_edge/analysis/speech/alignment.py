"""Paper B's utterances: forced alignment of each word, then resegmentation of the lines.

Subtitles are teacher-forced through Whisper. A transcript already has its word times.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, pairwise

from funnyscenes_edge.analysis.audio.detection import VOICE_THRESHOLD, AudioEvents
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, to_steps
from funnyscenes_edge.analysis.speech.audio_windows import AudioWindowReader
from funnyscenes_edge.analysis.speech.dialogue import Dialogue
from funnyscenes_edge.analysis.speech.whisper import WINDOW_SECONDS, Whisper
from funnyscenes_edge.analysis.speech.word_times import (
    MAX_WORD_OFFSET_SECONDS,
    AttendedWindow,
    align_words,
)
from funnyscenes_edge.analysis.text.utterances import ends_sentence
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.inference.models import Models

PAUSE_SECONDS = 0.6
_MAX_TEXT_BYTES = 420  # per window, so that the tokens fit the decoder's context
_MIN_SPEECH_FRACTION = 0.1


@dataclass(frozen=True)
class Utterance(Line):
    words: tuple[Line, ...] = ()
    """Empty if the line was not aligned, as in a translation."""


class Aligner:
    def __init__(
        self, reader: AudioWindowReader, audio_events: AudioEvents, models: Models
    ) -> None:
        self._reader, self._audio_events, self._whisper = reader, audio_events, Whisper(models)

    def align(self, dialogue: Dialogue) -> list[Utterance]:
        if dialogue.transcribed:
            return _split_transcript(dialogue)
        groups = list(_group_lines(dialogue.lines))
        selected = [dialogue.verbatim and self._should_align(group) for group in groups]
        attend = partial(self._compute_attention, dialogue.language or "en")
        windows = (self._read_window(group) for group in compress(groups, selected))
        attended = parallel_map(attend, windows, self._whisper.stream_count)
        utterances: list[Utterance] = []
        for group, is_selected in zip(groups, selected, strict=True):
            if not is_selected:
                utterances += [Utterance(line.start, line.end, line.text) for line in group]
                continue
            aligned_until = (
                min(utterances[-1].end, group[0].start)
                if utterances and utterances[-1].words
                else 0
            )
            for words in align_words(next(attended), self._audio_events, aligned_until):
                utterances += split_utterances(words)
        return utterances

    def _should_align(self, group: Sequence[Line]) -> bool:
        span = _get_span(group)
        speech_steps = int((self._audio_events.speech[to_steps(span)] > VOICE_THRESHOLD).sum())
        return (
            _fits_window(group)
            and speech_steps > _MIN_SPEECH_FRACTION * span.duration * STEPS_PER_SECOND
        )

    def _read_window(self, lines: Sequence[Line]) -> tuple[Span, Floats, Sequence[Line]]:
        title = Span(0, len(self._audio_events.speech) / STEPS_PER_SECOND)
        window = _get_span(lines).pad(MAX_WORD_OFFSET_SECONDS).intersect(title)
        return window, self._reader.read_window(window), lines

    def _compute_attention(
        self, language: str, passage: tuple[Span, Floats, Sequence[Line]]
    ) -> AttendedWindow:
        window, samples, lines = passage
        tokens = [
            self._whisper.tokenize(f" {word.lower() if line.text.isupper() else word}")
            for line in lines
            for word in line.text.split()
        ]
        attention = self._whisper.compute_attention(samples, list(chain(*tokens)), language)
        word_indices = [index for index, word_tokens in enumerate(tokens) for _ in word_tokens]
        return AttendedWindow(window, samples, lines, attention, word_indices)


def _split_transcript(dialogue: Dialogue) -> list[Utterance]:
    """Use the word times found during transcription. A line lacks its cue's labels and dashes, so
    its words are a subsequence of the cue's."""
    cue_words = {
        (cue.start, cue.end): words
        for cue, words in zip(dialogue.cues, dialogue.cue_words, strict=True)
    }
    utterances = []
    for line in dialogue.lines:
        texts, words = line.text.split(), list[Line]()
        for word in cue_words[line.start, line.end]:
            if len(words) < len(texts) and texts[len(words)] in word.text:
                words.append(replace(word, text=texts[len(words)]))
        is_aligned = len(words) == len(texts)
        utterances += (
            split_utterances(words) if is_aligned else [Utterance(line.start, line.end, line.text)]
        )
    return utterances


def split_utterances(words: Sequence[Line]) -> list[Utterance]:
    breaks = [
        index
        for index, (word, next_word) in enumerate(pairwise(words), 1)
        if next_word.start - word.end >= PAUSE_SECONDS or ends_sentence(word.text, next_word.text)
    ]
    parts = (tuple(words[first:end]) for first, end in pairwise([0, *breaks, len(words)]))
    return [
        Utterance(part[0].start, part[-1].end, " ".join(word.text for word in part), part)
        for part in parts
    ]


def _group_lines(lines: Sequence[Line]) -> Iterator[list[Line]]:
    group: list[Line] = []
    for line in lines:
        if group and not _fits_window([*group, line]):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _get_span(lines: Sequence[Line]) -> Span:
    return Span(lines[0].start, max(line.end for line in lines))


def _fits_window(lines: Sequence[Line]) -> bool:
    seconds = _get_span(lines).duration
    byte_count = sum(len(line.text.encode()) for line in lines)
    return seconds <= WINDOW_SECONDS - 2 * MAX_WORD_OFFSET_SECONDS and byte_count <= _MAX_TEXT_BYTES
