"""Which result directory a source file gets, and in which directories its content has been.

`OUT/.titles/KEY/` has a file for each such directory, where KEY is a content hash or a path id.
Unlike the catalog, this index is on shared storage, so every worker of a farm can read it.
"""

import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from funnyscenes_edge.core.atomic_files import (
    remove_stale_temp_files,
    retry_while_locked,
    sanitize_filename,
    write_atomic,
)
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.storage.decision_log import list_decided_contents
from funnyscenes_edge.storage.results import (
    CLIPS_DIRECTORY,
    EVIDENCE_NAME,
    StoredResult,
    compute_path_id,
    read_result,
    walk_results,
    write_result,
)

_INDEX_DIRECTORY, _COMPLETE_MARKER, _CLAIM_NAME = ".titles", "complete", ".source"
_MAX_STEM_LENGTH = 50


class ResultLocations:
    def __init__(self, output_directory: Path) -> None:
        self._root, self._index = output_directory, output_directory / _INDEX_DIRECTORY

    def ensure_index(self) -> None:
        """Build the index if it was deleted, or if the results are from a release without one."""
        if self._root.is_dir() and not (self._index / _COMPLETE_MARKER).exists():
            for path, _ in walk_results(self._root):
                result = None
                with suppress(StoreError):  # a newer format, which the scan of that file reports
                    result = read_result(Path(path))
                self.register(Path(path), result.source if result else None)
            write_atomic(self._index / _COMPLETE_MARKER, b"")

    def register(self, directory: Path, source: SourceInfo | None) -> None:
        relative_path = directory.relative_to(self._root).as_posix()
        keys = [source.content, compute_path_id(source.path)] if source else []
        for key in {*keys, *list_decided_contents(directory)}:
            entry = self._index / sanitize_filename(key) / compute_digest(relative_path)
            if not entry.exists():
                write_atomic(entry, os.fsencode(relative_path))

    def find_directories(self, key: str) -> tuple[Path, ...]:
        entries = sorted((self._index / sanitize_filename(key)).glob("[!.]*"))
        # On Windows, `os.fsdecode` raises for a name from Linux that is not valid UTF-8.
        encoding = sys.getfilesystemencoding()
        paths = (
            PurePath(entry.read_bytes().decode(encoding, "surrogateescape")) for entry in entries
        )
        return tuple(self._root / path for path in paths if not (path.anchor or ".." in path.parts))

    def find_result(self, relative_path: PurePath, source: PurePath) -> StoredResult | None:
        """Return the result of the file `source`, under whichever root it was scanned."""

        def search(directories: tuple[Path, ...]) -> StoredResult | None:
            for directory in directories:
                if (result := read_result(directory)) and result.source.path == source:
                    return StoredResult(directory, result)
            return None

        return search(self._get_candidates(relative_path, source)) or search(
            self.find_directories(compute_path_id(source))
        )

    def add_related(self, title: StoredResult) -> StoredResult:
        directories = self.find_directories(title.result.source.content)
        return replace(title, related_directories=directories)

    def mark_latest(self, content: str, current: Collection[Path]) -> None:
        """Make one of the `current` directories the latest result for `content`. Otherwise a copy
        that was scanned in between, with other settings, would go on representing the title."""
        paths = [directory / EVIDENCE_NAME for directory in self.find_directories(content)]
        with suppress(OSError):
            existing = [path for path in paths if len(paths) > 1 and path.exists()]
            latest = max(existing, key=lambda path: path.stat().st_mtime_ns, default=None)
            if latest and latest.parent not in current:
                os.utime(min(current) / EVIDENCE_NAME)

    def claim_directory(
        self, relative_path: PurePath, source: SourceInfo, exists: Callable[[PurePath], bool]
    ) -> Path:
        """Return the directory for the result of `source`, which is never another file's."""
        preferred, fallback = self._get_candidates(relative_path, source.path)
        try:
            if previous := self.find_result(relative_path, source.path):
                directory = previous.directory
            else:
                self._follow_move(preferred, fallback, source, exists)
                is_claimed = not fallback.exists() and _try_claim(preferred, source.path)
                directory = preferred if is_claimed else fallback
        except OSError as error:
            raise StoreError(f"{preferred} cannot be written: {error.strerror}") from error
        self.register(directory, source)
        for path in (directory, directory / CLIPS_DIRECTORY):
            remove_stale_temp_files(path)
        return directory

    def _follow_move(
        self,
        preferred: Path,
        fallback: Path,
        source: SourceInfo,
        exists: Callable[[PurePath], bool],
    ) -> None:
        """Take over the directory of a file with the same content that no longer exists."""
        for old in self.find_directories(source.content):
            result = read_result(old)
            if result and result.source.content == source.content:
                if exists(result.source.path):
                    continue
                directory = preferred if old == preferred or not preferred.exists() else fallback
                self.register(directory, source)
                with suppress(OSError):  # a concurrent scan has moved it
                    directory.parent.mkdir(parents=True, exist_ok=True)
                    if old != directory:
                        retry_while_locked(partial(old.rename, directory))
                    moved = replace(result.source, path=source.path)
                    write_result(directory, replace(result, source=moved))
                    return

    def _get_candidates(self, relative_path: PurePath, source: PurePath) -> tuple[Path, Path]:
        # `walk_results` skips names with a leading dot.
        preferred = self._root.joinpath(
            *("_" * part.startswith(".") + sanitize_filename(part) for part in relative_path.parts)
        )
        fallback_name = f"{preferred.name[:_MAX_STEM_LENGTH]}~{compute_path_id(source)}"
        return preferred, preferred.with_name(fallback_name)


def _try_claim(directory: Path, source: PurePath) -> bool:
    if directory.is_file():  # the output directory is the library, and this is the source itself
        return False
    if result := read_result(directory):
        return result.source.path == source
    directory.mkdir(parents=True, exist_ok=True)
    claim, name = directory / _CLAIM_NAME, os.fsencode(source)
    with suppress(FileExistsError), claim.open("xb") as file:
        file.write(name)
    if not claim.read_bytes():  # its writer is about to fill it, or was killed
        time.sleep(0.2)
        if not claim.read_bytes():
            write_atomic(claim, name)
    return claim.read_bytes() == name
