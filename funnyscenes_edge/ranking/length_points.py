"""Extra cut points for a narrow range of clip lengths, which the usual points rarely span."""

from collections.abc import Sequence

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Span

_SPEECH_MARGIN_SECONDS = 0.08


def find_paired_times(
    pauses: Sequence[Span], times: Sequence[float], frame_times: Floats, length: float
) -> list[float]:
    """Return pairs of times that are `length` apart and both in `pauses`: those that include one
    of `times`, and one pair for each two pauses that can hold one."""
    inner = [pause.pad(-_SPEECH_MARGIN_SECONDS) for pause in pauses]
    lows, highs = np.reshape([(s.start, s.end) for s in inner if s.duration >= 0], (-1, 2)).T
    starts = [*times, *(time - length for time in times)]
    for low, high in zip(lows + length, highs + length, strict=True):
        later = slice(np.searchsorted(highs, low), np.searchsorted(lows, high, "right"))
        starts += list((lows[later].clip(low) + highs[later].clip(max=high)) / 2 - length)
    first_times = frame_times[np.searchsorted((frame_times[:-1] + frame_times[1:]) / 2, starts)]
    pairs = np.stack([first_times, first_times + length])
    tolerance = _SPEECH_MARGIN_SECONDS / 2  # for the rounding to a frame
    index = np.searchsorted(lows - tolerance, pairs)
    is_valid = (pairs <= np.append(-np.inf, highs + tolerance)[index]) | np.isin(pairs, times)
    return [float(time) for time in pairs[:, is_valid.all(axis=0)].ravel()]
