"""Encodes small previews on demand, so that a browser can play any source."""

import threading
from contextlib import suppress
from pathlib import Path

from funnyscenes_edge.core.atomic_files import replace_atomically
from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.paths import PathMaps
from funnyscenes_edge.core.results import SourceInfo, TitleResult
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.delivery.clips import open_source
from funnyscenes_edge.media.encoding import PREVIEW, OutputFormat, Segment, encode_segments
from funnyscenes_edge.media.rendering import fit_size
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.sources import locate_source

_MAX_SIZE = 854, 480
_MARGIN_SECONDS = 5
_MAX_HIT_SECONDS = 120
_MAX_CACHED_PREVIEWS = 40


class PreviewCancelledError(FunnyScenesError):
    """The same client has since requested another preview."""


def get_preview_span(reviewed: ReviewedScene) -> Span:
    """The cut with a margin, which grows in steps so that few trims need a new preview."""
    scene, cut = reviewed.scene, reviewed.cut
    before, after = (
        _MARGIN_SECONDS * (1 + max(0, excess) // _MARGIN_SECONDS)
        for excess in (scene.start - cut.start, cut.end - scene.end)
    )
    return _add_margins(reviewed.source, scene, before, after)


def get_hit_preview_span(source: SourceInfo, hit: Span) -> Span:
    if not 0 <= hit.start <= min(hit.end, source.duration):
        raise ValueError(
            f"start ({hit.start:g}) must be within the title, and not after end ({hit.end:g})"
        )
    span = Span(hit.start, min(hit.end, hit.start + _MAX_HIT_SECONDS))
    return _add_margins(source, span, _MARGIN_SECONDS, _MARGIN_SECONDS)


def _add_margins(source: SourceInfo, span: Span, before: float, after: float) -> Span:
    start = span.start - round(before * source.frame_rate) / source.frame_rate
    return Span(start, span.end + after).intersect(Span(source.first_frame_at, source.duration))


class PreviewCache:
    def __init__(self, directory: Path, path_maps: PathMaps) -> None:
        self._directory, self._path_maps = directory, path_maps
        self._encoder_lock = threading.Lock()
        self._latest_by_client: dict[str, Path] = {}

    def get_or_encode(self, title: TitleResult, span: Span, client: str) -> Path:
        """A request cancels the earlier ones of the same `client`, a browser tab."""
        source = title.source
        path = self._directory / f"{compute_digest(source.content, source.audio_key, span)}.mp4"
        self._latest_by_client[client] = path

        def check_cancelled() -> None:
            if self._latest_by_client[client] != path:
                raise PreviewCancelledError("another preview has been requested")

        if path.exists():
            return path
        media = locate_source(title, self._path_maps, trust_mtime=True)
        with self._encoder_lock:
            check_cancelled()
            if not path.exists():
                self._evict_oldest()
                segment = Segment(open_source(source, media), Span(span.start - 0.001, span.end))
                size = fit_size((source.width, source.height), _MAX_SIZE)
                output_format = OutputFormat(PREVIEW, size, source.frame_rate)
                with replace_atomically(path) as temp_path:
                    encode_segments(temp_path, [segment], output_format, check_cancelled)
        return path

    def _evict_oldest(self) -> None:
        paths = sorted(self._directory.glob("*.mp4"), key=lambda path: path.stat().st_mtime)
        for path in paths[:-_MAX_CACHED_PREVIEWS]:
            with suppress(OSError):  # Windows refuses while the file is being served
                path.unlink()
