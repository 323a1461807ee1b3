"""Detecting linear timecode (SMPTE ST 12-1) on an audio channel."""

import numpy as np

from funnyscenes_edge.core.arrays import Floats

# Biphase-mark coding gives a 0 bit one long interval between zero crossings, and a 1 bit two
# short ones. Each frame ends with the sync word 0011 1111 1111 1101.
_SYNC_WORD = bytes([1, 1, *[0] * 24, 1, 0, 0])
_MIN_FRAMES_PER_SECOND = 12
_LONG_INTERVAL_PERCENTILE, _LONG_INTERVAL_RATIO = 90, 0.75


def is_linear_timecode(samples: Floats, sample_rate: int) -> bool:
    """Whether most of the energy of `samples` lies in seconds that decode as timecode."""
    seconds = np.array_split(samples, max(1, len(samples) // sample_rate))
    timecode_energy = sum(
        np.square(second).sum()
        for second in seconds
        if _count_sync_words(second) >= _MIN_FRAMES_PER_SECOND
    )
    return bool(timecode_energy > np.square(samples).sum() / 2)


def _count_sync_words(samples: Floats) -> int:
    centered = samples - samples.mean()
    before = np.flatnonzero(np.diff(centered > 0))
    if len(before) < len(_SYNC_WORD):
        return 0
    intervals = np.diff(before + centered[before] / (centered[before] - centered[before + 1]))
    threshold = _LONG_INTERVAL_RATIO * np.percentile(intervals, _LONG_INTERVAL_PERCENTILE)
    return bytes(intervals > threshold).count(_SYNC_WORD)
