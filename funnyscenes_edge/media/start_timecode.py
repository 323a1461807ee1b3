"""A file's start timecode, converted from its timecode track's rate to the video's."""

import re
from fractions import Fraction
from pathlib import Path

from av.container import InputContainer

from funnyscenes_edge.core.timecode import TIMECODE_PATTERN, Timecode
from funnyscenes_edge.media.container import find_tag

_TRACK_RATES = (24, 25, 30, 48, 50, 60, 100, 120)
_TMCD_SAMPLE_SIZE = 4  # one big-endian frame count
_MXF_HEADER_SIZE = 2**20
# The key of a timecode component, and its RoundedTimecodeBase property (SMPTE ST 377).
_MXF_TIMECODE_BASE = re.compile(
    rb"\x02\x53\x01\x01\x0d\x01\x01\x01\x01\x01\x14\x00.{0,160}?\x15\x02\x00\x02(..)", re.DOTALL
)


def read_start_timecode(container: InputContainer, path: Path, frame_rate: Fraction) -> str | None:
    label, video_rate = find_tag(container, "timecode"), max(1, round(frame_rate))
    frame_count = _read_tmcd_frame_count(container, path)
    if not label and frame_count:
        # FFmpeg gives no label for a track that sets the drop-frame flag at 24 or 25 fps.
        return Timecode(video_rate, 0, frame_count).format_label(0)
    if not (match := TIMECODE_PATTERN.fullmatch(label or "")):
        return label
    track_rates = (
        rate
        for rate in (video_rate, *_TRACK_RATES)
        if Timecode.starting_at(label, Fraction(rate)).first_frame == frame_count
    )
    track_rate = next(track_rates, None) or _read_mxf_timecode_base(container, path) or video_rate
    return f"{match[0][: match.start(5)]}{int(match[5]) * video_rate // track_rate:02}"


def has_metadata_timecode(container: InputContainer) -> bool:
    """Whether the timecode is only in a camera's metadata track, such as Sony's rtmd."""
    sample_sizes = [
        stream.index_entries[0].size
        for stream in container.streams.data
        if "timecode" in stream.metadata and len(stream.index_entries)
    ]
    return bool(sample_sizes) and _TMCD_SAMPLE_SIZE not in sample_sizes


def _read_tmcd_frame_count(container: InputContainer, path: Path) -> int | None:
    for stream in container.streams.data if container.format.name.startswith("mov") else ():
        if (
            len(stream.index_entries)
            and (entry := stream.index_entries[0]).size == _TMCD_SAMPLE_SIZE
        ):
            return int.from_bytes(_read_range(path, entry.pos, entry.size))
    return None


def _read_mxf_timecode_base(container: InputContainer, path: Path) -> int | None:
    if container.format.name != "mxf":
        return None
    match = _MXF_TIMECODE_BASE.search(_read_range(path, 0, _MXF_HEADER_SIZE))
    return int.from_bytes(match[1]) if match else None


def _read_range(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
