"""Detects single-set titles, such as stand-up shows, from sampled frames."""

from collections.abc import Iterator

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import Frame, read_frames_around
from funnyscenes_edge.media.source import Source

_SECTION_COUNT, _FRAMES_PER_SECTION = 5, 6
_BIN_COUNT = 4  # per RGB channel
_SIMILARITY_THRESHOLD = 0.75  # histogram intersection
_MIN_RECURRING_FRACTION = 0.7


def has_single_set(source: Source, programme: Span) -> bool:
    """Return whether most sampled frames have a similar frame in nearly every section."""
    times = np.linspace(
        programme.start, programme.end, 2 * _SECTION_COUNT * _FRAMES_PER_SECTION + 1
    )[1::2]
    histograms = np.array(
        [_compute_colour_histogram(frame) for frame in _read_frames_near(source, times)]
    )
    if len(histograms) < len(times):
        return False
    is_similar = (
        np.minimum(histograms[:, None], histograms[None]).sum(axis=2) > _SIMILARITY_THRESHOLD
    )
    matching_sections = is_similar.reshape(len(times), _SECTION_COUNT, -1).any(axis=2).sum(axis=1)
    return bool((matching_sections >= _SECTION_COUNT - 1).mean() >= _MIN_RECURRING_FRACTION)


def _read_frames_near(source: Source, times: Floats) -> Iterator[Frame]:
    def read_frame_near(time: float) -> Frame | None:
        return next(read_frames_around(source, DamageLog(), time), None)

    return filter(None, parallel_map(read_frame_near, times.tolist(), stream_count=2))


def _compute_colour_histogram(frame: Frame) -> Floats:
    """Bins are spaced by square root, for better resolution in dark frames."""
    levels = (np.sqrt(frame.to_thumbnail(48, 27).reshape(-1, 3) / 256) * _BIN_COUNT).astype(int)
    bins = np.ravel_multi_index(tuple(levels.T), (_BIN_COUNT,) * 3)
    return np.bincount(bins, minlength=_BIN_COUNT**3) / len(levels)
