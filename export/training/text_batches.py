"""Draws the humor model's training batches from several corpora."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.constants import golden_ratio
from scipy.special import logit

from funnyscenes_edge.analysis.text.chunks import ChunkEncoder
from funnyscenes_edge.core.arrays import Array
from funnyscenes_export.architectures.line_classifier import TARGETS
from funnyscenes_export.errors import DataError
from funnyscenes_export.training.loop import DEVICE, get_step
from funnyscenes_export.training.passages import Passage, Supervision, load_passages
from funnyscenes_export.training.text_augmentation import TextAugmenter, find_proper_names

SHARES: dict[Supervision, float] = {"ratings": 0.8, "laughs": 0.2, "genre": 0.08}
"""Of the training chunks, among the kinds that are present."""
# Test sets, labels that mean sarcasm, and a second copy of test episodes.
EXCLUDED_FILES = frozenset(
    {"whole_films", "mhd_sample", "standup4ai_examples", "mustard", "bbt_scenes"}
)
_REFERENCE_PUNCHLINE_RATE = 0.2
_PART_SIZE = 16 if DEVICE.type == "cuda" else 4


@dataclass(frozen=True)
class Corpus:
    name: str
    train: list[Passage]
    dev: list[Passage]

    @property
    def supervision(self) -> Supervision:
        return self.train[0].supervision

    def compute_punchline_offset(self) -> float:
        """Training adds this to the punchline logit, so that the model need not learn how often
        the audience of a corpus laughs."""
        if self.supervision != "laughs":
            return 0.0
        rate = np.nanmean(np.concatenate([passage.line_targets[:, 0] for passage in self.train]))
        return float(logit(np.clip(rate, 0.01, 0.99)) - logit(_REFERENCE_PUNCHLINE_RATE))


def load_corpora(
    directories: Sequence[Path], leave_out: Collection[str] = (), language: str | None = None
) -> list[Corpus]:
    """Read each NAME.jsonl.gz. With `language`, passages in other languages are left out."""
    corpora = []
    for path in (
        path for directory in directories for path in sorted(directory.glob("*.jsonl.gz"))
    ):
        if (name := path.name.removesuffix(".jsonl.gz")) not in {*EXCLUDED_FILES, *leave_out}:
            passages = [item for item in load_passages(path) if language in (None, item.language)]
            splits = (
                [item for item in passages if item.split == split] for split in ("train", "dev")
            )
            corpora.append(Corpus(name, *splits))
    if not (corpora := [corpus for corpus in corpora if corpus.train]):
        names = ", ".join(map(str, directories))
        raise DataError(f"no training rows in {names} (language: {language or 'any'})")
    return corpora


class ChunkSampler:
    def __init__(
        self,
        corpora: Sequence[Corpus],
        encoder: ChunkEncoder,
        chunk_lines: int,
        max_lines: int,
        batch_size: int,
    ) -> None:
        self.encoder, self._batch_size = encoder, batch_size
        self._chunk_lines, self._max_lines = chunk_lines, max_lines
        self._passages = [
            (passage, offset)
            for corpus in corpora
            for offset in [corpus.compute_punchline_offset()]
            for passage in corpus.train
        ]
        sizes = defaultdict[Supervision, float](float)
        language_sizes = Counter[tuple[Supervision, str]]()
        for passage, _ in self._passages:
            language_sizes[passage.supervision, passage.language] += _get_size(passage)
        # The square root gives a language with little data more than its share.
        weights = [
            _get_size(passage) / language_sizes[passage.supervision, passage.language] ** 0.5
            for passage, _ in self._passages
        ]
        for (passage, _), weight in zip(self._passages, weights, strict=True):
            sizes[passage.supervision] += weight
        self._has_ratings = "ratings" in sizes
        self._cumulative_weights = np.cumsum(
            [
                SHARES[passage.supervision] * weight / sizes[passage.supervision]
                for (passage, _), weight in zip(self._passages, weights, strict=True)
            ]
        )
        names = find_proper_names(text for passage, _ in self._passages for text in passage.texts)
        self._augmenter = TextAugmenter(names)

    def __call__(self, rng: Generator) -> list[dict[str, Array]]:
        """Return one batch, in parts sorted by length, which saves padding."""
        # A low-discrepancy sequence visits every passage about once before it repeats any.
        indexes = get_step(rng) * self._batch_size + np.arange(self._batch_size)
        points = (indexes * golden_ratio % 1) * self._cumulative_weights[-1]
        drawn = [self._passages[index] for index in self._cumulative_weights.searchsorted(points)]
        chunks = [(self._draw_chunk(passage, rng), offset) for passage, offset in drawn]
        chunks.sort(key=lambda pair: sum(map(len, pair[0].texts)))
        return [
            self.encode_chunks([chunk for chunk, _ in part])
            | {"offset": np.array([offset for _, offset in part], np.float32)}
            for part in batched(chunks, _PART_SIZE)
        ]

    def encode_chunks(self, chunks: Sequence[Passage]) -> dict[str, Array]:
        line_targets = np.full((len(chunks), self._max_lines, len(TARGETS)), np.nan, np.float32)
        for row, chunk in zip(line_targets, chunks, strict=True):
            row[: len(chunk.texts)] = chunk.line_targets
        return self.encoder.pack([self.encoder.tokenize(chunk.texts) for chunk in chunks]) | {
            "line_targets": line_targets,
            "targets": np.array([chunk.targets for chunk in chunks], np.float32),
        }

    def fit_to_chunk(self, passage: Passage) -> Passage:
        """Sample a long passage as paper A does: the first two lines, the last two, and evenly
        spaced lines between."""
        if (count := len(passage.texts)) <= self._max_lines:
            return passage
        middle = np.linspace(2, count - 3, self._max_lines - 4).round().astype(int).tolist()
        return _select_lines(passage, [0, 1, *middle, count - 2, count - 1])

    def _draw_chunk(self, passage: Passage, rng: Generator) -> Passage:
        if passage.supervision != "ratings":
            size = self._chunk_lines
            size = size if rng.random() < 0.6 else int(rng.integers(3, size))
            end = int(rng.integers(min(size, count := len(passage.texts)), count + 1))
            if np.isnan(passage.line_targets[0, 0]) and not np.isnan(passage.line_targets[-1, 0]):
                end = count  # only the last line is labelled
            passage = _select_lines(passage, range(max(0, end - size), end))
        chunk = self._augmenter.augment(self.fit_to_chunk(passage), self._max_lines, rng)
        if chunk.supervision == "laughs" and not self._has_ratings:
            funny = 1 - 0.2 ** np.nansum(chunk.line_targets[:, 0])
            return replace(chunk, targets=np.append(funny, chunk.targets[1:]))
        return chunk


def _get_size(passage: Passage) -> int:
    return 1 if passage.supervision == "ratings" else len(passage.texts)


def _select_lines(passage: Passage, indexes: Sequence[int]) -> Passage:
    texts = [passage.texts[index] for index in indexes]
    return replace(passage, texts=texts, line_targets=passage.line_targets[list(indexes)])
