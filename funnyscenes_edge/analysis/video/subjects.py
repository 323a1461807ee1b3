"""Detects the faces and bodies in a frame."""

from dataclasses import dataclass

import numpy as np

from funnyscenes_edge.core.arrays import Floats, Pixels
from funnyscenes_edge.core.errors import PackError
from funnyscenes_edge.core.geometry import FULL_FRAME, Box
from funnyscenes_edge.inference.models import Graph, Models
from funnyscenes_edge.media.frames import Frame

INPUT_WIDTH, INPUT_HEIGHT = 640, 352
SUBJECT_THRESHOLD = 0.07
"""An open-vocabulary detector's scores are low: a clear face gets 0.2 to 0.7."""
_MIN_RELATIVE_SCORE = 0.33  # of the frame's best; set dressing often scores below it
_MAX_OVERLAP = 0.5


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float


@dataclass(frozen=True)
class Subjects:
    """Each list is in descending order of score."""

    faces: list[Detection]
    bodies: list[Detection]


def get_subject_graph(models: Models) -> Graph:
    if not models.get_chain("subjects"):
        raise PackError("the pack has no subjects slot: run 'funnyscenes-export pack'")
    return models.get_graph("subjects")


def scale_for_detection(frame: Frame) -> Pixels:
    """Return upright RGB at the largest size that fits the detector's input."""
    width, height = frame.display_size
    scale = min(INPUT_WIDTH / width, INPUT_HEIGHT / height)
    return frame.resize(max(1, round(width * scale)), max(1, round(height * scale)))


def pad_for_detection(image: Pixels) -> Pixels:
    height, width = image.shape[:2]
    return np.pad(image, ((0, INPUT_HEIGHT - height), (0, INPUT_WIDTH - width), (0, 0)))


def detect_subjects(image: Pixels, graph: Graph) -> Subjects:
    """`image` comes from `scale_for_detection`."""
    outputs = graph(images=pad_for_detection(image)[np.newaxis])
    scale = np.tile([INPUT_WIDTH / image.shape[1], INPUT_HEIGHT / image.shape[0]], 2)
    boxes = outputs["boxes"][0] * scale
    return Subjects(*(_suppress_overlaps(boxes, outputs[name][0]) for name in ("face", "body")))


def _suppress_overlaps(boxes: Floats, scores: Floats) -> list[Detection]:
    """Non-maximum suppression. A row of `boxes` is center x, center y, width and height."""
    kept: list[Detection] = []
    threshold = max(SUBJECT_THRESHOLD, _MIN_RELATIVE_SCORE * float(scores.max()))
    for index in np.argsort(-scores)[: np.count_nonzero(scores > threshold)]:
        box = Box.from_center(*boxes[index].tolist()).intersect(FULL_FRAME)
        if box.area and all(box.measure_overlap(other.box) < _MAX_OVERLAP for other in kept):
            kept.append(Detection(box, float(scores[index])))
    return kept
