"""Final Cut 7's XML, which Premiere reads."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePath
from xml.etree.ElementTree import Element

from funnyscenes_edge.core.paths import to_file_url
from funnyscenes_edge.core.streams import VideoFormat, number_channels
from funnyscenes_edge.core.timecode import Timecode
from funnyscenes_edge.delivery.timelines.markup import add_children, add_element, serialize_document
from funnyscenes_edge.delivery.timelines.sequence import Clip, EditSequence, Event, MediaFile

_VIDEO_TRACK = 0  # audio tracks count from 1
# The format has names for these pixel aspects. The "anamorphic" flag widens them by 4/3.
_PIXEL_ASPECTS = {
    ("square", False): 1.0,
    ("NTSC-601", False): 10 / 11,
    ("NTSC-601", True): 40 / 33,
    ("PAL-601", False): 59 / 54,
    ("PAL-601", True): 118 / 81,
    ("HD-(1440x1080)", False): 4 / 3,
    ("HD-(1280x1080)", False): 3 / 2,
}


def to_xmeml(sequence: EditSequence) -> bytes:
    return serialize_document(_Builder(sequence).root)


class _Builder:
    """A stereo clip takes the first two audio tracks, and any other a mono track per channel."""

    def __init__(self, sequence: EditSequence) -> None:
        self._rate = sequence.rate
        self._file_ids: dict[PurePath, int] = {}
        self._stereo_track_count = 2 if any(map(_is_stereo, sequence.events)) else 0
        self.root = Element("xmeml", version="4")
        timeline = add_element(self.root, "sequence", id="sequence", explodedTracks="true")
        self._add_rate(add_children(timeline, name=sequence.name, duration=sequence.frame_count))
        self._add_timecode(timeline, sequence.timecode)
        media = add_element(timeline, "media")
        video, audio = add_element(media, "video"), add_element(media, "audio")
        self._add_video_format(add_element(video, "format"), sequence.video)
        add_children(audio, numOutputChannels=2)

        layouts = [self._assign_tracks(event) for event in sequence.events]
        clip_counts, clip_indices = Counter[int](), []
        for layout in layouts:
            clip_counts.update(layout.keys())
            clip_indices.append({track: clip_counts[track] for track in layout})
        for track in sorted(clip_counts):
            element = self._add_audio_track(audio, track) if track else add_element(video, "track")
            for event, layout, indices in zip(sequence.events, layouts, clip_indices, strict=True):
                if track in layout:
                    self._add_clip(element, event, layout[track], track, indices)
            if track:
                add_children(element, outputchannelindex=2 - track % 2)

    def _assign_tracks(self, event: Event) -> dict[int, Clip]:
        first_track = 1 if _is_stereo(event) else self._stereo_track_count + 1
        clips = [replace(clip, channels=(n,)) for clip in event.audio for n in clip.channels]
        return {_VIDEO_TRACK: event.video, **dict(enumerate(clips, first_track))}

    def _add_audio_track(self, audio: Element, track: int) -> Element:
        is_stereo = track <= self._stereo_track_count
        return add_element(
            audio,
            "track",
            currentExplodedTrackIndex=track - 1 if is_stereo else 0,
            totalExplodedTrackCount=2 if is_stereo else 1,
            premiereTrackType="Stereo" if is_stereo else "Mono",
        )

    def _add_clip(
        self, parent: Element, event: Event, clip: Clip, track: int, clip_indices: dict[int, int]
    ) -> None:
        """`clip_indices` has the position of `event` on each of its tracks."""
        is_declared = clip.file.path in self._file_ids
        file_id = self._file_ids.setdefault(clip.file.path, len(self._file_ids))
        item = add_element(parent, "clipitem", id=f"clip-{track}-{clip_indices[track]}")
        add_children(item, masterclipid=f"masterclip-{file_id}", name=clip.file.name)
        self._add_rate(add_children(item, enabled="TRUE", duration=clip.file.frame_count))
        add_children(item, start=event.record_in, end=event.record_in + event.frame_count)
        add_children(item, **{"in": clip.source_in, "out": clip.source_in + event.frame_count})
        file = add_element(item, "file", id=f"file-{file_id}")
        if not is_declared:
            self._describe_file(file, clip.file)
        add_children(
            add_element(item, "sourcetrack"),
            mediatype=_get_media_type(track),
            trackindex=clip.channels[0] if track else 1,
        )
        for linked_track, clip_index in clip_indices.items():
            add_children(
                add_element(item, "link"),
                linkclipref=f"clip-{linked_track}-{clip_index}",
                mediatype=_get_media_type(linked_track),
                trackindex=linked_track or 1,
                clipindex=clip_index,
                **({"groupindex": 1} if linked_track and _is_stereo(event) else {}),
            )
        if track:
            item.set("premiereChannelType", "stereo" if _is_stereo(event) else "mono")
        else:
            for marker in event.markers:
                times = {"in": clip.source_in + marker.offset, "out": -1}
                add_children(
                    add_element(item, "marker"), name=marker.text, comment=marker.text, **times
                )

    def _describe_file(self, element: Element, file: MediaFile) -> None:
        add_children(element, name=file.name, pathurl=to_file_url(file.path, "localhost"))
        self._add_rate(element)
        timecode = self._add_timecode(
            add_children(element, duration=file.frame_count), file.timecode
        )
        add_children(add_element(timecode, "reel"), name=file.reel)
        media = add_element(element, "media")
        if file.video:
            self._add_video_format(add_element(media, "video"), file.video)
        # Premiere refuses to link a file unless the channels declared here match its own.
        for track, channels in number_channels(file.audio_tracks).items():
            audio = add_element(media, "audio")
            add_children(add_element(audio, "samplecharacteristics"), samplerate=track.sample_rate)
            add_children(audio, channelcount=track.channel_count)
            for channel in channels:
                add_children(add_element(audio, "audiochannel"), sourcechannel=channel)

    def _add_video_format(self, parent: Element, video: VideoFormat) -> None:
        self._add_rate(characteristics := add_element(parent, "samplecharacteristics"))
        aspect_name, is_anamorphic = _name_pixel_aspect(video)
        add_children(
            characteristics,
            width=video.width,
            height=video.height,
            anamorphic=str(is_anamorphic).upper(),
            pixelaspectratio=aspect_name,
            fielddominance="none" if video.field_order == "progressive" else video.field_order,
        )

    def _add_timecode(self, parent: Element, timecode: Timecode) -> Element:
        self._add_rate(element := add_element(parent, "timecode"))
        return add_children(
            element,
            string=timecode.format_label(0),
            frame=timecode.first_frame,
            displayformat="DF" if timecode.is_drop_frame else "NDF",
        )

    def _add_rate(self, parent: Element) -> None:
        is_ntsc = str(self._rate.denominator > 1).upper()
        add_children(add_element(parent, "rate"), timebase=round(self._rate), ntsc=is_ntsc)


def _is_stereo(event: Event) -> bool:
    return [len(clip.channels) for clip in event.audio] == [2]


def _get_media_type(track: int) -> str:
    return "video" if track == _VIDEO_TRACK else "audio"


def _name_pixel_aspect(video: VideoFormat) -> tuple[str, bool]:
    """Return the nearest named pixel aspect, and the value of the "anamorphic" flag."""
    if (video.width, video.height) == (960, 720) and video.pixel_aspect != 1:
        return "HD-(960x720)", False
    family = {480: "NTSC", 486: "NTSC", 576: "PAL"}.get(video.height, "")
    names = [key for key in _PIXEL_ASPECTS if key[0].startswith((family, "square"))]
    return min(names, key=lambda key: abs(_PIXEL_ASPECTS[key] - video.pixel_aspect))
