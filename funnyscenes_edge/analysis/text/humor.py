"""Verbal humor: which lines are punchlines, how funny a passage is, and its content flags."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from funnyscenes_edge.analysis.text.chunks import (
    MAX_LINE_TOKENS,
    ChunkEncoder,
    Tokens,
    split_chunks,
)
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.inference.models import Graph, Models

FLAG_KINDS = ("cruelty", "distress", "sexual", "violence", "stereotype")
HUMOR_SLOTS = ("humor", "flags", "multilingual_humor", "multilingual_flags")

Outputs = dict[str, Array]


@dataclass(frozen=True)
class PassageOdds:
    """Each line's contribution to the odds that a passage containing it has some property."""

    by_line: Floats
    scale: float = 1.0
    bias: float = 0.0
    """With `scale`, the calibration of the logarithm of the summed odds."""

    @classmethod
    def from_probabilities(cls, values: Floats, calibration: Sequence[float] = ()) -> PassageOdds:
        clipped = values.astype(np.float64).clip(1e-7, 1 - 1e-5)
        return cls(clipped / (1 - clipped), *calibration)

    def compute_probability(self, first: Array | int, end: Array | int) -> Floats:
        """Return the probability for the lines from `first` up to `end`; 0 without lines."""
        totals = np.append(0, self.by_line.cumsum())
        odds = (totals[end] - totals[first]) ** self.scale * np.exp(self.bias)
        return np.asarray(odds / (1 + odds))


@dataclass(frozen=True)
class HumorScores:
    punchline: Floats
    """For each line, the probability that it is a punchline in its context."""
    funny: PassageOdds
    """Of a rating of 2 or 3: clearly meant to be funny."""
    flags: dict[str, PassageOdds]
    threshold: float
    """The probability from which a passage counts as funny."""


def score_humor(texts: Sequence[str], language: str | None, models: Models) -> HumorScores:
    """Score consecutive lines. An unknown `language` goes to the multilingual slots."""
    humor_graph, flag_graph = (_select_graph(slot, language, models) for slot in ("humor", "flags"))
    threshold = humor_graph.options["threshold"]
    if not texts:
        empty = PassageOdds(np.zeros(0))
        return HumorScores(np.zeros(0), empty, dict.fromkeys(FLAG_KINDS, empty), threshold)
    outputs = {graph: _run_graph(texts, graph) for graph in {humor_graph, flag_graph}}

    def read_odds(graph: Graph, name: str) -> PassageOdds:
        calibration = graph.options["calibration"].get(name, ())
        return PassageOdds.from_probabilities(outputs[graph][name], calibration)

    return HumorScores(
        outputs[humor_graph]["punchline"],
        read_odds(humor_graph, "funny"),
        {kind: read_odds(flag_graph, kind) for kind in FLAG_KINDS if kind in outputs[flag_graph]},
        threshold,
    )


def is_language_trained(language: str | None, models: Models) -> bool:
    return (
        language is None
        or language in _select_graph("humor", language, models).options["languages"]
    )


def embed_texts(texts: Sequence[str], graph: Graph) -> Floats:
    encoder = ChunkEncoder(graph.tokenizer, length_step=4)  # single lines are short
    max_tokens = graph.options.get("max_line_tokens", MAX_LINE_TOKENS)
    chunks = [[line] for line in encoder.tokenize(texts, max_tokens)]
    results = dict(_run_batches(chunks, encoder, graph, graph.batch_size, graph.stream_count))
    return np.stack([results[index]["embedding"] for index in range(len(texts))])


def score_lines(
    texts: Sequence[str],
    encoder: ChunkEncoder,
    model: Callable[..., Mapping[str, Array]],
    chunk_size: int,
    batch_size: int,
    stream_count: int = 1,
) -> Outputs:
    """Run `model` on overlapping chunks, and return one value for each line of each output."""
    tokens, chunks = encoder.tokenize(texts), split_chunks(len(texts), chunk_size)
    inputs = [tokens[lines.start : lines.stop] for lines, _ in chunks]
    scores: Outputs = {}
    for index, outputs in _run_batches(inputs, encoder, model, batch_size, stream_count):
        lines, scored = chunks[index]
        for name in outputs.keys() - {"embedding"}:
            values = outputs[name][scored.start - lines.start : scored.stop - lines.start]
            scores.setdefault(name, np.zeros(len(texts)))[scored.start : scored.stop] = values
    return scores


def _select_graph(slot: str, language: str | None, models: Models) -> Graph:
    graph = models.get_graph(slot)
    return (
        graph
        if language in graph.options["languages"]
        else models.get_graph(f"multilingual_{slot}")
    )


def _run_graph(texts: Sequence[str], graph: Graph) -> Outputs:
    encoder, chunk_size = ChunkEncoder(graph.tokenizer), graph.options["chunk_lines"]
    return score_lines(texts, encoder, graph, chunk_size, graph.batch_size, graph.stream_count)


def _run_batches(
    chunks: Sequence[Sequence[Tokens]],
    encoder: ChunkEncoder,
    model: Callable[..., Mapping[str, Array]],
    batch_size: int,
    stream_count: int,
) -> Iterator[tuple[int, Outputs]]:
    """Yield each chunk's index and outputs. Batches are sorted by length to minimize padding."""
    order = sorted(range(len(chunks)), key=lambda index: -sum(map(len, chunks[index])))
    batches = list(batched(order, batch_size))
    inputs = (encoder.pack([chunks[index] for index in indexes]) for indexes in batches)
    results = parallel_map(lambda arrays: model(**arrays), inputs, stream_count)
    for indexes, outputs in zip(batches, results, strict=True):
        for row, index in enumerate(indexes):
            yield index, {name: values[row] for name, values in outputs.items()}
