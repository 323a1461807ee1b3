"""The signals of a clip, and paper A's score: their weighted sum."""

from collections.abc import Mapping

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.ranking.signals import brevity, laughter, text_humor

SIGNALS = (laughter.MEAN, laughter.SHARE, text_humor.SIGNAL, brevity.SIGNAL)


def normalize_signals(values: Mapping[str, Floats]) -> Floats:
    """Return [clips, SIGNALS] values from 0 to 1."""
    columns = [values[signal.name] / signal.full_scale for signal in SIGNALS]
    return np.column_stack(columns).clip(max=1)


def compute_scores(normalized: Floats, weights: Weights) -> Floats:
    return np.asarray(normalized @ [getattr(weights, signal.name) for signal in SIGNALS])
