"""Chooses what each shot's crop contains, and widens the crop where that does not fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from funnyscenes_edge.analysis.video.letterbox import find_active_pictures
from funnyscenes_edge.analysis.video.shot_subjects import ShotSubjects
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.geometry import Box
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.delivery.reframing.camera import plan_axis
from funnyscenes_edge.delivery.reframing.speaker import mark_speech, score_faces, select_tracks
from funnyscenes_edge.media.cropping import CropPath

_FACE_MARGIN = 0.3  # on each side, in face sizes
_GROUP_MARGIN = 0.05
_BODY_MARGIN = -0.2  # limbs may be cropped
_MIN_FACE_SHARE = 0.25  # of a shot's samples; below it, the crop follows a body
_MIN_COMPANION_SCORE, _MIN_PEER_SCORE = -1.5, -0.35
_MAX_OVERFLOW = 1.1  # a subject may be this many times the crop's size before it is padded


def plan_crops(
    shots: Sequence[ShotSubjects], speech: Sequence[Span], relative_aspect: float
) -> list[CropPath]:
    """`relative_aspect` is the output's aspect ratio divided by the source's."""
    paths: list[CropPath] = []
    pictures = find_active_pictures([shot.bars for shot in shots])
    for shot, picture in zip(shots, pictures, strict=True):
        height = min(picture.height, picture.width / relative_aspect)
        planner = _ShotPlanner(shot, picture, np.array([height * relative_aspect, height]))
        paths += planner.plan_paths(speech)
    return paths


@dataclass(frozen=True)
class _ShotPlanner:
    shot: ShotSubjects
    picture: Box
    crop_size: Floats
    """The largest width and height that fill the output."""

    def plan_paths(self, speech: Sequence[Span]) -> Iterator[CropPath]:
        shot = self.shot
        has_face = np.any([np.isfinite(track.boxes[:, 0]) for track in shot.faces], axis=0)
        if np.mean(has_face) >= _MIN_FACE_SHARE:
            yield from self._follow_faces(speech)
        elif np.isfinite(shot.bodies).any():
            yield self._create_path(slice(0, None), _add_margin(shot.bodies, _BODY_MARGIN), 0)
        else:  # a title card, a slide or a landscape
            size, center = (self.picture.width, self.picture.height), self.picture.center
            yield CropPath(shot.start, *size, np.array([shot.start]), np.array([center]))

    def _follow_faces(self, speech: Sequence[Span]) -> Iterator[CropPath]:
        """Yield one path per turn. It includes other prominent faces if they fit, and equally
        prominent ones in any case if nobody speaks."""
        is_speech = mark_speech(self.shot, speech)
        scores = score_faces(self.shot, is_speech)
        for turn, speakers in self._group_turns(select_tracks(scores, is_speech)):
            included, mean_scores = speakers, scores[:, turn].mean(axis=1)
            for index in np.argsort(-mean_scores).tolist():
                is_peer = not is_speech.any() and mean_scores[index] >= _MIN_PEER_SCORE
                if is_peer or (
                    mean_scores[index] >= _MIN_COMPANION_SCORE
                    and self._fits(self._enclose_faces(included | {index}, turn))
                ):
                    included = included | {index}
            margin = _FACE_MARGIN if len(included) == 1 else _GROUP_MARGIN
            yield self._create_path(turn, self._enclose_faces(included, turn), margin)

    def _group_turns(self, selected: Array) -> list[tuple[slice, set[int]]]:
        """Return each turn's samples and tracks. Consecutive speakers who fit in one crop share a
        turn, as do two tracks of one face: a cut between them would be a jump cut."""
        turns: list[tuple[slice, set[int]]] = []
        switches = np.flatnonzero(np.diff(selected)) + 1
        for first, end in pairwise([0, *switches.tolist(), len(selected)]):
            turn, tracks = slice(first, end), {int(selected[first])}
            if turns:
                joined, both = slice(turns[-1][0].start, end), turns[-1][1] | tracks
                at_switch = self._enclose_faces(both, slice(first - 1, first + 1))
                if self._fits(self._enclose_faces(both, joined)) and self._fits(
                    _enclose_boxes(at_switch[:, np.newaxis])
                ):
                    turn, tracks = joined, both
                    turns.pop()
            turns.append((turn, tracks))
        return turns

    def _enclose_faces(self, tracks: set[int], samples: slice) -> Floats:
        return _enclose_boxes(np.stack([self.shot.faces[index].boxes[samples] for index in tracks]))

    def _fits(self, boxes: Floats) -> bool:
        return bool(np.isfinite(boxes).any() and (_measure_size(boxes, 90) <= self.crop_size).all())

    def _create_path(self, samples: slice, boxes: Floats, margin: float) -> CropPath:
        times, picture = self.shot.times[samples], self.picture
        size, padded_boxes = self.crop_size, _add_margin(boxes, margin)
        if (_measure_size(boxes, 75) > _MAX_OVERFLOW * size).any():
            size = _measure_size(padded_boxes, 75).clip(size, (picture.width, picture.height))
        centers = [
            plan_axis(padded_boxes[:, axis::2], size[axis], (picture[axis], picture[axis + 2]))
            for axis in (0, 1)
        ]
        start = float(times[0]) if samples.start else self.shot.start
        return CropPath(start, float(size[0]), float(size[1]), times, np.stack(centers, axis=1))


def _add_margin(boxes: Floats, margin: float) -> Floats:
    sizes = boxes[:, 2:] - boxes[:, :2]
    return boxes + margin * np.hstack([-sizes, sizes])


def _measure_size(boxes: Floats, percentile: float) -> Floats:
    return np.asarray(np.nanpercentile(boxes[:, 2:] - boxes[:, :2], percentile, axis=0))


def _enclose_boxes(boxes: Floats) -> Floats:
    """Reduce [tracks, samples, 4] to each sample's bounding box, ignoring NaN."""
    return np.hstack([np.fmin.reduce(boxes)[:, :2], np.fmax.reduce(boxes)[:, 2:]])
