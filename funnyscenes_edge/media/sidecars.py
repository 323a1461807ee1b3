"""Finding the subtitle files that belong to a title."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.core.languages import parse_language_code
from funnyscenes_edge.media.listing import DirectoryListing, find_name_suffixes, normalize_name
from funnyscenes_edge.media.subtitles import SUBTITLE_SUFFIXES

PARTIAL_TRACK_TAGS = frozenset({"forced", "foreign", "signs", "commentary", "narrative"})
_FULL_TRACK_TAGS = frozenset(
    {"sdh", "cc", "hoh", "default", "full", "und", "auto", "orig", "original", "final"}
    | {"sub", "subs", "subtitle", "subtitles", "caption", "captions", "closedcaptions"}
    | {"brazilian", "simplified", "traditional", "utf8", "utf-8", "608", "cea608", "cc1"}
)
_NONSTANDARD_LANGUAGE_CODES = {"chs": "zh", "cht": "zh", "pob": "pt", "fil": "tl"}
_SUBTITLE_DIRECTORIES = ("subs", "sub", "subtitles", "subtitle", "captions")
_BITMAP_SUFFIXES = frozenset({".sup", ".idx"})
SHOT_CAPTIONS_SUFFIX = ".captions.srt"  # describes the shots, and is not dialogue
_TAG = re.compile(r"[^\W_]+(?:-[^\W_]+|_[a-z]{2}\b)?")
_TTML_ROOT = re.compile(rb"<(?:\w+:)?tt[\s>]")
_SNIFF_BYTES = 4096


@dataclass(frozen=True)
class Sidecar:
    path: Path
    language: str | None
    is_text: bool


def find_sidecars(media: Path, directory: DirectoryListing) -> list[Sidecar]:
    """Return the full-dialogue subtitle files of `media`, beside it or in a subtitle directory."""
    subdirectories = list(filter(None, map(directory.list_subdirectory, _SUBTITLE_DIRECTORIES)))
    tags_by_path: dict[Path, str] = {}
    for listing in [directory, *subdirectories]:
        tags_by_path |= find_name_suffixes(media, directory, listing)
    # In a directory that serves one title, a file name need only state a language: 2_English.srt.
    exclusive = [listing.list_subdirectory(media.stem) for listing in subdirectories]
    exclusive += [*subdirectories, directory] if directory.video_count == 1 else []
    for listing in filter(None, exclusive):
        for path, tags in _find_unnamed_files(listing, media, listing is directory).items():
            tags_by_path.setdefault(path, tags)
    return [
        sidecar for path, tags in tags_by_path.items() if (sidecar := _parse_sidecar(path, tags))
    ]


def _find_unnamed_files(
    listing: DirectoryListing, media: Path, requires_language: bool
) -> dict[Path, str]:
    """The largest comes first, since an unmarked forced track often precedes the full one."""
    tags_by_path = {
        path: re.sub(r"^\d+[\W_]+", "", normalize_name(path.stem))
        for path in listing.starting_with("")
        if path.suffix.lower() in SUBTITLE_SUFFIXES | _BITMAP_SUFFIXES and path.is_file()
    }
    return {
        path: tags.removeprefix(normalize_name(media.stem))
        for path, tags in sorted(tags_by_path.items(), key=lambda item: -item[0].stat().st_size)
        if not requires_language or parse_language_code(tags)
    }


def _parse_sidecar(path: Path, tag_text: str) -> Sidecar | None:
    suffix = path.suffix.lower()
    if suffix not in SUBTITLE_SUFFIXES | _BITMAP_SUFFIXES:
        return None
    if tag_text + suffix == SHOT_CAPTIONS_SUFFIX:
        return None
    if PARTIAL_TRACK_TAGS.intersection(re.findall(r"[^\W_]+", tag_text)):
        return None
    tags = [
        tag
        for tag in _TAG.findall(tag_text)
        if tag not in _FULL_TRACK_TAGS and not tag.startswith("track")
    ]
    language = next(map(_parse_language_tag, tags), None)
    # Any other first tag marks another title: "Alien.2.srt" beside "Alien.mp4".
    if (tags and not language) or not _holds_subtitles(path):
        return None
    return Sidecar(path, language, suffix in SUBTITLE_SUFFIXES)


def _parse_language_tag(tag: str) -> str | None:
    return _NONSTANDARD_LANGUAGE_CODES.get(tag) or parse_language_code(tag)


def _holds_subtitles(path: Path) -> bool:
    """Two suffixes are ambiguous: .sub is also VobSub's bitmap data, and .xml may be anything."""
    if path.suffix.lower() == ".sub":
        return not path.with_suffix(".idx").exists()
    if path.suffix.lower() == ".xml":
        with suppress(OSError), path.open("rb") as file:
            return bool(_TTML_ROOT.search(file.read(_SNIFF_BYTES).replace(b"\0", b"")))
        return False
    return True
