"""A title's subtitles, from sidecar files or embedded streams, in playback time."""

import re
from dataclasses import dataclass
from pathlib import Path

from av.codec.codec import Properties
from av.stream import Disposition, Stream

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.languages import parse_language_code
from funnyscenes_edge.core.timecode import Timecode
from funnyscenes_edge.media.broadcast_subtitles import SubtitleDocument
from funnyscenes_edge.media.closed_captions import (
    CAPTION_DECODER,
    find_caption_carrier,
    read_closed_captions,
)
from funnyscenes_edge.media.container import open_media
from funnyscenes_edge.media.listing import DirectoryListing
from funnyscenes_edge.media.sidecars import PARTIAL_TRACK_TAGS, find_sidecars
from funnyscenes_edge.media.source import Source, is_auxiliary_track
from funnyscenes_edge.media.subtitles import read_stream_cues, read_subtitle_document

_SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class SubtitleTrack:
    """A subtitle file or, with `stream`, a stream of a media file."""

    path: Path
    language: str | None
    stream: int | None = None
    is_text: bool = True

    def read(self, source: Source) -> list[Line]:
        if not self.is_text:
            raise MediaError("they are pictures, not text")
        if self.stream is None:
            document = read_subtitle_document(self.path, float(source.frame_rate))
            origin = _find_time_origin(document, source)
            return [
                Line(cue.start - origin, cue.end - origin, cue.text)
                for cue in document.cues
                if cue.end > origin or not origin
            ]
        with open_media(self.path) as container:
            stream = container.streams[self.stream]
            if stream.type == "subtitle" and stream.name != CAPTION_DECODER:
                return read_stream_cues(container, self.stream)
            return read_closed_captions(container, self.stream)


def find_subtitle_tracks(source: Source, choice: str = "auto") -> list[SubtitleTrack]:
    """Return the tracks with the full dialogue: sidecars, then streams, then in-picture captions.

    `choice` is "auto", "none", the path of a file, or a subtitle stream's number, from 1.
    """
    if choice == "none":
        return []
    if choice != "auto" and not choice.isdecimal():
        return [SubtitleTrack(Path(choice), None)]
    with open_media(source.path) as container:
        streams = container.streams.subtitles
        if choice != "auto":
            if not 0 < int(choice) <= len(streams):
                raise MediaError(f"it has no subtitle track {choice}, only {len(streams)}")
            return [_describe_stream(source, streams[int(choice) - 1])]
        embedded = [_describe_stream(source, stream) for stream in streams if _is_full(stream)]
        if (carrier := find_caption_carrier(container, source.video_stream)) is not None:
            embedded.append(SubtitleTrack(source.path, None, carrier))
    sidecars = find_sidecars(source.path, DirectoryListing(source.path.parent))
    files = [SubtitleTrack(file.path, file.language, None, file.is_text) for file in sidecars]
    return files + embedded


def _describe_stream(source: Source, stream: Stream) -> SubtitleTrack:
    decoder = stream.codec_context
    is_text = decoder is not None and bool(decoder.codec.properties & Properties.TEXT_SUB.value)
    language = parse_language_code(stream.language or "")
    return SubtitleTrack(source.path, language, stream.index, is_text)


def _is_full(stream: Stream) -> bool:
    title_words = re.findall(r"\w+", stream.metadata.get("title", "").lower())
    return not (
        stream.disposition & Disposition.forced
        or is_auxiliary_track(stream)
        or PARTIAL_TRACK_TAGS.intersection(title_words)
    )


def _find_time_origin(document: SubtitleDocument, source: Source) -> float:
    """Return the subtitle time of the first frame, for a file that counts in source timecode."""
    cues, base = document.cues, document.timecode_base
    if not cues or not source.duration or cues[-1].start <= source.duration:
        return 0.0
    first_start = cues[min(1, len(cues) - 1)].start  # the first cue may be an ident, at time 0
    timecode = Timecode.starting_at(source.timecode, source.frame_rate)
    origin = float(timecode.first_frame / source.frame_rate)
    if base:
        # The same label is 3.6 s later in every hour of non-drop timecode at an NTSC rate.
        hours, minutes, seconds, frames = map(int, re.findall(r"\d+", timecode.format_label(0)))
        origin = base.to_seconds(hours, minutes, seconds) + float(frames / source.frame_rate)
    if 0 < origin <= first_start < origin + source.duration:
        return origin
    hour = base.to_seconds(1) if base else _SECONDS_PER_HOUR
    return first_start // hour * hour
