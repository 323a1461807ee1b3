"""CEA-608 captions, from a caption track, an ancillary data track or the video packets."""

import re
from collections.abc import Iterator
from itertools import batched, islice

from av.container import InputContainer
from av.stream import Stream

from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.timecode import Timecode
from funnyscenes_edge.media.broadcast_subtitles import SCC_FRAME_RATE, parse_scc
from funnyscenes_edge.media.clock import Clock
from funnyscenes_edge.media.cues import normalize_cues

CAPTION_DECODER = "cc_dec"
_CARRIER_CODECS = frozenset({"h264", "hevc", "mpeg2video", "smpte_436m_anc"})
_PROBE_PACKET_COUNT = 60
# Each header ends with the number of byte triplets that follow: ATSC A/53 user data, and a
# SMPTE 334 caption distribution packet with or without a timecode section.
_A53_HEADER = re.compile(rb"GA94\x03(.).", re.DOTALL)
_CDP_HEADER = re.compile(rb"\x96\x69.{5}(?:\x71.{4})?\x72(.)", re.DOTALL)
_DVD_USER_DATA = re.compile(rb"\x00\x00\x01\xb2CC\x01\xf8(.)((?:[\xfe\xff]..)+)", re.DOTALL)
_TRIPLET_COUNT_MASK, _TRIPLET_TYPE_MASK, _VALID_FIELD_ONE = 0x1F, 0x07, 0x04
_ERASE_DISPLAY = b"\x94\x2c"
_PADDING = b"\x80\x80", b"\x00\x00"


def find_caption_carrier(container: InputContainer, video_stream: int | None) -> int | None:
    """Return the index of the data or video stream whose first packets hold caption data."""
    streams = [
        stream
        for stream in container.streams
        if stream.name in _CARRIER_CODECS
        and (stream.type == "data" or stream.index == video_stream)
    ]
    packets = container.demux(*streams) if streams else ()
    for packet in islice(packets, _PROBE_PACKET_COUNT):
        stream = container.streams[packet.stream_index]
        if any(_extract_byte_pairs(bytes(packet), stream)):
            return stream.index
    return None


def read_closed_captions(container: InputContainer, stream_index: int) -> list[Line]:
    """Return the cues of channel CC1. Packets are only demuxed, so no video is decoded."""
    stream, clock = container.streams[stream_index], Clock.from_container(container)
    timed_pairs: list[tuple[float, bytes]] = []
    for packet in container.demux(stream):
        if not packet.size:
            continue
        unit, dts = float(packet.time_base), packet.pts if packet.dts is None else packet.dts
        time = clock.advance(None if dts is None else dts * unit, (packet.duration or 0) * unit)
        if packet.pts is not None and dts is not None:
            time += (packet.pts - dts) * unit
        pairs = _extract_byte_pairs(bytes(packet), stream)
        timed_pairs += [(time + delay, pair) for delay, pair in pairs if pair not in _PADDING]
    timed_pairs.sort(key=lambda item: item[0])  # from decoding order to presentation order
    timed_pairs.append((clock.position, _ERASE_DISPLAY))  # ends the last caption with its stream
    timecode = Timecode.starting_at(None, SCC_FRAME_RATE)
    scc_lines = (
        f"{timecode.format_label(max(0, round(time * SCC_FRAME_RATE)))}\t{pair.hex()}"
        for time, pair in timed_pairs
    )
    return normalize_cues(parse_scc("\n".join(scc_lines)).cues)


def _extract_byte_pairs(data: bytes, stream: Stream) -> Iterator[tuple[float, bytes]]:
    """Yield the byte pairs of field 1, each with its delay from the packet's timestamp."""
    if stream.name == CAPTION_DECODER:
        yield from _select_field_one(data)
        return
    for header in (_CDP_HEADER if stream.type == "data" else _A53_HEADER).finditer(data):
        count = header[1][0] & _TRIPLET_COUNT_MASK
        yield from _select_field_one(data[header.end() : header.end() + 3 * count])
    if stream.name == "mpeg2video" and (gop_data := _DVD_USER_DATA.search(data)):
        # One block holds both fields of every frame in the GOP. Its top bit gives their order.
        first_triplet = 0 if gop_data[1][0] & 0x80 else 3
        for frame, offset in enumerate(range(first_triplet, len(gop_data[2]), 6)):
            yield float(frame / SCC_FRAME_RATE), gop_data[2][offset + 1 : offset + 3]


def _select_field_one(triplets: bytes) -> Iterator[tuple[float, bytes]]:
    for flags, *pair in batched(triplets, 3, strict=False):
        if flags & _TRIPLET_TYPE_MASK == _VALID_FIELD_ONE and len(pair) == 2:
            yield 0.0, bytes(pair)
