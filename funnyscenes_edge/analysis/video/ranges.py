"""Shots in one range of a title, with the cuts that a pass over the whole title finds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from funnyscenes_edge.analysis.video.features import ShotFeatures, extract_shot_features
from funnyscenes_edge.analysis.video.shots import CONTEXT_FRAMES, ShotDetector
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.errors import MediaError, SeekError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import TIME_TOLERANCE, Frame, read_frames
from funnyscenes_edge.media.hardware_decoding import find_hardware_decoder
from funnyscenes_edge.media.source import Source


def extract_range_features(
    source: Source,
    frame_times: Floats,
    span: Span,
    shot_graph: Graph,
    encoder: Graph,
    report: Callable[[Iterable[Frame]], Iterator[Frame]],
) -> list[ShotFeatures]:
    """Return the shots that cover `span`. The first and last are cut off where decoding was.
    If a hardware decoder fails, the range is decoded again in software."""
    first, end = np.searchsorted(frame_times[:-1], [span.start, span.end]).tolist()

    def extract_features(device_type: str | None) -> list[ShotFeatures]:
        detector = ShotDetector.create_aligned(first, shot_graph)
        starts = frame_times[:-1][detector.first_frame : end + CONTEXT_FRAMES]
        frames = _read_indexed(source, starts, detector.first_frame, device_type)
        return list(extract_shot_features(report(frames), detector, encoder))

    if device_type := find_hardware_decoder(source, span.middle):
        with suppress(MediaError, SeekError):
            return extract_features(device_type)
    return extract_features(None)


def _read_indexed(
    source: Source, starts: Floats, first_index: int, device_type: str | None
) -> Iterator[Frame]:
    """Yield the frames at `starts`, and raise `SeekError` if one is elsewhere or damaged."""
    damage, start_time = DamageLog(), float(starts[0]) if first_index else 0.0
    frames = read_frames(replace(source, seekable=True), damage, start_time, True, device_type)
    for start in starts:
        frame = next(frames, None)
        if frame is None or abs(max(0, frame.start) - start) > TIME_TOLERANCE or damage.spans:
            raise SeekError(f"the frame at {start:.3f} s does not match the index")
        yield frame
