"""Paper A's preference for short clips."""

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.ranking.signals.base import Signal


def compute_brevity(durations: Floats, time_constant: float) -> Floats:
    return np.exp(-durations / time_constant)


SIGNAL = Signal(
    "brevity",
    lambda _, starts, ends, weights: compute_brevity(ends - starts, weights.time_constant),
)
