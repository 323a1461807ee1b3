"""Finding the audio files that belong to a video file."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path

import av
from av.container import InputContainer

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.languages import parse_language_code
from funnyscenes_edge.core.streams import AudioTrack
from funnyscenes_edge.core.timecode import timecode_to_seconds
from funnyscenes_edge.media.container import find_tag, open_media
from funnyscenes_edge.media.dvd import find_continuation_parts
from funnyscenes_edge.media.listing import DirectoryListing, find_name_suffixes
from funnyscenes_edge.media.packages import find_package_audio

_AUDIO_SUFFIXES = frozenset(
    {".wav", ".bwf", ".w64", ".aif", ".aiff", ".caf", ".flac", ".m4a", ".ac3", ".ec3", ".eac3"}
)
_SURROUND_ORDER = ("l", "r", "c", "lfe", "ls", "rs", "lt", "rt")
# Avid's V01 and A01, or a name that ends in "video" or "picture".
_VIDEO_TRACK_NAME = re.compile(r"(.*?)(?:V\d\d?|video|picture)(?![a-z]).*", re.IGNORECASE)
_AUDIO_TRACK_NAME = r"(?:A\d\d?|audio|sound|mix)"
_OP_ATOM = "0d010201.10"  # in the operational pattern's universal label
_DURATION_TOLERANCE_SECONDS = 1.0


@dataclass(frozen=True)
class _FileInfo:
    duration: float
    timecode: str | None
    first_sample: int
    """The time reference of a Broadcast Wave file."""
    package_id: str | None
    tracks: tuple[AudioTrack, ...]
    """Empty for a file with video, which is a title of its own."""

    def get_start_seconds(self, frame_rate: Fraction) -> float:
        if self.timecode or not self.tracks:
            return timecode_to_seconds(self.timecode, frame_rate)
        return self.first_sample / max(1, self.tracks[0].sample_rate)


def describe_audio_stream(stream: av.AudioStream) -> AudioTrack:
    if stream.codec_context is None:
        return AudioTrack(stream.index, 1, 0)
    codec = stream.cctx
    has_roles = codec.layout.name.startswith(("stereo", "5.")) or codec.channels == 2
    is_discrete = codec.channels == 1 or ((stream.name or "").startswith("pcm_") and not has_roles)
    language = parse_language_code(stream.language or "")
    return AudioTrack(stream.index, max(1, codec.channels), codec.rate, language, is_discrete)


def list_related_files(video: Path, listing: DirectoryListing) -> list[Path]:
    """Return the files that may be part of the title, without opening any media file."""
    return [
        *find_continuation_parts(video),
        *(find_package_audio(video, listing) or _find_by_name(video, listing)),
    ]


def find_companion_tracks(
    video: Path, container: InputContainer, timecode: str | None, frame_rate: Fraction
) -> list[AudioTrack]:
    """Return the tracks of the audio files that accompany `video`, which `container` has open."""
    listing, list_tracks = DirectoryListing(video.parent), partial(_list_tracks, video, frame_rate)
    if offsets := find_package_audio(video, listing):
        return [track for item in offsets.items() for track in list_tracks(*item)]
    if _OP_ATOM in container.metadata.get("operational_pattern_ul", ""):
        package_id = container.metadata.get("material_package_umid")
        mxf_files = [path for path in listing.starting_with("") if path.suffix.lower() == ".mxf"]
        if members := [path for path in mxf_files if _has_package_audio(path, package_id)]:
            return [track for path in members for track in list_tracks(path, 0.0)]
    duration, tracks = (container.duration or 0) / av.time_base, []
    for path in _find_by_name(video, listing):
        if not (info := _probe(path)) or not info.tracks:
            continue
        seconds = info.get_start_seconds(frame_rate)
        offset = timecode_to_seconds(timecode, frame_rate) - seconds
        covers_video = (
            offset > -_DURATION_TOLERANCE_SECONDS
            and offset + duration < info.duration + _DURATION_TOLERANCE_SECONDS
        )
        if not (seconds and covers_video):
            offset = 0.0
            if abs(info.duration - duration) > _DURATION_TOLERANCE_SECONDS:
                continue
        tracks += list_tracks(path, offset)
    return tracks


def _find_by_name(video: Path, listing: DirectoryListing) -> list[Path]:
    paths = [
        path
        for path in find_name_suffixes(video, listing, listing)
        if path.suffix.lower() in _AUDIO_SUFFIXES
    ]
    if match := _VIDEO_TRACK_NAME.fullmatch(video.stem):
        audio_name = re.compile(re.escape(match[1]) + _AUDIO_TRACK_NAME, re.IGNORECASE)
        paths += [
            path
            for path in listing.starting_with(match[1])
            if path.suffix.lower() in {*_AUDIO_SUFFIXES, ".mxf"} and audio_name.match(path.name)
        ]
    return sorted(set(paths), key=_get_channel_order)


def _get_channel_order(path: Path) -> tuple[str, int, str]:
    """Sorts the files of a split mix, such as Film.C.wav and Film.L.wav, into SMPTE order."""
    name = path.stem.lower()
    role = re.split(r"[\W_]", name)[-1]
    if role in _SURROUND_ORDER:
        return name.removesuffix(role), _SURROUND_ORDER.index(role), path.name
    return re.sub(r"\d+", lambda number: number[0].zfill(4), name), 0, path.name


def _has_package_audio(path: Path, package_id: str | None) -> bool:
    info = _probe(path)
    return bool(package_id and info and info.tracks and info.package_id == package_id)


def _list_tracks(video: Path, frame_rate: Fraction, path: Path, offset: float) -> list[AudioTrack]:
    if not (info := _probe(path)):
        return []
    file, start = path.relative_to(video.parent).as_posix(), info.get_start_seconds(frame_rate)
    return [
        replace(track, file=file, offset=offset, timecode_seconds=start) for track in info.tracks
    ]


def _probe(path: Path) -> _FileInfo | None:
    with suppress(OSError, MediaError):
        file_stat = path.stat()
        return _probe_version(path, file_stat.st_size, file_stat.st_mtime_ns)
    return None


@lru_cache(maxsize=10_000)  # an Avid media directory holds up to 5,000 files
def _probe_version(path: Path, size: int, mtime_ns: int) -> _FileInfo:
    """`size` and `mtime_ns` are only part of the cache key."""
    with open_media(path) as container:
        has_video = any(stream.codec_context for stream in container.streams.video)
        is_title = has_video and path.suffix.lower() == ".mxf"
        tracks = [] if is_title else list(map(describe_audio_stream, container.streams.audio))
        first_sample = find_tag(container, "time_reference") or ""
        return _FileInfo(
            (container.duration or 0) / av.time_base,
            find_tag(container, "timecode"),
            int(first_sample) if first_sample.isdecimal() else 0,
            container.metadata.get("material_package_umid"),
            tuple(tracks),
        )
