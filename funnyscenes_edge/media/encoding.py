"""Frame-accurate encoding of source segments into a new file."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media import loudness
from funnyscenes_edge.media.audio import read_stereo
from funnyscenes_edge.media.cropping import CropPath
from funnyscenes_edge.media.frames import read_frames_in
from funnyscenes_edge.media.rendering import (
    REC_709,
    RenderOptions,
    Size,
    is_wide_gamut,
    render_frames,
)
from funnyscenes_edge.media.source import Source

_MIN_TIMESCALE = 10_000
_TIMESTAMP_ROUNDING_SECONDS = 0.0015  # Matroska rounds timestamps to a millisecond
_LIMITED_RANGE = 1


@dataclass(frozen=True)
class Codec:
    container: str
    video_codec: str
    pixel_format: str
    video_options: dict[str, str]
    audio_codec: str = "aac"
    is_master: bool = False
    aac_bit_rate: str = "192k"


H264 = Codec("mp4", "libx264", "yuv420p", {"crf": "18", "preset": "veryfast"})
PREVIEW = replace(H264, video_options={"crf": "25", "preset": "ultrafast", "g": "12"})
PROXY = replace(
    H264, video_options={"crf": "28", "preset": "veryfast", "g": "50"}, aac_bit_rate="96k"
)
PRORES = Codec(
    "mov", "prores_ks", "yuv422p10le", {"profile": "hq", "vendor": "apl0"}, "pcm_s24le", True
)


@dataclass(frozen=True)
class Segment:
    source: Source
    span: Span
    captions: tuple[Path, Path] | None = None
    crops: Sequence[CropPath] = ()
    fade_seconds: float = 0.0
    """Of the audio, at each end."""
    overlay: tuple[Path, Path] | None = None


@dataclass(frozen=True)
class OutputFormat:
    codec: Codec
    size: Size
    frame_rate: Fraction
    loudness: float | None = None
    timecode: str | None = None
    conforms: bool = False
    """Duplicate or drop frames for a constant `frame_rate`; otherwise timestamps are kept."""


def encode_segments(
    path: Path,
    segments: Sequence[Segment],
    output_format: OutputFormat,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    flags = {"movflags": "+faststart"} if output_format.codec.container == "mp4" else {}
    try:
        with av.open(
            f"file:{path.absolute()}", "w", output_format.codec.container, flags
        ) as container:
            writer = _Writer(
                container, output_format, any(segment.source.audio_streams for segment in segments)
            )
            for segment in segments:
                writer.write_segment(segment, on_progress)
            writer.finish()
    except OSError:
        raise
    except av.FFmpegError as error:
        raise MediaError(f"encoding failed: {error.strerror}") from error


class _Writer:
    def __init__(
        self, container: OutputContainer, output_format: OutputFormat, has_audio: bool
    ) -> None:
        self._container, self._format, codec = container, output_format, output_format.codec
        rate = output_format.frame_rate
        self._time_base = Fraction(1, rate.numerator * math.ceil(_MIN_TIMESCALE / rate.numerator))
        video = container.add_stream(codec.video_codec, rate, codec.video_options)
        assert isinstance(video, av.VideoStream)
        video.cctx.width, video.cctx.height = output_format.size
        video.cctx.pix_fmt, video.cctx.thread_type = codec.pixel_format, "AUTO"
        video.time_base = video.cctx.time_base = self._time_base
        video.metadata.update(
            {"timecode": output_format.timecode} if output_format.timecode else {}
        )
        self._video, self._audio = video, None
        if has_audio:
            # The default coder can take minutes over a pure tone.
            options = (
                {"aac_coder": "fast", "b": codec.aac_bit_rate} if codec.audio_codec == "aac" else {}
            )
            audio = container.add_stream(codec.audio_codec, loudness.RATE, options, layout="stereo")
            assert isinstance(audio, av.AudioStream)
            self._audio = audio
        self._seconds_written, self._samples_written = 0.0, 0

    def write_segment(self, segment: Segment, on_progress: Callable[[], None]) -> None:
        images = self._render_segment(segment)
        if (first := next(images, None)) is None:
            raise MediaError(f"it has no video frame at {segment.span.start:.1f} s")
        span = Span(first[0].start, segment.span.end)
        if self._format.conforms:
            span = Span(
                span.start,
                span.start
                + round(span.duration * self._format.frame_rate) / self._format.frame_rate,
            )
        if not self._seconds_written:
            self._set_color_tags(first[1])
        samples = loudness.normalize_loudness(
            read_stereo(segment.source, span, loudness.RATE), self._format.loudness
        )
        samples, samples_sent = loudness.fade_edges(samples, segment.fade_seconds), 0
        for interval, image in self._retime_frames(chain([first], images), span):
            start, end = (
                self._to_pts(self._seconds_written + time)
                for time in (interval.start, interval.end)
            )
            image.pts, image.duration, image.time_base = start, end - start, self._time_base
            image.pict_type = PictureType.NONE
            self._container.mux(self._video.encode(image))
            samples_due = min(len(samples), round(interval.end * loudness.RATE))
            if self._audio and samples_due > samples_sent:
                frame = loudness.to_audio_frame(
                    samples[samples_sent:samples_due], self._samples_written + samples_sent
                )
                self._container.mux(self._audio.encode(frame))
                samples_sent = samples_due
            on_progress()
        self._seconds_written, self._samples_written = (
            self._seconds_written + span.duration,
            self._samples_written + samples_sent,
        )

    def finish(self) -> None:
        self._container.mux(self._video.encode(None))
        if self._audio:
            self._container.mux(self._audio.encode(None))

    def _render_segment(self, segment: Segment) -> Iterator[tuple[Span, av.VideoFrame]]:
        codec = self._format.codec
        return render_frames(
            read_frames_in(segment.source, segment.span),
            RenderOptions(
                self._format.size,
                codec.pixel_format,
                codec.is_master,
                captions=segment.captions,
                crops=segment.crops,
                overlay=segment.overlay,
            ),
        )

    def _retime_frames(
        self, images: Iterator[tuple[Span, av.VideoFrame]], span: Span
    ) -> Iterator[tuple[Span, av.VideoFrame]]:
        """Yield each image with its display interval, relative to `span.start`."""
        rate, (interval, image) = float(self._format.frame_rate), next(images)
        for next_interval, next_image in chain(images, [(Span(span.end, span.end), image)]):
            start, end = interval.start - span.start, next_interval.start - span.start
            if self._format.conforms:
                for frame in range(round(start * rate), round(min(end, span.duration) * rate)):
                    yield Span(frame / rate, (frame + 1) / rate), image
            else:
                yield Span(start, end), image
            interval, image = next_interval, next_image

    def _to_pts(self, seconds: float) -> int:
        snapped = round(seconds * self._format.frame_rate) / self._format.frame_rate
        return round(
            (snapped if abs(snapped - seconds) < _TIMESTAMP_ROUNDING_SECONDS else seconds)
            / self._time_base
        )

    def _set_color_tags(self, image: av.VideoFrame) -> None:
        codec, tags = (
            self._video.cctx,
            (image.colorspace, image.color_primaries, image.color_trc),
        )
        codec.colorspace, codec.color_primaries, codec.color_trc = (
            tags if is_wide_gamut(image) else (REC_709,) * 3
        )
        codec.color_range = _LIMITED_RANGE
