"""Streaming shot boundary detection with TransNetV2."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from funnyscenes_edge.core.arrays import Pixels, batch_by_length, slide_windows
from funnyscenes_edge.core.intervals import FrameSpan
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.media.frames import Frame

THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT = 48, 27
CUT_THRESHOLD = 0.5
CONTEXT_FRAMES = 25


class ShotDetector:
    """Detects shots in consecutive frames, starting at frame index `first_frame`.

    `frame_times` accumulates each frame's start time, followed by the last frame's end time.
    """

    def __init__(self, graph: Graph, first_frame: int = 0) -> None:
        self._graph, self.first_frame = graph, first_frame
        self.frame_times: list[float] = []
        self.undecided_frames: int = graph.options["window"] * (graph.batch_size + 1)

    @classmethod
    def create_aligned(cls, frame: int, graph: Graph) -> ShotDetector:
        """Align the windows with those of a full pass, so that the cuts from `frame` on are
        identical."""
        step = graph.options["window"] - 2 * CONTEXT_FRAMES
        return cls(graph, max(0, (frame - CONTEXT_FRAMES) // step * step - CONTEXT_FRAMES))

    def detect(self, frames: Iterable[Frame]) -> Iterator[FrameSpan]:
        """Yield each shot soon after its last frame is read. If `first_frame` > 0, the first shot
        may start earlier than reported, or contain an undetected cut."""
        start, context_offset = 0, CONTEXT_FRAMES if self.first_frame else 0
        for peak in find_transition_peaks(self._predict_probabilities(frames)):
            if peak >= context_offset - 1:  # an earlier peak may be a truncated transition
                yield self._make_shot(start, context_offset + peak)
                start = context_offset + peak + 1
        if start < len(self.frame_times) - 1:
            yield self._make_shot(start, len(self.frame_times) - 2)

    def _make_shot(self, start_index: int, last_index: int) -> FrameSpan:
        start, end = self.frame_times[start_index], self.frame_times[last_index + 1]
        return FrameSpan(start, end, self.first_frame + start_index, self.first_frame + last_index)

    def _predict_probabilities(self, frames: Iterable[Frame]) -> Iterator[list[float]]:
        window_size = self._graph.options["window"]
        thumbnails = _pad_with_context(
            self._iter_thumbnails(frames), pad_start=not self.first_frame
        )
        windows = slide_windows(thumbnails, window_size, window_size - 2 * CONTEXT_FRAMES)
        for batch in batch_by_length(windows, self._graph.batch_size):
            outputs = self._graph(frames=batch)
            probabilities = np.stack([outputs["cut"], outputs["transition"]], axis=2)
            yield from probabilities[:, CONTEXT_FRAMES:-CONTEXT_FRAMES].reshape(-1, 2).tolist()

    def _iter_thumbnails(self, frames: Iterable[Frame]) -> Iterator[Pixels]:
        for frame in frames:
            self.frame_times.append(max(0.0, round(frame.start, 6)))
            yield frame.to_thumbnail(THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT)
        self.frame_times.append(round(frame.end, 6))


def _pad_with_context(thumbnails: Iterator[Pixels], pad_start: bool) -> Iterator[Pixels]:
    """Yield blocks of frames, reflection-padded at the title's ends. With edge padding, the onset
    of motion is detected as a transition."""
    recent = deque(islice(thumbnails, CONTEXT_FRAMES + 1), CONTEXT_FRAMES + 1)
    other_axes = [(0, 0)] * 3
    yield np.pad(np.stack(recent), [(CONTEXT_FRAMES * pad_start, 0), *other_axes], "reflect")
    for thumbnail in thumbnails:
        recent.append(thumbnail)
        yield thumbnail[np.newaxis]
    yield np.pad(np.stack(recent), [(0, CONTEXT_FRAMES), *other_axes], "reflect")[len(recent) :]


def find_transition_peaks(probabilities: Iterable[Sequence[float]]) -> Iterator[int]:
    """Given per-frame (cut, transition) probabilities, yield the last frame index of each shot. A
    transition yields one index, even if the cut probability peaks several times within it."""
    for is_transition, run in groupby(
        enumerate(probabilities), lambda item: max(item[1]) > CUT_THRESHOLD
    ):
        if is_transition:
            frame_index, (cut, _) = max(run, key=lambda item: item[1][0])
            if cut > CUT_THRESHOLD:
                yield frame_index
