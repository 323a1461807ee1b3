"""Tracks faces between sparse detections by template matching, and measures mouth motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from funnyscenes_edge.analysis.video.subjects import Detection
from funnyscenes_edge.core.arrays import Floats, Pixels
from funnyscenes_edge.core.geometry import Box

_PATCH_SIDE, _SEARCH_RADIUS = 32, 9  # in patch pixels
_MOUTH, _UPPER_FACE = np.s_[19:30, 7:25], np.s_[4:18, 4:28]
_UPPER_FACE_WEIGHT = 0.5  # under 1, since speakers also move their heads more than listeners
_CONTRAST_FLOOR = 8.0  # keeps noise in a flat patch from counting as motion
_MIN_MATCH_OVERLAP = 0.3
_MAX_MISSED_DETECTIONS = 2


@dataclass(frozen=True)
class FaceTrack:
    """Each array has one row per sampled frame of the shot."""

    boxes: Floats
    """NaN where the face is not tracked."""
    confidence: Floats
    """The detector's score, interpolated."""
    mouth_motion: Floats
    """The change since the adjacent sample around the mouth, less half that of the upper face."""


def track_faces(
    images: Sequence[Pixels], detections: Mapping[int, Sequence[Detection]]
) -> list[FaceTrack]:
    """`images` are one shot's luma samples. `detections` is keyed by sample index."""
    tracks: list[FaceTrack] = []
    miss_counts: dict[int, int] = {}  # of the active tracks, by index
    for previous, current in pairwise([0, *sorted({*detections, len(images) - 1})]):
        for index in miss_counts:
            _propagate(tracks[index], images, range(previous, current + 1))
        unmatched = set(miss_counts)
        for detection in detections.get(current, []):
            overlaps = {
                index: detection.box.measure_overlap(Box(*tracks[index].boxes[current]))
                for index in unmatched
            }
            index = max(overlaps, key=overlaps.__getitem__, default=-1)
            if overlaps.get(index, 0) >= _MIN_MATCH_OVERLAP:
                unmatched.remove(index)
                _correct_drift(tracks[index], detection, previous, current)
            else:
                index = len(tracks)
                tracks.append(_start_track(images, detection, previous, current))
            miss_counts[index] = 0
        for index in sorted(unmatched) if current in detections else []:
            tracks[index].confidence[previous : current + 1] *= _ramp(previous, current)[::-1]
            miss_counts[index] += 1
            if miss_counts[index] == _MAX_MISSED_DETECTIONS:
                del miss_counts[index]
    return tracks


def _ramp(first: int, last: int) -> Floats:
    return np.linspace(0, 1, last + 1 - first)


def _start_track(
    images: Sequence[Pixels], detection: Detection, previous: int, current: int
) -> FaceTrack:
    count = len(images)
    track = FaceTrack(np.full((count, 4), np.nan), np.zeros(count), np.zeros(count))
    track.boxes[current], track.confidence[current] = detection.box, detection.score
    _propagate(track, images, range(current, previous - 1, -1))
    return track


def _correct_drift(track: FaceTrack, detection: Detection, previous: int, current: int) -> None:
    samples, ramp = slice(previous, current + 1), _ramp(previous, current)
    track.boxes[samples] += np.outer(ramp, detection.box - track.boxes[current])
    track.confidence[samples] += ramp * (detection.score - track.confidence[current])


def _propagate(track: FaceTrack, images: Sequence[Pixels], samples: range) -> None:
    """Fill in `samples`, forwards or backwards, from the first of them."""
    for known, sample in pairwise(samples):
        box = track.boxes[known]
        template = _extract_patch(images[known], box)
        shift = _find_shift(template, _extract_patch(images[sample], box, _SEARCH_RADIUS))
        track.boxes[sample] = box + np.tile(shift * (box[2:] - box[:2]) / _PATCH_SIDE, 2)
        change = np.abs(_extract_patch(images[sample], track.boxes[sample]) - template)
        motion = change[_MOUTH].mean() - _UPPER_FACE_WEIGHT * change[_UPPER_FACE].mean()
        track.mouth_motion[max(known, sample)] = motion / (template.std() + _CONTRAST_FLOOR)
        track.confidence[sample] = track.confidence[known]


def _extract_patch(image: Pixels, box: Floats, margin: int = 0) -> Floats:
    from scipy.ndimage import map_coordinates

    steps = (np.arange(-margin, _PATCH_SIDE + margin) + 0.5) / _PATCH_SIDE
    left, top, right, bottom = box * np.tile(image.shape[::-1], 2) - 0.5
    grid = np.meshgrid(top + steps * (bottom - top), left + steps * (right - left), indexing="ij")
    patch: Floats = map_coordinates(image, grid, np.float32, order=1, mode="nearest")
    return patch


def _find_shift(template: Floats, search_area: Floats) -> Floats:
    """Return the (x, y) shift of least squared error, refined to subpixel by a parabola."""
    differences = sliding_window_view(search_area, template.shape) - template
    errors = np.einsum("yxij,yxij->yx", differences, differences)
    offsets = np.arange(-_SEARCH_RADIUS, _SEARCH_RADIUS + 1)
    errors = errors + np.hypot(*np.meshgrid(offsets, offsets))  # a flat patch does not move
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    shift = []
    for profile, index in ((errors[row], column), (errors[:, column], row)):
        before, best, after = np.pad(profile, 1, "reflect")[index : index + 3]
        shift.append(offsets[index] + (before - after) / (2 * (before - 2 * best + after) + 1e-6))
    return np.array(shift)
