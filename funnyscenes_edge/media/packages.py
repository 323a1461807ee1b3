"""IMF and DCP packages, whose composition playlist pairs video and audio track files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.text_files import read_bytes
from funnyscenes_edge.media.listing import DirectoryListing

# The video and audio elements of an IMF segment, and of a DCP reel.
_VIDEO_TAGS = ("MainImageSequence", "MainPicture", "MainStereoscopicPicture")
_AUDIO_TAGS = ("MainAudioSequence", "MainSound")


@dataclass(frozen=True)
class _Resource(Span):
    """A range of a track file, whose span is in the time of its segment or reel."""

    asset_id: str
    entry_point: float


def find_package_audio(video: Path, listing: DirectoryListing) -> dict[Path, float]:
    """Return the audio track files that play with `video`, each with its `AudioTrack.offset`."""
    asset_map = listing.find("ASSETMAP.xml") or listing.find("ASSETMAP")
    if not asset_map:
        return {}
    paths = {
        _get_text(asset, "Id").lower(): video.parent / relative_path
        for asset in _parse_xml(asset_map).iterfind(".//{*}Asset")
        if _is_inside(relative_path := Path(_get_text(asset, "Path").removeprefix("file:///")))
    }
    offsets: dict[Path, float] = {}
    for document in map(_parse_xml, (p for p in paths.values() if p.suffix.lower() == ".xml")):
        try:
            pairs = list(_pair_resources(document))
        except ValueError, ZeroDivisionError:
            continue  # the title is then reported as having no audio
        for picture, sound in pairs:
            if paths.get(picture.asset_id) == video and sound.asset_id in paths:
                offset = sound.entry_point - sound.start - (picture.entry_point - picture.start)
                offsets.setdefault(paths[sound.asset_id], offset)
    return offsets


def _pair_resources(playlist: Element) -> Iterator[tuple[_Resource, _Resource]]:
    """Yield the video and audio resources that overlap in time, the longest overlap first."""
    edit_rate = playlist.findtext("{*}EditRate", "")
    for segment in (*playlist.iterfind(".//{*}Segment"), *playlist.iterfind(".//{*}Reel")):
        videos, sounds = (
            list(_read_resources(segment, tags, edit_rate)) for tags in (_VIDEO_TAGS, _AUDIO_TAGS)
        )
        pairs = [(video, sound) for video in videos for sound in sounds if video.overlaps(sound)]
        yield from sorted(pairs, key=lambda pair: -pair[0].measure_overlap(pair[1]))


def _read_resources(segment: Element, tags: Iterable[str], edit_rate: str) -> Iterator[_Resource]:
    for sequence in (found for tag in tags for found in segment.iterfind(f".//{{*}}{tag}")):
        start = 0.0
        for resource in sequence.findall(".//{*}Resource") or [sequence]:
            rate = float(Fraction("/".join((_get_text(resource, "EditRate") or edit_rate).split())))
            entry_point = int(_get_text(resource, "EntryPoint") or 0)
            unit_count = int(
                _get_text(resource, "SourceDuration", "Duration")
                or int(_get_text(resource, "IntrinsicDuration")) - entry_point
            )
            end = start + unit_count / rate * int(_get_text(resource, "RepeatCount") or 1)
            asset_id = _get_text(resource, "TrackFileId", "Id").lower()
            yield _Resource(start, end, asset_id, entry_point / rate)
            start = end


def _get_text(parent: Element, *tags: str) -> str:
    """Return the text of the first of `tags` that `parent` has."""
    return next(filter(None, (parent.findtext(f".//{{*}}{tag}") for tag in tags)), "").strip()


def _is_inside(path: Path) -> bool:
    return not path.anchor and ".." not in path.parts


def _parse_xml(path: Path) -> Element:
    try:
        return ElementTree.XML(read_bytes(path))
    except MediaError, SyntaxError:
        return Element("unreadable")
