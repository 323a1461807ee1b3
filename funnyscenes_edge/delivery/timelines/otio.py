"""OpenTimelineIO's JSON format. Its library has no wheel for Python 3.14, so it is not used."""

import json
from fractions import Fraction

from funnyscenes_edge.core.streams import locate_channels
from funnyscenes_edge.delivery.timelines.sequence import Clip, EditSequence, Event

_RESOLVE_KEY = "Resolve_OTIO"
_RESOLVE_TRACK_TYPES = {1: "Mono", 2: "Stereo", 6: "5.1"}
_MEDIA_KEY = "DEFAULT_MEDIA"

_Node = dict[str, object]


def to_otio(sequence: EditSequence) -> bytes:
    events, rate = sequence.events, sequence.rate

    def make_track(name: str, kind: str, clips: list[Clip | None], metadata: _Node) -> _Node:
        children = [
            _make_clip(number, event, clip, rate)
            if clip
            else _make_item("Gap.1", source_range=_make_range(0, event.frame_count, rate))
            for number, (event, clip) in enumerate(zip(events, clips, strict=True), 1)
        ]
        return _make_item("Track.1", name=name, metadata=metadata, children=children, kind=kind)

    tracks = [make_track("V1", "Video", [event.video for event in events], {})]
    for index in range(max(len(event.audio) for event in events)):
        clips = [event.audio[index] if index < len(event.audio) else None for event in events]
        track_type = _RESOLVE_TRACK_TYPES.get(max(len(clip.channels) for clip in clips if clip))
        metadata: _Node = {_RESOLVE_KEY: {"Audio Type": track_type}} if track_type else {}
        tracks.append(make_track(f"A{index + 1}", "Audio", clips, metadata))
    timeline = _make_object(
        "Timeline.1",
        name=sequence.name,
        global_start_time=_make_time(0, rate),
        tracks=_make_item("Stack.1", name="tracks", children=tracks),
    )
    return json.dumps(timeline, ensure_ascii=False, indent=4).encode(errors="surrogateescape")


def _make_clip(number: int, event: Event, clip: Clip, rate: Fraction) -> _Node:
    file, start = clip.file, clip.file.timecode.first_frame + clip.source_in
    reference = _make_object(
        "ExternalReference.1",
        available_range=_make_range(file.timecode.first_frame, file.frame_count, rate),
        available_image_bounds=None,
        target_url=str(file.path),  # Resolve relinks a plain path, but not a file URL
    )
    markers = [
        _make_object(
            "Marker.2",
            name=marker.text,
            color=marker.color,
            marked_range=_make_range(start + marker.offset, 1, rate),
            comment="",
        )
        for marker in event.markers
    ]
    return _make_item(
        "Clip.2",
        name=file.name,
        metadata={
            "cmx_3600": {"reel": file.reel},
            _RESOLVE_KEY: {"Link Group ID": number, **_describe_channels(clip)},
        },
        source_range=_make_range(start, event.frame_count, rate),
        markers=[] if clip.channels else markers,
        media_references={_MEDIA_KEY: reference},
        active_media_reference_key=_MEDIA_KEY,
    )


def _make_object(schema: str, **fields: object) -> _Node:
    return {"OTIO_SCHEMA": schema, "metadata": {}, "name": "", **fields}


def _make_item(schema: str, **fields: object) -> _Node:
    defaults = _make_object(
        schema, source_range=None, effects=[], markers=[], enabled=True, color=None
    )
    return defaults | fields


def _make_range(first_frame: int, frame_count: int, rate: Fraction) -> _Node:
    return {
        "OTIO_SCHEMA": "TimeRange.1",
        "duration": _make_time(frame_count, rate),
        "start_time": _make_time(first_frame, rate),
    }


def _make_time(frame: int, rate: Fraction) -> _Node:
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": float(rate), "value": float(frame)}


def _describe_channels(clip: Clip) -> dict[str, object]:
    tracks = clip.file.audio_tracks
    channels = [
        {"Source Channel ID": index, "Source Track ID": tracks.index(track)}
        for track, index in locate_channels(tracks, clip.channels)
    ]
    return {"Channels": channels} if channels else {}
