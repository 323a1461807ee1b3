"""Video decoding, as frames that are scaled on demand."""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import takewhile

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from funnyscenes_edge.core.arrays import Pixels
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.resources import ResourcePlan
from funnyscenes_edge.media.decoding import (
    DamageLog,
    DecoderOptions,
    decode_stream,
)
from funnyscenes_edge.media.source import Source, check_frame_size

# Averaging this many source pixels per axis approximates a full area filter, at far less cost.
_SUPERSAMPLING_FACTOR = 6
_MAX_PREFETCH_PIXELS, _MAX_PREFETCH_FRAMES = 16 * 1920 * 1080, 64
HD_PIXEL_COUNT = 1280 * 720
_LOW_LATENCY_OPTIONS = DecoderOptions()
TIME_TOLERANCE = 1e-4
"""Timestamps closer than this, in seconds, identify the same frame."""


class _Scaler:
    """Caches one FFmpeg scaler per output size, since creating one costs more than using it."""

    def __init__(self, pixel_aspect: float) -> None:
        self.pixel_aspect = pixel_aspect
        self._reformatters: defaultdict[tuple[int, int], VideoReformatter] = defaultdict(
            VideoReformatter
        )

    def scale_upright(self, frame: av.VideoFrame, width: int, height: int) -> Pixels:
        quarter_turns = count_quarter_turns(frame)
        size = (height, width) if quarter_turns % 2 else (width, height)
        intermediate_size = size[0] * _SUPERSAMPLING_FACTOR, size[1] * _SUPERSAMPLING_FACTOR
        if frame.width > 3 * intermediate_size[0]:
            frame = self._reformatters[intermediate_size].reformat(
                frame, *intermediate_size, interpolation="POINT", threads=1
            )
        scaled = self._reformatters[size].reformat(
            frame,
            *size,
            format="rgba" if has_alpha(frame) else "rgb24",
            interpolation="AREA",
            threads=1,
        )
        pixels = scaled.to_ndarray().astype(np.uint8, copy=False)
        if pixels.shape[2] == 4:  # composite over black
            pixels = (pixels[..., :3] * (pixels[..., 3:] / 255)).round().astype(np.uint8)
        return np.rot90(pixels, quarter_turns) if quarter_turns else pixels


@dataclass(frozen=True)
class Frame(Span):
    decoded: av.VideoFrame
    _scaler: _Scaler

    def to_thumbnail(self, width: int, height: int) -> Pixels:
        """Return the frame as RGB of a landscape size. A portrait frame is rotated by 90 degrees,
        since stretching it would distort its motion."""
        if self._aspect_ratio < 1:
            return np.rot90(self._scaler.scale_upright(self.decoded, height, width))
        return self._scaler.scale_upright(self.decoded, width, height)

    def scale_to(self, side: int) -> Pixels:
        """Return upright RGB at the display aspect ratio, whose shorter side is `side` pixels."""
        width, height = (
            max(side, round(side * self._aspect_ratio)),
            max(side, round(side / self._aspect_ratio)),
        )
        return self._scaler.scale_upright(self.decoded, width, height)

    def resize(self, width: int, height: int) -> Pixels:
        """Return upright RGB of exactly this size."""
        return self._scaler.scale_upright(self.decoded, width, height)

    def centre_square(self, side: int) -> Pixels:
        return crop_centre_square(self.scale_to(side))

    @property
    def display_size(self) -> tuple[int, int]:
        """Width and height after rotation, in square pixels."""
        size = round(self.decoded.width * self._scaler.pixel_aspect), self.decoded.height
        return size[::-1] if count_quarter_turns(self.decoded) % 2 else size

    @property
    def _aspect_ratio(self) -> float:
        width, height = self.display_size
        return width / height


def read_frames(
    source: Source,
    damage: DamageLog,
    since: float = 0.0,
    to_analyse: bool = False,
    device_type: str | None = None,
) -> Iterator[Frame]:
    """Yield every frame that starts at `since` or later."""
    options = DecoderOptions(
        1 if device_type else ResourcePlan().decoder_thread_count,
        skip_loop_filter=to_analyse and source.pixels >= HD_PIXEL_COUNT,
        device_type=device_type,
    )
    frames = _prefetch_frames(read_frames_around(source, damage, since, options), source)
    return (frame for frame in frames if not since or frame.start > since - TIME_TOLERANCE)


def read_frames_in(source: Source, span: Span, to_analyse: bool = False) -> Iterator[Frame]:
    """Yield every frame that starts in `span`."""
    frames = read_frames(source, DamageLog(), max(0.0, span.start), to_analyse)
    return takewhile(lambda frame: frame.start < span.end - TIME_TOLERANCE, frames)


def read_frames_around(
    source: Source, damage: DamageLog, since: float, options: DecoderOptions = _LOW_LATENCY_OPTIONS
) -> Iterator[Frame]:
    """Yield frames from the key frame before `since`. A damaged span repeats the last decoded
    frame, so later frames keep their indices."""
    frame_duration, index = float(1 / source.frame_rate), source.video_stream or 0
    scaler = _Scaler(float(source.video_format.pixel_aspect))
    previous: Frame | None = None
    for span, decoded in decode_stream(source, index, frame_duration, damage, since, options):
        check_frame_size(decoded.width, decoded.height)
        if previous and damage.overlaps_last(gap := Span(previous.end, span.start)):
            for offset in range(round(gap.duration / frame_duration)):
                start = gap.start + offset * frame_duration
                yield Frame(start, start + frame_duration, previous.decoded, scaler)
        # Formats without presentation timestamps can report them out of order.
        start = span.start if not previous or span.start > previous.start else previous.end
        previous = Frame(start, start + frame_duration, decoded, scaler)
        yield previous


def _prefetch_frames(frames: Iterator[Frame], source: Source) -> Iterator[Frame]:
    """Decode in a background thread while the consumer scales frames and runs inference."""
    count = min(_MAX_PREFETCH_FRAMES, 1 + _MAX_PREFETCH_PIXELS // max(1, source.pixels))
    with ThreadPoolExecutor(1) as decoder:
        pending = deque(decoder.submit(next, frames, None) for _ in range(count))
        while frame := pending.popleft().result():
            pending.append(decoder.submit(next, frames, None))
            yield frame


def crop_centre_square(image: Pixels) -> Pixels:
    side = min(image.shape[:2])
    top, left = ((length - side) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side].copy()


def has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(part.is_alpha for part in frame.format.components)


def count_quarter_turns(frame: av.VideoFrame) -> int:
    """Return the number of anticlockwise quarter turns that make `frame` upright."""
    return round(frame.rotation / 90) % 4
