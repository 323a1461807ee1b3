"""Moves a cut's in or out point by a frame or a shot."""

from bisect import bisect_left, bisect_right
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import FrameSpan
from funnyscenes_edge.core.paths import PathMaps
from funnyscenes_edge.delivery.evidence import read_evidence
from funnyscenes_edge.media.index import index_frames
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.storage.results import StoredResult
from funnyscenes_edge.storage.sources import locate_source
from funnyscenes_edge.storage.stage_cache import DiskStageCache, decode_msgpack

_RELEASED_CACHE_ENTRY = "timing-3-latest.msgpack"  # where release 0.1.0 stored a `Timing`


@dataclass(frozen=True)
class Timing:
    frame_times: Floats
    """Each frame's start, then the last frame's end."""
    cuts: list[int]

    def move_edge(self, span: FrameSpan, edge: str, unit: str, later: bool) -> FrameSpan:
        """Move the "in" or "out" `edge` by one "frame" or "shot"."""
        first, end = span.first_frame, span.last_frame + 1
        frame = first if edge == "in" else end
        if unit == "frame":
            frame += 1 if later else -1
        else:
            cuts = [0, *self.cuts, len(self.frame_times) - 1] if self.cuts else []
            index = bisect_right(cuts, frame) if later else bisect_left(cuts, frame) - 1
            frame = cuts[index] if 0 <= index < len(cuts) else -1
        first, end = (frame, end) if edge == "in" else (first, frame)
        if not 0 <= first < end < len(self.frame_times):
            raise StoreError(f"there is no known {unit} to move the {edge} point to")
        return FrameSpan(
            float(self.frame_times[first]), float(self.frame_times[end]), first, end - 1
        )


def load_timing(title: StoredResult, output_directory: Path, path_maps: PathMaps) -> Timing:
    if stored := read_evidence(title):
        return Timing(stored.evidence.frame_times, stored.evidence.cuts)
    content = title.result.source.content
    with suppress(OSError, ValueError, EOFError):
        entry = DiskStageCache(output_directory, content).directory / _RELEASED_CACHE_ENTRY
        return decode_msgpack(entry.read_bytes(), Timing)
    return _index_source(locate_source(title.result, path_maps, trust_mtime=True), content)


@lru_cache(maxsize=8)
def _index_source(media: Path, content: str) -> Timing:
    """`content` is part of the cache key only."""
    if (frame_times := index_frames(probe_media(media), lambda _: None)) is None:
        raise StoreError("the title's frame times are not stored: scan it again")
    return Timing(frame_times, [])
