"""Crop planning, from scripted face tracks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.analysis.video.face_tracks import FaceTrack
from funnyscenes_edge.analysis.video.shot_subjects import SAMPLES_PER_SECOND, ShotSubjects
from funnyscenes_edge.core.geometry import Box
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.delivery.reframing.crops import plan_crops
from funnyscenes_edge.media.cropping import get_crop

RELATIVE_ASPECT = (9 / 16) / (16 / 9)
SECONDS = 8
TIMES = np.arange(SECONDS * SAMPLES_PER_SECOND) / SAMPLES_PER_SECOND
SPEECH = [Span(0, 2 * SECONDS)]


def make_track(x, is_speaking=False, width=0.1):
    centers = np.broadcast_to(x, TIMES.shape)
    boxes = np.array([Box.from_center(center, 0.35, width, 0.25) for center in centers])
    return FaceTrack(boxes, np.full(len(TIMES), 0.3), np.full(len(TIMES), 0.08) * is_speaking)


def make_shot(*tracks, start=0, bars=(0.0, 0.0)):
    bodies = np.full((len(TIMES), 4), np.nan)
    return ShotSubjects(start, start + SECONDS, start + TIMES, bars, list(tracks), bodies)


def list_crops(shots, speech=SPEECH, times=TIMES):
    paths = plan_crops(shots, speech, RELATIVE_ASPECT)
    return [get_crop(paths, time) for time in times]


def contains_face(crop, track, index):
    return crop.measure_overlap(Box(*track.boxes[index])) > 0.999


def test_crop_holds_still_while_a_face_sways():
    assert len(set(list_crops([make_shot(make_track(0.3 + 0.04 * np.sin(3 * TIMES)))]))) == 1


def test_crop_pans_only_while_a_face_moves():
    track = make_track(np.interp(TIMES, [3, 5], [0.2, 0.8]))
    crops = list_crops([make_shot(track)])
    assert all(contains_face(crop, track, index) for index, crop in enumerate(crops))
    steps = np.diff([crop.left for crop in crops])
    assert np.abs(steps[(TIMES[1:] < 2) | (TIMES[1:] > 6)]).max() < 1e-6
    assert -1e-6 < steps.min() <= steps.max() < 0.03


def test_crop_jumps_at_a_cut():
    shots = [make_shot(make_track(0.2)), make_shot(make_track(0.8), start=SECONDS)]
    crops = list_crops(shots, times=[0, SECONDS - 1 / 60, SECONDS, 2 * SECONDS - 1])
    assert [crop.center[0] for crop in crops] == pytest.approx([0.2, 0.2, 0.8, 0.8])


def test_crop_cuts_to_each_speaker_in_a_two_shot():
    shot = make_shot(make_track(0.25, TIMES < 4), make_track(0.75, TIMES >= 4))
    centers = np.array([crop.center[0] for crop in list_crops([shot])])
    assert centers[TIMES < 3.7] == pytest.approx(0.25)
    assert centers[TIMES > 4.3] == pytest.approx(0.75)
    assert np.count_nonzero(np.diff(centers)) == 1


def test_crop_holds_still_when_a_face_is_lost_and_found_again():
    before, after = make_track(0.3), make_track(0.33)
    before.boxes[TIMES >= 4] = after.boxes[TIMES < 4] = np.nan
    assert len(set(list_crops([make_shot(before, after)]))) == 1


def test_crop_includes_two_faces_that_fit():
    tracks = make_track(0.42, TIMES < 4), make_track(0.58, TIMES >= 4)
    for crop in list_crops([make_shot(*tracks)]):
        assert crop.width == pytest.approx(RELATIVE_ASPECT)
        assert all(contains_face(crop, track, 0) for track in tracks)


@pytest.mark.parametrize(
    "tracks", [[make_track(0.5, width=0.5)], [make_track(0.25), make_track(0.75)]]
)
def test_crop_widens_for_subjects_that_do_not_fit(tracks):
    (crop,) = set(list_crops([make_shot(*tracks)], speech=[]))
    assert all(contains_face(crop, track, 0) for track in tracks)


def test_shot_without_a_subject_keeps_its_active_picture():
    assert set(list_crops([make_shot(bars=(0.0, 0.125))])) == {Box(0, 0.125, 1, 0.875)}


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3), st.floats(0, 0.2), st.floats(0, 0.2))
def test_crop_has_the_aspect_ratio_and_excludes_the_bars(waypoints, side_bar, top_bar):
    track = make_track(np.interp(TIMES, [0, 4, 8], waypoints), width=0.05)
    picture = Box(side_bar, top_bar, 1 - side_bar, 1 - top_bar)
    for crop in list_crops([make_shot(track, bars=(side_bar, top_bar))], times=TIMES[::8]):
        assert crop.width / crop.height == pytest.approx(RELATIVE_ASPECT)
        assert picture.intersect(crop).area == pytest.approx(crop.area, abs=1e-5)
