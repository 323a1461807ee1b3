"""Selects the face to follow in each sample of a shot: the speaker's, or the most prominent."""

from collections.abc import Sequence

import numpy as np

from funnyscenes_edge.analysis.video.shot_subjects import SAMPLES_PER_SECOND, ShotSubjects
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.intervals import Span

_MOUTH_WEIGHT, _SIZE_WEIGHT, _CENTER_WEIGHT = 25.0, 1.0, 3.0
_MOTION_RANGE = 0.0, 0.15  # larger values come from tracking errors and occlusions
_CONFIDENCE_RANGE = 0.02, 0.45
_SILENCE_WEIGHT = 0.2
_SWITCH_COST = 1.2 * SAMPLES_PER_SECOND
_UNTRACKED_SCORE = -4.0


def mark_speech(shot: ShotSubjects, speech: Sequence[Span]) -> Array:
    is_speech = np.zeros(len(shot.times), bool)
    for span in speech:
        is_speech |= (span.start <= shot.times) & (shot.times < span.end)
    return is_speech


def score_faces(shot: ShotSubjects, is_speech: Array) -> Floats:
    """Return [tracks, samples] scores, relative to each sample's best, which is 0."""
    from scipy.ndimage import uniform_filter1d

    rows = []
    for track in shot.faces:
        left, top, right, bottom = track.boxes.T
        motion = uniform_filter1d(track.mouth_motion.clip(*_MOTION_RANGE), SAMPLES_PER_SECOND // 2)
        rows.append(
            _MOUTH_WEIGHT * motion * is_speech
            + np.log(track.confidence.clip(*_CONFIDENCE_RANGE))
            + _SIZE_WEIGHT * np.log(bottom - top)
            - _CENTER_WEIGHT * np.abs((left + right) / 2 - 0.5)
        )
    return np.asarray(np.fmax(rows - np.fmax.reduce(rows), _UNTRACKED_SCORE))


def select_tracks(scores: Floats, is_speech: Array) -> Array:
    """Viterbi decoding: return each sample's track index. A switch has a cost, so that the crop
    does not cut away for a moment."""
    weighted = scores * np.where(is_speech | (scores == _UNTRACKED_SCORE), 1, _SILENCE_WEIGHT)
    totals, predecessors = np.zeros(len(scores)), []
    for column in weighted.T:
        switched = totals.max() - _SWITCH_COST
        predecessors.append(np.where(totals >= switched, np.arange(len(totals)), totals.argmax()))
        totals = np.maximum(totals, switched) + column
    path = [int(totals.argmax())]
    for row in reversed(predecessors[1:]):
        path.append(int(row[path[-1]]))
    return np.array(path[::-1])
