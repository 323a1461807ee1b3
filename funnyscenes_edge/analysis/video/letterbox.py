"""Finds the active picture inside letterbox and pillarbox bars."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from funnyscenes_edge.core.arrays import Floats, Pixels
from funnyscenes_edge.core.geometry import Box

_MAX_BLACK_LEVEL = 12
_MIN_PICTURE_SHARE, _MAX_BAR_SHARE = 0.3, 0.03  # of a row's pixels, that are not black
_EDGE_ROWS = 3  # scaling and compression blur a bar's edge
_MAX_ASYMMETRY = 0.03

Bars = tuple[float | None, float | None]
"""The width of each side bar and the height of each letterbox bar, as fractions of the frame.
None where the shot is too dark to tell."""


def measure_bars(peak_luma: Pixels) -> Bars:
    """`peak_luma` is each pixel's maximum over a shot."""
    is_lit = peak_luma > _MAX_BLACK_LEVEL
    return _measure_bar(is_lit.mean(axis=0)), _measure_bar(is_lit.mean(axis=1))


def find_active_pictures(bars_by_shot: Sequence[Bars]) -> list[Box]:
    """Return each shot's active picture. A dark shot gets the median of the other shots' bars."""
    medians = [
        median([bar for bar in bars if bar is not None] or [0.0])
        for bars in zip(*bars_by_shot, strict=True)
    ]
    pairs = (
        [default if bar is None else bar for bar, default in zip(bars, medians, strict=True)]
        for bars in bars_by_shot
    )
    return [Box(x, y, 1 - x, 1 - y) for x, y in pairs]


def _measure_bar(lit_shares: Floats) -> float | None:
    """Unlike a dark background, bars are symmetric and end in a straight edge. They may contain a
    logo or subtitles."""
    sizes = []
    for shares in (lit_shares, lit_shares[::-1]):
        is_picture = shares[: len(shares) // 2] > _MIN_PICTURE_SHARE
        if is_picture[:1].any():
            return 0.0
        is_black = np.pad(shares < _MAX_BAR_SHARE, (_EDGE_ROWS, 0), constant_values=True)
        if len(edges := np.flatnonzero(is_picture & is_black[: len(is_picture)])):
            sizes.append(float(edges[0] + 1) / len(shares))
    return max(sizes) if len(sizes) == 2 and np.ptp(sizes) <= _MAX_ASYMMETRY else None
