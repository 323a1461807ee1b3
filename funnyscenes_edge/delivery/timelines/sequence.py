"""Scenes as consecutive edit events, in whole frames: the input of every timeline writer."""

import re
from base64 import b32encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import batched, groupby
from pathlib import PurePath
from typing import Literal

from funnyscenes_edge.core.paths import PathMaps, map_path
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.core.streams import AudioTrack, VideoFormat, locate_channels, number_channels
from funnyscenes_edge.core.timecode import Timecode, snap_frame_rate
from funnyscenes_edge.storage.decisions import ReviewedScene

MAX_EVENTS = 999  # EDL event numbers have three digits
_MAX_REEL_LENGTH = 32
_REEL_PREFIX_LENGTH, _GENERATED_REEL_LENGTH = 3, 8


@dataclass(frozen=True)
class MediaFile:
    path: PurePath
    """Where the edit machine finds the file."""
    timecode: Timecode
    frame_count: int
    reel: str
    video: VideoFormat | None
    audio_tracks: tuple[AudioTrack, ...]
    has_metadata_timecode: bool = False

    @property
    def name(self) -> str:
        return to_single_line(self.path.name)

    @property
    def channel_count(self) -> int:
        return sum(track.channel_count for track in self.audio_tracks)


@dataclass(frozen=True)
class Clip:
    file: MediaFile
    source_in: int
    """From the file's first frame, without its timecode."""
    channels: tuple[int, ...] = ()
    """Empty for video. Audio channels count from 1, across all of the file's tracks."""


@dataclass(frozen=True)
class Marker:
    offset: int
    """From the event's first frame."""
    text: str
    color: Literal["YELLOW", "CYAN"]
    """Cyan if it has a comment."""


@dataclass(frozen=True)
class Event:
    video: Clip
    audio: list[Clip]
    """One for each file that holds analyzed channels."""
    record_in: int
    frame_count: int
    markers: list[Marker]


@dataclass(frozen=True)
class EditSequence:
    name: str
    rate: Fraction
    video: VideoFormat
    events: list[Event]

    @property
    def timecode(self) -> Timecode:
        return replace(self.events[0].video.file.timecode, first_frame=0)

    @property
    def frame_count(self) -> int:
        return sum(event.frame_count for event in self.events)


def build_sequences(
    scenes: Sequence[ReviewedScene], name: str, maps: PathMaps
) -> dict[str, EditSequence]:
    """Return a sequence for each frame rate, keyed by the suffix of its name. No format is exact
    across two rates."""
    by_rate = defaultdict(list)
    for reviewed in scenes:
        source = _snap_source_rate(reviewed.source)
        suffix = "df" if source.timecodes.is_drop_frame else ""
        by_rate[f"{float(source.frame_rate):.5g}{suffix}"].append(reviewed)
    sequences = {}
    for rate, group in by_rate.items():
        for number, batch in enumerate(batched(group, MAX_EVENTS), 1):
            suffix = f"_{rate}" * (len(by_rate) > 1) + f"_part{number}" * (len(group) > MAX_EVENTS)
            source = _snap_source_rate(batch[0].source)
            sequences[suffix] = EditSequence(
                to_single_line(name + suffix),
                source.frame_rate,
                _get_video_format(source),
                _build_events(batch, maps),
            )
    return sequences


def to_single_line(text: str) -> str:
    """Replace control characters with spaces, so that `text` cannot break a format's syntax."""
    return "".join(character if character.isprintable() else " " for character in text)


def _snap_source_rate(source: SourceInfo) -> SourceInfo:
    return replace(source, frame_rate=snap_frame_rate(source.frame_rate))


def _build_events(scenes: Sequence[ReviewedScene], maps: PathMaps) -> list[Event]:
    events, record_in = [], 0
    for reviewed in scenes:
        source = _snap_source_rate(reviewed.source)
        first = source.edit_frame(reviewed.cut.start)
        frame_count = max(1, source.edit_frame(reviewed.cut.end) - first)
        markers = _build_markers(reviewed, source, range(first, first + frame_count))
        tracks, channels = _get_audio_layout(source)
        file = MediaFile(
            map_path(source.path, maps),
            source.timecodes,
            max(source.edit_frame(source.duration), first + frame_count),
            _get_reel_name(source),
            _get_video_format(source),
            tuple(track for track in tracks if not track.file),
            source.has_metadata_timecode,
        )
        video = Clip(file, first)
        audio = _build_audio_clips(video, tracks, channels, source.frame_rate)
        events.append(Event(video, audio, record_in, frame_count, markers))
        record_in += frame_count
    return events


def _build_markers(reviewed: ReviewedScene, source: SourceInfo, frames: range) -> list[Marker]:
    """Mark the punchline and each comment, at the nearest of `frames`. Texts on one frame are
    joined, since Resolve and Avid hold one marker for each frame."""

    def get_offset(time: float) -> int:
        return min(max(0, source.edit_frame(time) - frames.start), len(frames) - 1)

    scene, line = reviewed.scene, reviewed.scene.best_line
    notes = [f"Score {scene.score:.2f}"]
    notes += [f"rated {reviewed.rating}"] if reviewed.rating else []
    notes += sorted({flag.kind for flag in scene.flags})
    summary = ", ".join(notes) + (f": {line.text}" if line else "")
    texts_by_offset = defaultdict(list, {get_offset(line.start) if line else 0: [summary]})
    for comment in reviewed.comments:
        texts_by_offset[get_offset(comment.time)].append(comment.label)
    comment_offsets = {get_offset(comment.time) for comment in reviewed.comments}
    return [
        Marker(
            offset,
            to_single_line(" | ".join(texts)),
            "CYAN" if offset in comment_offsets else "YELLOW",
        )
        for offset, texts in sorted(texts_by_offset.items())
    ]


def _build_audio_clips(
    video: Clip, tracks: Sequence[AudioTrack], channels: Sequence[int], rate: Fraction
) -> list[Clip]:
    clips = []
    for name, group in groupby(locate_channels(tracks, channels), lambda item: item[0].file):
        file_tracks = tuple(track for track in tracks if track.file == name)
        file, offset = video.file, round(file_tracks[0].offset * rate)
        if name:
            first_frame = round(file_tracks[0].timecode_seconds * rate)
            file = MediaFile(
                file.path.parent / name,
                replace(file.timecode, first_frame=first_frame),
                file.frame_count + offset,
                file.reel,
                None,
                file_tracks,
            )
        numbers = number_channels(file_tracks)
        file_channels = tuple(numbers[track][index] for track, index in group)
        clips.append(Clip(file, max(0, video.source_in + offset), file_channels))
    return clips


def _get_audio_layout(source: SourceInfo) -> tuple[Sequence[AudioTrack], Sequence[int]]:
    """Return the title's tracks and its analyzed channels."""
    if source.audio_tracks or not source.audio_channels:
        return source.audio_tracks, source.analyzed_channels
    # A result from release 0.1.0 describes only the streams that were analyzed.
    channel_count = source.audio_channels // len(source.audio_streams)
    tracks = [AudioTrack(index, channel_count, source.audio_rate) for index in source.audio_streams]
    return tracks, range(1, channel_count * len(tracks) + 1)


def _get_video_format(source: SourceInfo) -> VideoFormat:
    """Editing programs apply rotation before they report a frame size, but not pixel aspect."""
    stored = source.video_format or VideoFormat(source.width, source.height)
    if stored.pixel_aspect != 1:
        return stored
    return replace(stored, width=source.width, height=source.height)


def _get_reel_name(source: SourceInfo) -> str:
    """Return the source's own reel name, or one that depends only on its name and content."""
    if source.reel:
        return re.sub(r"[^\w.-]", "_", source.reel, flags=re.ASCII)[:_MAX_REEL_LENGTH]
    name = source.path.stem
    prefix = re.sub(r"[^A-Z0-9]", "", name.upper())[:_REEL_PREFIX_LENGTH]
    digest = b32encode(bytes.fromhex(compute_digest(name, source.content))).decode()
    return (prefix + digest)[:_GENERATED_REEL_LENGTH]
