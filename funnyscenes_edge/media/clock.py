"""Playback time: 0 is the container's start time, and timestamp discontinuities are removed."""

import av
from av.container import InputContainer
from av.format import Flags

# FFmpeg's dts_delta_threshold: a shorter gap is lost data, and later timestamps are kept.
MAX_GAP_SECONDS = 10.0
_MAX_REORDERING_SECONDS = 0.5
# Soft telecine and variable-rate encoders leave shorter gaps.
_MIN_LOSS_SECONDS, _MIN_LOSS_FRAMES = 0.07, 1.6


class Clock:
    """Maps the timestamps of one stream's frames, given in order, to playback time."""

    def __init__(self, origin: float, allows_discontinuities: bool) -> None:
        self._origin = origin
        self._allows_discontinuities = allows_discontinuities
        self._started = False
        self.position = 0.0
        """End time of the last frame, in seconds."""

    @classmethod
    def from_container(cls, container: InputContainer) -> Clock:
        return cls(get_start_time(container), allows_discontinuities(container))

    def advance(self, timestamp: float | None, duration: float) -> float:
        """Return the playback time of the next frame, which lasts `duration` seconds."""
        start = self.position if timestamp is None else timestamp - self._origin
        step = start - self.position
        if (
            self._allows_discontinuities
            and self._started
            and not -_MAX_REORDERING_SECONDS <= step <= MAX_GAP_SECONDS
        ):
            self._origin += step
            start = self.position
        self._started = True
        self.position = start + duration
        return start

    def is_packet_loss(self, gap_seconds: float, frame_duration: float) -> bool:
        """Whether a gap between frames means lost data, as it does in a broadcast stream."""
        min_gap = max(_MIN_LOSS_SECONDS, _MIN_LOSS_FRAMES * frame_duration)
        return self._allows_discontinuities and min_gap < gap_seconds <= MAX_GAP_SECONDS


def allows_discontinuities(container: InputContainer) -> bool:
    return bool(container.format.flags & Flags.ts_discont.value)


def get_start_time(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base
