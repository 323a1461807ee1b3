"""Metrics for predicted against labelled boundaries."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.analysis.video.scenes import SCENE_THRESHOLD
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import FrameSpan


@dataclass(frozen=True)
class MatchCounts:
    labelled: int
    found: int
    missed: int
    false: int

    @property
    def f1(self) -> float:
        errors = self.missed + self.false
        return 1 - errors / (self.labelled + self.found) if errors else 1.0


def match_cuts(cuts: Sequence[int], labelled: Sequence[range]) -> MatchCounts:
    """`cuts` are sorted first-frame indices. Extra cuts within a transition are false positives."""
    true_positives = sum(
        bisect_left(cuts, transition.start) < bisect_left(cuts, transition.stop)
        for transition in labelled
    )
    return MatchCounts(
        len(labelled), len(cuts), len(labelled) - true_positives, len(cuts) - true_positives
    )


def label_scene_starts(shots: Sequence[FrameSpan], labelled: Sequence[range]) -> Array:
    """Return whether each shot starts a scene. As in the papers, labels snap to the nearest cut."""
    is_scene_start: Array = np.arange(len(shots)) == 0
    cuts = np.array([shot.first_frame for shot in shots[1:]])
    for transition in labelled if len(cuts) else []:
        is_scene_start[1 + np.abs(cuts - (transition.start + transition.stop - 1) / 2).argmin()] = (
            True
        )
    return is_scene_start


def match_scene_starts(
    probabilities: Floats, is_scene_start: Array, label_count: int
) -> MatchCounts:
    """A label that has no cut, or shares one with another label, counts as missed."""
    predicted = probabilities[1:] > SCENE_THRESHOLD
    true_positives = int((predicted & is_scene_start[1:]).sum())
    return MatchCounts(
        label_count,
        int(predicted.sum()),
        label_count - true_positives,
        int(predicted.sum()) - true_positives,
    )
