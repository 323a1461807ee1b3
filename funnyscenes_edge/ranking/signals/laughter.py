"""Paper A's two laughter signals. Without an audience, laughter counts for a fraction."""

from collections.abc import Sequence

import numpy as np

from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, to_steps
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.ranking.evidence import RankingInputs
from funnyscenes_edge.ranking.signals.base import Signal

_FULL_SCALE = 0.35  # a strong sitcom scene reaches this


def _measure_mean(inputs: RankingInputs, starts: Floats, ends: Floats, _: Weights) -> Floats:
    return inputs.laughter_weight * _average(inputs.audio.laughter, starts, ends)


def _measure_share(inputs: RankingInputs, starts: Floats, ends: Floats, _: Weights) -> Floats:
    in_laugh = _to_mask(inputs.audio.laughs, len(inputs.audio.laughter))
    return inputs.laughter_weight * _average(in_laugh, starts, ends)


def _to_mask(spans: Sequence[Span], step_count: int) -> Floats:
    mask = np.zeros(step_count)
    for span in spans:
        mask[to_steps(span)] = 1
    return mask


def _average(curve: Floats, starts: Floats, ends: Floats) -> Floats:
    times = np.arange(len(curve) + 1) / STEPS_PER_SECOND
    totals = np.append(0, curve.cumsum(dtype=np.float64)) / STEPS_PER_SECOND
    return np.asarray(
        (np.interp(ends, times, totals) - np.interp(starts, times, totals)) / (ends - starts)
    )


MEAN = Signal("laughter_mean", _measure_mean, _FULL_SCALE)
SHARE = Signal("laughter_share", _measure_share, _FULL_SCALE)
