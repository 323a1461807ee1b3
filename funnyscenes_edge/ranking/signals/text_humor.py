"""The probability that a clip's dialogue is clearly meant to be funny."""

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.ranking.evidence import RankingInputs, count_before
from funnyscenes_edge.ranking.signals.base import Signal


def _measure(inputs: RankingInputs, starts: Floats, ends: Floats, _: Weights) -> Floats:
    first, end = (count_before(inputs.lines, times) for times in (starts, ends))
    return inputs.humor.funny.compute_probability(first, end)


SIGNAL = Signal("text_humor", _measure)
