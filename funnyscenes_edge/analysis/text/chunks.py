"""The layout of consecutive lines for a text encoder, in training and in a scan alike."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.inference.tokens import TextTokenizer

MAX_LINE_TOKENS, MAX_CHUNK_TOKENS = 48, 496
NO_LINE = -1
PHRASE_BUCKETS, _MAX_PHRASE_TOKENS = 2**18, 3

_LEFT_CONTEXT_LINES, _RIGHT_CONTEXT_LINES = 4, 2
_LENGTH_STEP = 16  # engines compile kernels for each new input length

Tokens = list[int]


def split_chunks(line_count: int, chunk_size: int) -> list[tuple[range, range]]:
    """Return each chunk's lines, and those of them whose scores are used. The rest are context."""
    stride = chunk_size - _LEFT_CONTEXT_LINES - _RIGHT_CONTEXT_LINES
    inner = range(chunk_size - _RIGHT_CONTEXT_LINES, line_count - _RIGHT_CONTEXT_LINES, stride)
    chunks = []
    for first, end in pairwise([0, *inner, line_count] if line_count else []):
        start = max(0, min(first - _LEFT_CONTEXT_LINES, line_count - chunk_size))
        chunks.append((range(start, min(line_count, start + chunk_size)), range(first, end)))
    return chunks


class ChunkEncoder:
    def __init__(self, tokenizer: TextTokenizer, length_step: int = _LENGTH_STEP) -> None:
        self._tokenizer, self._length_step = tokenizer, length_step
        self._start_token, self._separator = tokenizer.start_and_separator

    def tokenize(self, texts: Sequence[str], max_tokens: int = MAX_LINE_TOKENS) -> list[Tokens]:
        """Ignore letter case. A long line keeps its end, where the punchline is."""
        # A byte-level vocabulary marks the start of a word by the space before it.
        normalized = [" " + text.lower().replace("’", "'") for text in texts]
        return [line[-max_tokens:] for line in self._tokenizer.encode(normalized)]

    def pack(self, chunks: Sequence[Sequence[Tokens]]) -> dict[str, Array]:
        """Lay each chunk out as one sequence, with a separator after every line.

        `line` gives the index of each token's line in its chunk, and `NO_LINE` for padding.
        """
        chunks = list(map(_truncate_chunk, chunks))
        length = max(map(_count_tokens, chunks))
        tokens = np.zeros((len(chunks), length + -length % self._length_step), np.int64)
        line_indexes = np.full_like(tokens, NO_LINE)
        for row, chunk in enumerate(chunks):
            tokens[row, 0], line_indexes[row, 0], start = self._start_token, 0, 1
            for index, line in enumerate(chunk):
                end = start + len(line) + 1
                tokens[row, start:end] = [*line, self._separator]
                line_indexes[row, start:end], start = index, end
        return {"tokens": tokens, "line": line_indexes, "phrases": self._hash_phrases(tokens)}

    def _hash_phrases(self, tokens: Array) -> Array:
        """Return [B, T, 3]: hashes of the one, two and three tokens that end at each position."""
        plain = np.where(tokens == self._start_token, self._separator, tokens)
        padded = np.pad(plain, [(0, 0), (_MAX_PHRASE_TOKENS, 0)], constant_values=self._separator)
        hashes = [plain]
        for offset in range(1, _MAX_PHRASE_TOKENS):
            earlier = padded[:, _MAX_PHRASE_TOKENS - offset : -offset]
            hashes.append((hashes[-1] * 1_000_003 + earlier + offset) % (2**31 - 1))
        return np.asarray(np.stack(hashes, axis=2) % PHRASE_BUCKETS)


def _count_tokens(chunk: Sequence[Tokens]) -> int:
    return 1 + sum(len(line) + 1 for line in chunk)


def _truncate_chunk(chunk: Sequence[Tokens]) -> Sequence[Tokens]:
    """Shorten the longest lines until the chunk fits the encoder's positions."""
    while _count_tokens(chunk) > MAX_CHUNK_TOKENS:
        limit = max(map(len, chunk)) - 1
        chunk = [line[-limit:] for line in chunk]
    return chunk
