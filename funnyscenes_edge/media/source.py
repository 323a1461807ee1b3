"""Probing a media file, and selecting its video and audio streams by their metadata."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.streams import (
    AudioTrack,
    FieldOrder,
    VideoFormat,
    list_channels,
    locate_channels,
)
from funnyscenes_edge.core.timecode import MIN_STANDARD_RATE, snap_frame_rate
from funnyscenes_edge.media.clock import allows_discontinuities, get_start_time
from funnyscenes_edge.media.companions import describe_audio_stream, find_companion_tracks
from funnyscenes_edge.media.container import find_tag, open_media
from funnyscenes_edge.media.dvd import find_continuation_parts
from funnyscenes_edge.media.start_timecode import has_metadata_timecode, read_start_timecode

MAX_TITLE_SECONDS = 24 * 3600
MAX_FRAME_SIDE = 8192
_STILL_DISPOSITIONS = (
    Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
)
_AUXILIARY_DISPOSITIONS = (
    Disposition.comment | Disposition.visual_impaired | Disposition.descriptions
)
_AUXILIARY_TITLE_WORDS = ("comment", "description", "descriptive", "kommentar", "коммент")
_STEM_TITLE = re.compile(
    r"(?<![a-z])(?:m ?[&+] ?e|mne|music|effects|s?fx|stem|dx|mx)(?![a-z])", re.IGNORECASE
)
_DEFAULT_FRAME_RATE = Fraction(25)
_DURATION_TOLERANCE_SECONDS = 2.0
# By AVFieldOrder. FFmpeg's encoders write TB for top field first, and BT for bottom field first.
_FIELD_ORDERS: dict[int, FieldOrder] = {2: "upper", 3: "lower", 4: "upper", 5: "lower"}


@dataclass(frozen=True)
class Source:
    path: Path
    duration: float | None
    """From the header, where it may be missing or longer than the data."""
    frame_rate: Fraction
    timecode: str | None
    has_metadata_timecode: bool
    reel: str | None
    video_stream: int | None
    video_format: VideoFormat
    audio_tracks: tuple[AudioTrack, ...]
    """The file's own tracks, then those of separate audio files."""
    candidate_tracks: tuple[AudioTrack, ...]
    """The tracks that may carry the programme, the most likely first."""
    selected_channels: tuple[int, ...]
    """The channels that are analyzed and delivered."""
    chapters: tuple[Line, ...]
    seekable: bool
    """False if the format allows timestamp discontinuities, until a full pass finds none."""

    @property
    def pixels(self) -> int:
        return self.video_format.width * self.video_format.height

    @property
    def selected_tracks(self) -> list[AudioTrack]:
        locations = locate_channels(self.audio_tracks, self.selected_channels)
        return list(dict.fromkeys(track for track, _ in locations))

    @property
    def audio_streams(self) -> tuple[int, ...]:
        return tuple(track.stream for track in self.selected_tracks)

    @property
    def audio_language(self) -> str | None:
        return next((track.language for track in self.selected_tracks), None)

    @property
    def companion_files(self) -> list[Path]:
        """The title's files other than `path`."""
        names = dict.fromkeys(track.file for track in self.audio_tracks if track.file)
        return [*find_continuation_parts(self.path), *(self.path.parent / name for name in names)]


def probe_media(path: Path, audio_track: int | None = None, language: str | None = None) -> Source:
    """`audio_track` counts from 1. Without it, a track in `language` is preferred."""
    path = path.parent.resolve() / path.name
    with open_media(path) as container:
        video = _select_video_stream(container)
        if video is None and not container.streams.audio:
            raise MediaError("it has no video or audio stream")
        duration = container.duration / av.time_base if container.duration else None
        if not allows_discontinuities(container):
            check_duration((duration or 0) - get_start_time(container))
        frame_rate = _get_frame_rate(video)
        timecode = read_start_timecode(container, path, frame_rate)
        streams = {describe_audio_stream(stream): stream for stream in container.streams.audio}
        companions = find_companion_tracks(path, container, timecode, frame_rate) if video else []
        tracks = (*streams, *companions)
        if audio_track is None:
            candidates = _rank_tracks(tracks, streams, language)
        elif audio_track <= len(tracks):
            candidates = [tracks[audio_track - 1]]
        else:
            raise MediaError(f"it has no audio track {audio_track}, only {len(tracks)}")
        return Source(
            path=path,
            duration=duration,
            frame_rate=frame_rate,
            timecode=timecode,
            has_metadata_timecode=has_metadata_timecode(container),
            reel=find_tag(container, "reel_name"),
            video_stream=video.index if video else None,
            video_format=_read_video_format(video),
            audio_tracks=tracks,
            candidate_tracks=tuple(candidates),
            selected_channels=list_channels(tracks, _select_default_tracks(candidates, streams)),
            chapters=_read_chapters(container),
            seekable=not allows_discontinuities(container),
        )


def enable_seeking_if_continuous(source: Source, true_duration: float) -> Source:
    """A discontinuity makes the header's duration differ from `true_duration`."""
    is_continuous = abs(true_duration - (source.duration or 0)) < _DURATION_TOLERANCE_SECONDS
    return replace(source, seekable=source.seekable or is_continuous)


def check_duration(seconds: float) -> None:
    if seconds > MAX_TITLE_SECONDS:
        raise MediaError(f"its duration exceeds the limit of {MAX_TITLE_SECONDS // 3600} hours")


def check_frame_size(width: int, height: int) -> None:
    if max(width, height) > MAX_FRAME_SIDE:
        raise MediaError(
            f"its frame size ({width}x{height}) exceeds {MAX_FRAME_SIDE} pixels per side"
        )


def is_auxiliary_track(stream: Stream) -> bool:
    """Whether this is commentary or audio description rather than the programme."""
    has_auxiliary_title = any(word in _get_title(stream) for word in _AUXILIARY_TITLE_WORDS)
    return has_auxiliary_title or bool(stream.disposition & _AUXILIARY_DISPOSITIONS)


def _get_title(stream: Stream) -> str:
    tags = ("title", "name", "handler_name")
    return " ".join(stream.metadata.get(tag, "") for tag in tags).lower()


def _select_video_stream(container: InputContainer) -> av.VideoStream | None:
    return max(
        (
            stream
            for stream in container.streams.video
            if not stream.disposition & _STILL_DISPOSITIONS
        ),
        key=lambda stream: bool(stream.disposition & Disposition.default),
        default=None,
    )


def _get_frame_rate(video: av.VideoStream | None) -> Fraction:
    if not (declared := video and (video.guessed_rate or video.average_rate)):
        return _DEFAULT_FRAME_RATE
    rate = Fraction(declared.numerator, declared.denominator)
    return snap_frame_rate(rate) if rate >= MIN_STANDARD_RATE else rate


def _read_video_format(video: av.VideoStream | None) -> VideoFormat:
    if video is None or video.codec_context is None:
        return VideoFormat(0, 0)
    check_frame_size(video.cctx.width, video.cctx.height)
    aspect = video.sample_aspect_ratio or 1
    return VideoFormat(
        video.cctx.width,
        video.cctx.height,
        Fraction(aspect.numerator, aspect.denominator),
        _FIELD_ORDERS.get(video.cctx.field_order, "progressive"),
    )


def _rank_tracks(
    tracks: tuple[AudioTrack, ...], streams: dict[AudioTrack, av.AudioStream], language: str | None
) -> list[AudioTrack]:
    """Commentary and undecodable tracks are left out, unless there is no other."""

    def get_penalties(track: AudioTrack) -> tuple[bool, ...]:
        stream = streams.get(track)
        return (
            stream is not None and is_auxiliary_track(stream),
            stream is not None and stream.codec_context is None,
            language is not None and track.language != language,
            bool(_STEM_TITLE.search(_get_title(stream) if stream else track.file or "")),
            stream is None or not stream.disposition & Disposition.default,
        )

    ranked = sorted(tracks, key=get_penalties)
    return [track for track in ranked if not any(get_penalties(track)[:2])] or ranked[:1]


def _select_default_tracks(
    candidates: list[AudioTrack], streams: dict[AudioTrack, av.AudioStream]
) -> list[AudioTrack]:
    """Return the first candidate, or all mono PCM tracks in its language if it is one of them."""
    mono_tracks = [
        track
        for track in candidates
        if track.channel_count == 1
        and track.language == candidates[0].language
        and (track not in streams or (streams[track].name or "").startswith("pcm_"))
    ]
    return mono_tracks if mono_tracks[:1] == candidates[:1] else candidates[:1]


def _read_chapters(container: InputContainer) -> tuple[Line, ...]:
    origin = get_start_time(container)
    return tuple(
        Line(
            float(chapter["start"] * time_base) - origin,
            float(chapter["end"] * time_base) - origin,
            chapter["metadata"].get("title", ""),
        )
        for chapter in container.chapters()
        if (time_base := chapter["time_base"])
    )
