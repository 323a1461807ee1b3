"""Crops that change from frame to frame."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.geometry import Box
from funnyscenes_edge.media.frames import TIME_TOLERANCE


@dataclass(frozen=True)
class CropPath:
    """A crop of constant size, from `start` until the next path's. Paths are joined by cuts."""

    start: float
    width: float
    height: float
    times: Floats
    centers: Floats
    """The (x, y) at each of `times`, between which it is interpolated."""


def get_crop(paths: Sequence[CropPath], time: float) -> Box:
    index = bisect_right(paths, time + TIME_TOLERANCE, key=lambda path: path.start)
    path = paths[max(0, index - 1)]
    x, y = (float(np.interp(time, path.times, axis)) for axis in path.centers.T)
    return Box.from_center(x, y, path.width, path.height)
