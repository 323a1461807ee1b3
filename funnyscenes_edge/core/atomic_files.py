"""Atomic file writes: a reader sees either the old contents or the new."""

import errno
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from funnyscenes_edge.core.errors import StoreError

_INVALID_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f]|[. ]$')
_RESERVED_NAME = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_TEMP_SUFFIX = ".unfinished"
_STALE_AGE_SECONDS = 24 * 3600
LOCK_TIMEOUT_SECONDS = 30.0
_LOCK_POLL_SECONDS = 0.05
# What Windows, and an SMB mount on other systems, report for a file that another process has open.
_LOCK_ERRORS = errno.EACCES, errno.EBUSY


def retry_while_locked[T](operation: Callable[[], T]) -> T:
    """Repeat `operation` for up to `LOCK_TIMEOUT_SECONDS` while a reader or a virus scanner has
    its file open, which on Windows prevents a rename or a deletion."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            return operation()
        except OSError as error:
            if error.errno not in _LOCK_ERRORS or time.monotonic() > deadline:
                raise
        time.sleep(_LOCK_POLL_SECONDS)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds."""
    temp_path = path.with_name(f".{uuid.uuid4().hex}{_TEMP_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temp_path
            with retry_while_locked(lambda: temp_path.open("r+b")) as file:
                os.fsync(file.fileno())
            retry_while_locked(partial(temp_path.replace, path))
        finally:
            with suppress(OSError):  # `remove_stale_temp_files` removes it later
                temp_path.unlink()
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror}") from error


def write_atomic(path: Path, data: bytes) -> None:
    with replace_atomically(path) as temp_path:
        temp_path.write_bytes(data)


def remove_file(path: Path) -> None:
    """Delete `path` if it exists."""
    try:
        retry_while_locked(partial(path.unlink, missing_ok=True))
    except OSError as error:
        raise StoreError(f"{path} cannot be deleted: {error.strerror}") from error


def remove_stale_temp_files(directory: Path) -> None:
    """Remove temporary files left by a killed process."""
    for path in directory.glob(f".*{_TEMP_SUFFIX}"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _STALE_AGE_SECONDS:
                path.unlink()


def get_marker_path(video: Path) -> Path:
    """Return the marker that identifies `video` as an exported file, which scans skip."""
    return video.with_name(f".{video.name}.made")


def sanitize_filename(name: str) -> str:
    """Return `name` as a file name that is also valid on Windows and macOS."""
    return "_" * bool(_RESERVED_NAME.match(name)) + _INVALID_CHARACTERS.sub("_", name)
