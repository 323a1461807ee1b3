"""FCPXML 1.8, for Final Cut Pro and Resolve."""

from pathlib import PurePath
from xml.etree.ElementTree import Element

from funnyscenes_edge.core.paths import to_file_url
from funnyscenes_edge.core.streams import VideoFormat, number_channels
from funnyscenes_edge.delivery.timelines.markup import add_element, serialize_document
from funnyscenes_edge.delivery.timelines.sequence import Clip, EditSequence, Event, MediaFile

_OUTPUT_CHANNELS = {2: "L, R", 6: "L, R, C, LFE, Ls, Rs"}


def to_fcpxml(sequence: EditSequence) -> bytes:
    return serialize_document(_Builder(sequence).root)


class _Builder:
    def __init__(self, sequence: EditSequence) -> None:
        self._rate = sequence.rate
        self._timecode_format = "DF" if sequence.timecode.is_drop_frame else "NDF"
        self._format_ids: dict[VideoFormat, str] = {}
        self._asset_ids: dict[PurePath, str] = {}
        self.root = Element("fcpxml", version="1.8")
        self._resources = add_element(self.root, "resources")
        library_event = add_element(add_element(self.root, "library"), "event", name=sequence.name)
        timeline = add_element(
            add_element(library_event, "project", name=sequence.name),
            "sequence",
            format=self._declare_format(sequence.video),
            duration=self._format_time(sequence.frame_count),
            tcStart="0s",
            tcFormat=self._timecode_format,
            audioLayout="stereo",
        )
        spine = add_element(timeline, "spine")
        for event in sequence.events:
            self._add_event(spine, event)

    def _add_event(self, spine: Element, event: Event) -> None:
        file, start = event.video.file, _get_source_in(event.video)
        item = self._add_clip(spine, event.video, event.record_in, event.frame_count)
        embedded = [clip for clip in event.audio if clip.file == file]
        for lane, clip in enumerate((clip for clip in event.audio if clip.file != file), 1):
            # A connected clip's offset is in its parent's source time.
            connected = self._add_clip(item, clip, start, event.frame_count)
            connected.set("lane", str(-lane))
            _add_channel_sources(connected, clip)
        for marker in event.markers:
            add_element(
                item,
                "marker",
                start=self._format_time(start + marker.offset),
                duration=self._format_time(1),
                value=marker.text,
            )
        for clip in embedded:
            _add_channel_sources(item, clip)
        if file.audio_tracks and not embedded:
            item.set("srcEnable", "video")
        metadata = add_element(item, "metadata")
        add_element(metadata, "md", key="com.apple.proapps.studio.reel", value=file.reel)

    def _add_clip(self, parent: Element, clip: Clip, offset: int, frame_count: int) -> Element:
        return add_element(
            parent,
            "asset-clip",
            ref=self._declare_asset(clip.file),
            name=clip.file.name,
            offset=self._format_time(offset),
            start=self._format_time(_get_source_in(clip)),
            duration=self._format_time(frame_count),
            tcFormat=self._timecode_format,
            **({"format": self._declare_format(clip.file.video)} if clip.file.video else {}),
        )

    def _declare_format(self, video: VideoFormat) -> str:
        if video not in self._format_ids:
            self._format_ids[video] = f"f{len(self._format_ids)}"
            attributes: dict[str, object] = {"width": video.width, "height": video.height}
            if video.field_order != "progressive":
                attributes["fieldOrder"] = f"{video.field_order} first"
            if video.pixel_aspect != 1:
                attributes["paspH"], attributes["paspV"] = video.pixel_aspect.as_integer_ratio()
            add_element(
                self._resources,
                "format",
                id=self._format_ids[video],
                frameDuration=self._format_time(1),
                **attributes,
            )
        return self._format_ids[video]

    def _declare_asset(self, file: MediaFile) -> str:
        if file.path not in self._asset_ids:
            self._asset_ids[file.path] = f"a{len(self._asset_ids)}"
            attributes: dict[str, object] = {}
            if file.video:
                attributes |= {"hasVideo": 1, "format": self._declare_format(file.video)}
            if file.audio_tracks:
                attributes |= {
                    "hasAudio": 1,
                    "audioSources": len(file.audio_tracks),
                    "audioChannels": file.channel_count,
                    "audioRate": max(track.sample_rate for track in file.audio_tracks),
                }
            add_element(
                self._resources,
                "asset",
                id=self._asset_ids[file.path],
                name=file.name,
                src=to_file_url(file.path),
                start=self._format_time(_get_start_frame(file)),
                duration=self._format_time(file.frame_count),
                **attributes,
            )
        return self._asset_ids[file.path]

    def _format_time(self, frame_count: int) -> str:
        return f"{frame_count * self._rate.denominator}/{self._rate.numerator}s"


def _get_start_frame(file: MediaFile) -> int:
    """Final Cut does not read timecode from a camera's metadata track, and starts at 0."""
    return 0 if file.has_metadata_timecode else file.timecode.first_frame


def _get_source_in(clip: Clip) -> int:
    return _get_start_frame(clip.file) + clip.source_in


def _add_channel_sources(item: Element, clip: Clip) -> None:
    """Enable the analyzed channels as one component, and disable the others."""
    outputs = _OUTPUT_CHANNELS.get(len(clip.channels))
    add_element(
        item,
        "audio-channel-source",
        srcCh=", ".join(map(str, clip.channels)),
        role="dialogue",
        **({"outCh": outputs} if outputs else {}),
    )
    for channels in number_channels(clip.file.audio_tracks).values():
        if unused := [str(channel) for channel in channels if channel not in clip.channels]:
            add_element(item, "audio-channel-source", srcCh=", ".join(unused), active=0)
