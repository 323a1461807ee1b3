"""Paper B's user-trained head: classifies an utterance given the four that precede it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funnyscenes_edge.analysis.text.humor import HumorScores, PassageOdds, embed_texts
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.inference.models import Graph

CONTEXT_UTTERANCES = 4


def get_context(lines: Sequence[Line], index: int) -> Sequence[Line]:
    return lines[max(0, index - CONTEXT_UTTERANCES) : index]


def compute_text_features(lines: Sequence[Line], encoder: Graph) -> Floats:
    """Concatenate each utterance's context embedding and its own embedding."""
    contexts = [
        " ".join(line.text for line in get_context(lines, index)) for index in range(len(lines))
    ]
    return np.hstack(
        [embed_texts(texts, encoder) for texts in (contexts, [line.text for line in lines])]
    )


def add_context(values: Floats) -> Floats:
    """Concatenate the mean of each utterance's context values and its own values."""
    contexts = [
        values[max(0, index - CONTEXT_UTTERANCES) : max(1, index)].mean(axis=0)
        for index in range(len(values))
    ]
    return np.hstack([np.stack(contexts), values])


def apply_custom_head(humor: HumorScores, probabilities: Floats) -> HumorScores:
    """The head picks the punchlines, and each line's odds become the mean of both models'."""
    head_odds = PassageOdds.from_probabilities(probabilities).by_line
    funny = replace(humor.funny, by_line=(humor.funny.by_line + head_odds) / 2)
    return replace(humor, punchline=probabilities, funny=funny)
