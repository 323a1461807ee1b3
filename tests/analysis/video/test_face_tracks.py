import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from funnyscenes_edge.analysis.video.face_tracks import track_faces
from funnyscenes_edge.analysis.video.subjects import Detection
from funnyscenes_edge.core.geometry import Box


def test_tracks_follow_faces_between_detections_and_tell_speech_from_head_motion():
    texture = gaussian_filter(np.random.default_rng(0).uniform(-400, 700, (40, 40)), 2)
    lefts = 30 + np.round(25 * np.sin(np.arange(24) / 4)).astype(int)
    images = np.full((24, 100, 200), 60, np.uint8)
    for index, (image, left) in enumerate(zip(images, lefts, strict=True)):
        image[20:60, left : left + 40] = image[20:60, 140:180] = texture.clip(0, 255)
        image[46 : 48 + 5 * (index % 2), 153:167] = 0  # the static face's mouth

    def detect_faces(index):
        edges = lefts[index] / 200, 0.7
        return [Detection(Box(left, 0.2, left + 0.2, 0.6), 0.3) for left in edges]

    listener, speaker = track_faces(images, {index: detect_faces(index) for index in (4, 16)})
    assert listener.boxes[:, 0] == pytest.approx(lefts / 200, abs=0.01)
    assert abs(listener.mouth_motion.mean()) < 0.02
    assert speaker.mouth_motion.mean() > 0.1
