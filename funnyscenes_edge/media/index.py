"""Frame timestamps from demuxing alone, which make sparse decoding possible."""

from collections.abc import Callable

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.media.clock import (
    MAX_GAP_SECONDS,
    Clock,
    allows_discontinuities,
    get_start_time,
)
from funnyscenes_edge.media.container import open_media
from funnyscenes_edge.media.decoding import is_truncated
from funnyscenes_edge.media.source import Source, check_duration

_ZEROED_PREFIX = bytes(8)  # recovery tools fill unreadable sectors with zeros
_PROGRESS_INTERVAL_FRAMES = 1000


def index_frames(source: Source, on_progress: Callable[[float], None]) -> Floats | None:
    """Return each frame's start time, and then the last frame's end time.

    Return None if the file is damaged, lacks timestamps or has a timestamp discontinuity.
    """
    timestamps: list[int] = []
    with open_media(source.path) as container:
        stream = container.streams[source.video_stream or 0]
        time_base, origin = float(stream.time_base or 0), get_start_time(container)
        for packet in container.demux(stream):
            if not packet.size or packet.is_discard:
                continue
            if packet.pts is None or packet.is_corrupt or memoryview(packet)[:8] == _ZEROED_PREFIX:
                return None
            timestamps.append(packet.pts)
            if len(timestamps) % _PROGRESS_INTERVAL_FRAMES == 0:
                on_progress(packet.pts * time_base - origin)
        starts = np.sort(timestamps) * time_base - origin
        if len(timestamps) < 2 or timestamps[0] != min(timestamps) or np.diff(starts).min() <= 0:
            return None
        has_discontinuity = (
            allows_discontinuities(container)
            and np.abs(np.diff(timestamps)).max() * time_base > MAX_GAP_SECONDS
        )
        frame_duration, longest_step = float(1 / source.frame_rate), np.diff(starts).max()
        has_loss = Clock.from_container(container).is_packet_loss(
            longest_step - frame_duration, frame_duration
        )
        if has_discontinuity or has_loss or is_truncated(container, starts[-1]):
            return None
    check_duration(starts[-1])
    return np.append(starts, starts[-1] + frame_duration).round(6).clip(min=0)
