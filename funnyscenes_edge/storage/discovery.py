"""Discovery of the titles under the paths given by the user."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

from funnyscenes_edge.core.atomic_files import get_marker_path
from funnyscenes_edge.core.paths import VIDEO_SUFFIXES
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.media.companions import list_related_files
from funnyscenes_edge.media.dvd import find_continuation_parts
from funnyscenes_edge.media.listing import DirectoryListing
from funnyscenes_edge.media.sidecars import find_sidecars
from funnyscenes_edge.storage.stage_cache import get_file_state

# Hidden and system entries: AppleDouble files, render caches, recycle bins.
_IGNORED_PREFIXES = (".", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle")


@dataclass(frozen=True)
class DiscoveredTitle:
    path: Path
    relative_path: PurePath
    """The path within the library, starting with the name of the root directory."""
    source: Path
    """The absolute path. A symlink is not resolved, since its sidecars are next to the link."""
    size: int = 0
    state: str = ""
    """Size and timestamps, from `get_file_state`."""
    subtitles_state: str = ""
    problem: str | None = None


def find_titles(paths: Iterable[Path]) -> list[DiscoveredTitle]:
    """List each video once, however many links lead to it. Explicit files need no video suffix."""
    walker = _Walker()
    return [
        title
        for path in paths
        for title in walker.walk(path, PurePath(Path(os.path.normpath(path.absolute())).name), True)
    ]


class _Walker:
    def __init__(self) -> None:
        self._seen: set[Path] = set()
        self._resolve_path, self._list_directory = cache(_resolve_path), cache(DirectoryListing)

    def walk(
        self, path: Path, relative_path: PurePath, is_explicit: bool = False
    ) -> Iterator[DiscoveredTitle]:
        source = self._resolve_path(path.parent) / path.name
        try:
            is_directory = path.is_dir()
            if not (is_explicit or is_directory or path.suffix.lower() in VIDEO_SUFFIXES):
                return
            real = _resolve_path(path) if is_directory or path.is_symlink() else source
            if real in self._seen:
                return
            self._seen.add(real)
            if not is_directory:
                self._seen.update(find_continuation_parts(real))
                stat = path.stat()
                yield DiscoveredTitle(
                    path,
                    relative_path,
                    source,
                    stat.st_size,
                    get_file_state(stat),
                    self._get_subtitles_state(path),
                )
                return
            children = sorted(path.iterdir())
        except OSError as error:
            yield DiscoveredTitle(path, relative_path, source, problem=error.strerror)
            return
        names = {child.name for child in children}
        for child in children:
            if (
                not child.name.startswith(_IGNORED_PREFIXES)
                and get_marker_path(child).name not in names
            ):
                yield from self.walk(child, relative_path / child.name)

    def _get_subtitles_state(self, media: Path) -> str:
        directory = self._list_directory(media.parent)
        captions = directory.starting_with(f"{media.stem}.captions.srt".casefold())
        paths = [*(track.path for track in find_sidecars(media, directory)), *captions]
        paths += list_related_files(media, directory)
        return compute_digest(
            [(path.name, get_file_state(path.stat())) for path in paths if path.exists()]
        )


def _resolve_path(path: Path) -> Path:
    return Path(os.path.realpath(path))
