"""Reads Whisper's 30 s windows from a title's audio stream."""

from collections.abc import Callable, Iterator

import numpy as np

from funnyscenes_edge.analysis.speech.whisper import WINDOW_SECONDS
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.audio import SAMPLE_RATE

_MAX_SKIP_SECONDS = 90  # beyond this, seeking is faster than decoding forward


class AudioWindowReader:
    def __init__(self, read_audio_from: Callable[[float], Iterator[Floats]]) -> None:
        self._read_audio_from = read_audio_from
        self._blocks: Iterator[Floats] | None = None
        self._buffer: Floats = np.zeros(0, np.float32)
        self._buffer_start = 0

    def read_window(self, span: Span, seconds: int = WINDOW_SECONDS) -> Floats:
        """Return the samples of `span`, zero-padded to `seconds`."""
        first_sample, sample_count = (
            round(span.start * SAMPLE_RATE),
            round(span.duration * SAMPLE_RATE),
        )
        skip_seconds = (first_sample - self._buffer_start) / SAMPLE_RATE
        if self._blocks is None or not 0 <= skip_seconds <= _MAX_SKIP_SECONDS:
            self._blocks = self._read_audio_from(first_sample / SAMPLE_RATE)
            self._buffer, self._buffer_start = self._buffer[:0], first_sample
        while True:
            discarded = min(first_sample - self._buffer_start, len(self._buffer))
            self._buffer, self._buffer_start = (
                self._buffer[discarded:],
                self._buffer_start + discarded,
            )
            if len(self._buffer) >= sample_count or (block := next(self._blocks, None)) is None:
                samples = self._buffer[:sample_count]
                return np.pad(samples, (0, seconds * SAMPLE_RATE - len(samples)))
            self._buffer = np.concatenate([self._buffer, block])
