"""Decoding one stream, from any time to its end, with error recovery."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Span, merge_spans
from funnyscenes_edge.media.clock import Clock, get_start_time
from funnyscenes_edge.media.container import open_media
from funnyscenes_edge.media.source import Source, check_duration

_TRUNCATION_TOLERANCE_SECONDS = 1.0
# A capture normally starts mid-GOP, which is not damage.
_MAX_FIRST_KEYFRAME_SECONDS = 2.0
# Decoder output lags its input, so an error is reported slightly before the gap that it causes.
_DECODER_DELAY_SECONDS = 1.0
# A seek can overshoot, in an open GOP or a file without an index, and is then retried earlier.
_SEEK_PREROLL_SECONDS = (0.3, 4.0, 30.0, math.inf)
_LIBVPX_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


@dataclass
class DamageLog:
    """The spans of a stream that could not be read, collected while it is decoded."""

    _spans: list[Span] = field(default_factory=list)

    def add(self, span: Span) -> None:
        self._spans[-1:] = merge_spans([*self._spans[-1:], span], _DECODER_DELAY_SECONDS)

    def overlaps_last(self, gap: Span) -> bool:
        return bool(self._spans) and self._spans[-1].overlaps(gap, _DECODER_DELAY_SECONDS)

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(merge_spans(self._spans, _DECODER_DELAY_SECONDS))


@dataclass(frozen=True)
class DecoderOptions:
    """Video decoder configuration."""

    threads: int = 1
    """Frame threads raise throughput, but each adds one frame of latency."""
    skip_loop_filter: bool = False
    """Skip deblocking, which is invisible once a large frame is downscaled."""
    device_type: str | None = None
    """FFmpeg's name of a hardware decoder."""

    def configure(self, decoder: av.CodecContext) -> None:
        decoder.thread_type, decoder.thread_count = "AUTO", self.threads
        decoder.options = {"skip_loop_filter": "all"} if self.skip_loop_filter else {}


def decode_stream(
    source: Source,
    stream_index: int,
    frame_duration: float,
    damage: DamageLog,
    since: float = 0.0,
    options: DecoderOptions | None = None,
) -> Iterator[tuple[Span, Any]]:
    """Yield each frame with its span in playback time, and add undecodable spans to `damage`.

    The first frame starts no later than `since`, if the stream does, and may be well before it.
    """
    for preroll in _SEEK_PREROLL_SECONDS:
        start = max(0.0, since - preroll)
        with open_media(source.path, options.device_type if options else None) as container:
            stream = container.streams[stream_index]
            if stream.codec_context is None:
                raise MediaError(f"there is no decoder for its {stream.type}")
            decoder = _create_decoder(stream)
            if options:
                options.configure(decoder)
            clock = Clock.from_container(container)
            packets = _read_packets(source, stream, clock, start, damage)
            frames = _decode_packets(
                packets, decoder, clock, frame_duration, damage, from_start=not start
            )
            first = next(frames, None)
            if first is None and not start:
                raise MediaError(f"none of its {stream.type} can be decoded")
            if first and (not start or first[0].start <= since):
                yield first
                yield from frames
                return


def is_truncated(container: InputContainer, read_until: float) -> bool:
    return _get_declared_duration(container) - read_until > _TRUNCATION_TOLERANCE_SECONDS


def _create_decoder(stream: Stream) -> av.CodecContext:
    """FFmpeg's native VP8 and VP9 decoders ignore the alpha plane, which libvpx decodes."""
    has_alpha_plane = any(key.lower() == "alpha_mode" for key in stream.metadata)
    if has_alpha_plane and stream.name in _LIBVPX_DECODERS:
        return av.CodecContext.create(_LIBVPX_DECODERS[stream.name], "r")
    return cast(av.CodecContext, stream.codec_context)


def _read_packets(
    source: Source, stream: Stream, clock: Clock, start: float, damage: DamageLog
) -> Iterator[av.Packet[Any]]:
    container = cast(InputContainer, stream.container)
    for other in container.streams:
        if other is not stream and source.seekable:
            other.discard = Discard.all  # most demuxers then skip its packets
    if start and source.seekable:
        container.seek(
            int((get_start_time(container) + start) / (stream.time_base or 1)), stream=stream
        )
    skipping = bool(start)
    for packet in container.demux(stream):
        if skipping and not source.seekable and packet.dts is not None:
            # The clock must see every discontinuity, but these packets need no decoding.
            timestamp, duration = (
                float(n * packet.time_base) for n in (packet.dts, packet.duration or 0)
            )
            if clock.advance(timestamp, duration) < start:
                continue
        skipping = skipping and not packet.is_keyframe
        if not skipping:
            yield packet
    ends_early = clock.position and is_truncated(container, clock.position)
    if ends_early and is_truncated(container, _find_last_packet_end(source, clock.position)):
        damage.add(Span(clock.position, _get_declared_duration(container)))


def _find_last_packet_end(source: Source, since: float) -> float:
    """Return the end time of the longest stream: one stream may be shorter without data loss."""
    with open_media(source.path) as container:
        # A timecode track's single packet spans the declared duration.
        streams = [stream for stream in container.streams if stream.type != "data"]
        ends = (
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux(*streams)
            if packet.pts is not None
        )
        return max(since, max(ends, default=0) - get_start_time(container))


def _decode_packets(
    packets: Iterator[av.Packet[Any]],
    decoder: Any,
    clock: Clock,
    frame_duration: float,
    damage: DamageLog,
    from_start: bool,
) -> Iterator[tuple[Span, Any]]:
    is_audio, started, failed_at_start = decoder.type == "audio", False, False
    for packet in packets:
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            failed_at_start |= from_start and not started
            if started:
                damage.add(Span(clock.position, clock.position + frame_duration))
            continue
        for frame in frames:
            duration = frame.samples / frame.rate if is_audio else frame_duration
            expected = clock.position
            start = clock.advance(frame.time, duration)
            check_duration(start)
            if start - expected > duration / 2:
                gap = Span(expected, start)
                lost_start = failed_at_start and not started and start > _MAX_FIRST_KEYFRAME_SECONDS
                is_lost = damage.overlaps_last(gap) or clock.is_packet_loss(gap.duration, duration)
                if lost_start or (started and is_lost):
                    damage.add(gap)
            started = True
            yield Span(start, start + duration), frame


def _get_declared_duration(container: InputContainer) -> float:
    """Return the duration that the header declares, or 0 for formats that only estimate it."""
    if not container.format.name.startswith(("mov", "matroska", "mxf", "avi")):
        return 0.0
    return (container.duration or 0) / av.time_base - max(0.0, get_start_time(container))
