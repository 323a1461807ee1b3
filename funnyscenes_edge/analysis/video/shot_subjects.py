"""The shots of a clip, each with its black bars, face tracks and bodies, from one decoding pass."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from funnyscenes_edge.analysis.video.face_tracks import FaceTrack, track_faces
from funnyscenes_edge.analysis.video.letterbox import Bars, measure_bars
from funnyscenes_edge.analysis.video.shots import ShotDetector
from funnyscenes_edge.analysis.video.subjects import detect_subjects, scale_for_detection
from funnyscenes_edge.core.arrays import Floats, Pixels
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.media.frames import TIME_TOLERANCE, Frame

SAMPLES_PER_SECOND = 12
_COLOR_SAMPLE_INTERVAL = 6
_MAX_DETECTION_INTERVAL = 3 * SAMPLES_PER_SECOND
_MIN_CHANGE_LEVEL, _MIN_CHANGED_SHARE = 20, 0.08


@dataclass(frozen=True)
class ShotSubjects(Span):
    times: Floats
    """Of the sampled frames. Empty if the shot is shorter than the sampling interval."""
    bars: Bars
    faces: list[FaceTrack]
    bodies: Floats
    """The most confident body in each sample that the detector read, and NaN elsewhere."""


@dataclass(frozen=True)
class _Sample:
    time: float
    luma: Pixels
    color: Pixels | None


def find_shot_subjects(
    frames: Iterable[Frame], shot_graph: Graph, subject_graph: Graph
) -> Iterator[ShotSubjects]:
    pending = deque[_Sample]()

    def sample_frames() -> Iterator[Frame]:
        sample_count = 0
        for index, frame in enumerate(frames):
            if index % max(1, round(1 / (SAMPLES_PER_SECOND * frame.duration))) == 0:
                image = scale_for_detection(frame)
                color = None if sample_count % _COLOR_SAMPLE_INTERVAL else image
                pending.append(_Sample(frame.start, image[..., 1].copy(), color))
                sample_count += 1
            yield frame

    for shot in ShotDetector(shot_graph).detect(sample_frames()):
        count = sum(sample.time < shot.end - TIME_TOLERANCE for sample in pending)
        yield _analyze_shot(shot, [pending.popleft() for _ in range(count)], subject_graph)


def _analyze_shot(shot: Span, samples: Sequence[_Sample], graph: Graph) -> ShotSubjects:
    times, bodies = np.array([item.time for item in samples]), np.full((len(samples), 4), np.nan)
    if not samples:
        return ShotSubjects(shot.start, shot.end, times, (None, None), [], bodies)
    images = _select_detector_images(samples)
    found = parallel_map(partial(detect_subjects, graph=graph), images.values(), graph.stream_count)
    subjects = dict(zip(images, found, strict=True))
    for index, item in subjects.items():
        bodies[index] = item.bodies[0].box if item.bodies else np.nan
    lumas = [sample.luma for sample in samples]
    faces = track_faces(lumas, {index: item.faces for index, item in subjects.items()})
    same_size = (luma for luma in lumas if luma.shape == lumas[0].shape)
    bars = measure_bars(reduce(np.maximum, same_size))
    return ShotSubjects(shot.start, shot.end, times, bars, faces, bodies)


def _select_detector_images(samples: Sequence[_Sample]) -> dict[int, Pixels]:
    """Select one image a second, but fewer while little changes, since tracking then suffices."""
    colored = [(index, item.color) for index, item in enumerate(samples) if item.color is not None]
    if not colored:
        return {0: np.dstack([samples[0].luma] * 3)}
    selected = colored[:1]
    for index, image in colored[2::2]:
        previous_index, previous = selected[-1]
        if index - previous_index >= _MAX_DETECTION_INTERVAL or _has_changed(previous, image):
            selected.append((index, image))
    return dict(selected)


def _has_changed(first: Pixels, second: Pixels) -> bool:
    from scipy.ndimage import uniform_filter

    if first.shape != second.shape:
        return True
    difference = uniform_filter(first[::4, ::4, 1].astype(np.float32) - second[::4, ::4, 1], 4)
    return bool(np.mean(np.abs(difference) > _MIN_CHANGE_LEVEL) > _MIN_CHANGED_SHARE)
