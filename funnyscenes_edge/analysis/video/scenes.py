"""Scene boundaries, predicted from a window of shots around each cut."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched, pairwise

import numpy as np

from funnyscenes_edge.analysis.video.features import ShotFeatures
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import FrameSpan, Line, Span
from funnyscenes_edge.inference.models import Graph

SCENE_THRESHOLD = 0.5


def predict_scene_starts(
    shots: Sequence[ShotFeatures], text_embeddings: Floats | None, boundary: Graph
) -> Floats:
    """Return the probability that each of consecutive shots starts a scene; 1 for the first."""
    features = {
        "picture": np.stack([item.embedding for item in shots]),
        "hues": np.stack([item.hues for item in shots]),
        "seconds": np.array([item.shot.duration for item in shots], np.float32),
    }
    if text_embeddings is not None:
        features["text"] = text_embeddings
    probabilities, options = np.ones(len(shots), np.float32), boundary.options
    for indexes in map(np.array, batched(range(1, len(shots)), boundary.batch_size)):
        windows = build_shot_windows(features, indexes, options["before"], options["after"])
        probabilities[indexes] = boundary(**windows)["opens_scene"]
    return probabilities


def build_shot_windows(
    features: Mapping[str, Array], indexes: Array, before: int, after: int
) -> dict[str, Array]:
    """Return the features of each shot in `indexes` with those of its neighbours. Past either end,
    the outermost shot is repeated and `present` is 0."""
    requested = indexes[:, np.newaxis] + np.arange(-before, after + 1)
    clipped = requested.clip(0, len(features["seconds"]) - 1)
    present = (requested == clipped).astype(np.float32)
    return {name: values[clipped] for name, values in features.items()} | {"present": present}


def collect_shot_texts(shots: Sequence[Span], captions: Sequence[Line]) -> list[str]:
    return [
        " ".join(line.text for line in captions if shot.start <= line.middle < shot.end)
        for shot in shots
    ]


def group_scenes(
    shots: Sequence[FrameSpan], probabilities: Floats, min_duration: float = 0.0
) -> list[FrameSpan]:
    """Group consecutive shots. A scene under `min_duration` joins the neighbour across its weaker
    boundary."""
    order = np.argsort(-probabilities[1:], kind="stable") + 1
    indexes = {shots[index].start: index for index in order[probabilities[order] > SCENE_THRESHOLD]}
    starts = thin_boundaries(indexes, Span(shots[0].start, shots[-1].end), min_duration)
    return [
        FrameSpan(
            shots[first].start,
            shots[end - 1].end,
            shots[first].first_frame,
            shots[end - 1].last_frame,
        )
        for first, end in pairwise([0, *(indexes[start] for start in starts), len(shots)])
    ]


def thin_boundaries(times: Iterable[float], extent: Span, min_spacing: float) -> list[float]:
    """Keep each of `times`, given strongest first, that is `min_spacing` from those already kept
    and from the ends of `extent`. Return them in order of time."""
    kept = [extent.start, extent.end]
    for time in times:
        index = min(max(1, bisect_left(kept, time)), len(kept) - 1)
        if min(time - kept[index - 1], kept[index] - time) >= min_spacing:
            kept.insert(index, time)
    return kept[1:-1]
