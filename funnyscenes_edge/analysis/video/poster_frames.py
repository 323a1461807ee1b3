"""Ranks a clip's frames as posters: not black, sharp, and with a large face."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice

import numpy as np

from funnyscenes_edge.analysis.video.subjects import detect_subjects, scale_for_detection
from funnyscenes_edge.core.arrays import Pixels
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.geometry import FULL_FRAME, Box
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.media.frames import Frame

_CANDIDATE_COUNT, _FRAME_STEP = 10, 4
_MIN_HIGHLIGHT_LEVEL = 50  # of the 98th percentile; a darker frame counts as black
_MAX_FACE_HEIGHT = 0.35  # a larger face is no better


@dataclass(frozen=True)
class PosterCandidate:
    time: float
    face: Box | None
    """None in a frame that counts as black, too."""


def rank_poster_frames(frames: Iterable[Frame], span: Span, graph: Graph) -> list[PosterCandidate]:
    """Return the sharpest frame of each tenth of `span`, best first."""
    samples = (
        (frame.start, scale_for_detection(frame)) for frame in islice(frames, 0, None, _FRAME_STEP)
    )
    parts = groupby(
        samples, lambda item: int(_CANDIDATE_COUNT * (item[0] - span.start) / span.duration)
    )
    sharpest = (
        max(part, key=lambda item: (_is_lit(item[1]), _measure_sharpness(item[1], FULL_FRAME)))
        for _, part in parts
    )
    rated = parallel_map(partial(_rate_frame, graph), sharpest, graph.stream_count)
    return [candidate for _, candidate in sorted(rated, key=lambda item: item[0], reverse=True)]


def _rate_frame(
    graph: Graph, sample: tuple[float, Pixels]
) -> tuple[tuple[bool, bool, float], PosterCandidate]:
    time, image = sample
    is_lit = _is_lit(image)
    faces = {
        face.box: face.score
        * min(face.box.height, _MAX_FACE_HEIGHT)
        * _measure_sharpness(image, face.box) ** 0.5
        for face in (detect_subjects(image, graph).faces if is_lit else [])
    }
    face = max(faces, key=faces.__getitem__, default=None)
    score = faces[face] if face else _measure_sharpness(image, FULL_FRAME)
    return (is_lit, bool(face), score), PosterCandidate(time, face)


def _is_lit(image: Pixels) -> bool:
    return bool(np.percentile(image[::4, ::4].max(axis=2), 98) >= _MIN_HIGHLIGHT_LEVEL)


def _measure_sharpness(image: Pixels, box: Box) -> float:
    """Return the standard deviation of the Laplacian inside `box`."""
    from scipy.ndimage import laplace

    left, top, right, bottom = (np.array(box) * np.tile(image.shape[1::-1], 2)).astype(int)
    return float(laplace(image[top : bottom + 1, left : right + 1, 1].astype(np.float32)).std())
