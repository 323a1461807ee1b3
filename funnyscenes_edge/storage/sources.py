"""Finding a result's source file on this machine, and verifying that its content is the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePath

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.paths import PathMaps, exists_locally, map_path
from funnyscenes_edge.core.results import TitleResult
from funnyscenes_edge.storage.results import EVIDENCE_NAME, RESULT_NAME, StoredResult
from funnyscenes_edge.storage.stage_cache import get_file_state, hash_content, matches_file_state


class SourceMissingError(MediaError):
    def __str__(self) -> str:
        return "the file does not exist: if the library is mounted elsewhere, give --map"


@dataclass(frozen=True)
class Copy:
    """One of the scanned files that have the same content."""

    directory: Path
    source: PurePath
    file_state: str
    scan_time: int

    @classmethod
    def from_result(cls, directory: Path, result: TitleResult) -> Copy:
        # An export rewrites the result, to add its clips, and so its time is the second choice.
        paths = [directory / name for name in (EVIDENCE_NAME, RESULT_NAME)]
        scan_time = next((path.stat().st_mtime_ns for path in paths if path.exists()), 0)
        return cls(directory, result.source.path, result.inputs.file, scan_time)

    def rate_availability(self, path_maps: PathMaps) -> tuple[bool, ...]:
        """Sort key: the file is unchanged, has its size and mtime, or at least exists."""
        try:
            stat = resolve_source(self.source, path_maps).stat()
        except OSError:
            return False, False, False
        is_unchanged = get_file_state(stat) == self.file_state
        return is_unchanged, matches_file_state(stat, self.file_state), True


def select_copies(copies: Sequence[Copy], path_maps: PathMaps) -> tuple[Copy, Copy]:
    """Return the copy with the latest result, and the copy whose file is to be read."""
    by_age = sorted(copies, key=lambda copy: (-copy.scan_time, copy.directory))
    if len(by_age) == 1:
        return by_age[0], by_age[0]
    return by_age[0], max(by_age, key=lambda copy: copy.rate_availability(path_maps))


def relocate_title(title: StoredResult, copy: Copy) -> StoredResult:
    """Return `title` with the source file of `copy`."""
    result = title.result
    source = replace(result.source, path=copy.source)
    inputs = replace(result.inputs, file=copy.file_state)
    return replace(title, result=replace(result, source=source, inputs=inputs))


def locate_source(result: TitleResult, path_maps: PathMaps, trust_mtime: bool = False) -> Path:
    """Return the source's local path. Raise `MediaError` if it is missing or has other content.

    The file is hashed unless its size, mtime and ctime are as scanned; `trust_mtime` ignores ctime.
    A title in several files is always hashed, unless `trust_mtime` is set.
    """
    path = resolve_source(result.source.path, path_maps)
    try:
        stat = path.stat()
        companions = tuple(path.parent / name for name in result.source.companion_files)
        state = " ".join(get_file_state(file.stat()) for file in (path, *companions))
        if stat.st_size == result.source.size and (
            state == result.inputs.file
            or (trust_mtime and matches_file_state(stat, result.inputs.file))
            or _hash_file(path, companions, state) == result.source.content
        ):
            return path
    except FileNotFoundError, NotADirectoryError:
        raise SourceMissingError from None
    except OSError as error:
        raise MediaError(f"the file cannot be read: {error.strerror}") from error
    raise MediaError("the file has changed since it was scanned: scan it again")


def resolve_source(path: PurePath, path_maps: PathMaps) -> Path:
    return Path(path if not path_maps or exists_locally(path) else map_path(path, path_maps))


@lru_cache(maxsize=4096)
def _hash_file(path: Path, companions: tuple[Path, ...], file_state: str) -> str:
    """`file_state` is part of the cache key only."""
    return hash_content(path, lambda _: None, companions)
