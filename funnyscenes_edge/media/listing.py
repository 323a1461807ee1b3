"""Looking up files by name in a directory, ignoring letter case and Unicode form."""

import unicodedata
from bisect import bisect_left
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from funnyscenes_edge.core.paths import VIDEO_SUFFIXES


def normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class DirectoryListing:
    """The entries of one directory, listed once for all of its titles."""

    def __init__(self, directory: Path) -> None:
        self._entries = sorted((normalize_name(path.name), path) for path in directory.iterdir())
        self._subdirectories: dict[str, DirectoryListing | None] = {}

    def starting_with(self, prefix: str) -> list[Path]:
        prefix = normalize_name(prefix)
        first, end = (bisect_left(self._entries, (key,)) for key in (prefix, f"{prefix}\U0010ffff"))
        return [path for _, path in self._entries[first:end]]

    def find(self, name: str) -> Path | None:
        """Return the entry called `name`, in any letter case."""
        path = next(iter(self.starting_with(name)), None)
        return path if path and normalize_name(path.name) == normalize_name(name) else None

    def list_subdirectory(self, name: str) -> DirectoryListing | None:
        if name not in self._subdirectories:
            self._subdirectories[name] = None
            with suppress(OSError):
                if path := self.find(name):
                    self._subdirectories[name] = DirectoryListing(path)
        return self._subdirectories[name]

    @cached_property
    def video_count(self) -> int:
        return sum(
            path.suffix.lower() in VIDEO_SUFFIXES and not name.startswith(".")
            for name, path in self._entries
        )


def find_name_suffixes(
    media: Path, directory: DirectoryListing, searched: DirectoryListing
) -> dict[Path, str]:
    """Return the entries of `searched` that are named after `media`, with the rest of each stem.

    An entry that is named after a video in `directory` with a longer name belongs to that video.
    """
    stem = normalize_name(media.stem)
    other_titles = tuple(
        normalize_name(path.stem)
        for path in directory.starting_with(stem)
        if path.suffix.lower() in VIDEO_SUFFIXES and len(path.stem) > len(media.stem)
    )
    return {
        path: suffix
        for path in searched.starting_with(stem)
        if not (name := normalize_name(path.stem)).startswith(other_titles)
        and not (suffix := name.removeprefix(stem).removeprefix(media.suffix.lower()))[:1].isalnum()
    }
