"""Converting between a probed source and its description in a result."""

from dataclasses import replace

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.core.streams import list_channels
from funnyscenes_edge.media.source import Source


def describe_source(
    source: Source, extent: Span, display_size: tuple[int, int], language: str | None
) -> SourceInfo:
    """`extent` runs from the first frame's start to the last frame's end."""
    return SourceInfo(
        path=source.path,
        duration=extent.end,
        frame_rate=source.frame_rate,
        timecode=source.timecode,
        language=language,
        reel=source.reel,
        first_frame_at=extent.start,
        width=display_size[0],
        height=display_size[1],
        audio_streams=source.audio_streams,
        audio_channels=len(source.selected_channels),
        audio_rate=next((track.sample_rate for track in source.selected_tracks), 0),
        audio_tracks=source.audio_tracks,
        analyzed_channels=source.selected_channels,
        video_format=source.video_format,
        has_metadata_timecode=source.has_metadata_timecode,
        companion_files=tuple(
            path.relative_to(source.path.parent).as_posix() for path in source.companion_files
        ),
    )


def restore_audio_selection(source: Source, info: SourceInfo) -> Source:
    """Return `source` with the audio that was analyzed for `info`."""
    if info.audio_tracks:
        return replace(
            source, audio_tracks=info.audio_tracks, selected_channels=info.analyzed_channels
        )
    # A result from release 0.1.0 records streams, and not channels.
    tracks = [t for t in source.audio_tracks if t.stream in info.audio_streams and not t.file]
    return replace(source, selected_channels=list_channels(source.audio_tracks, tracks))
