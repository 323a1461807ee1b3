"""Per-user cache of compiled graphs. Loading one is about 10 times faster than compiling it."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs
import xxhash

from funnyscenes_edge.core.atomic_files import (
    remove_stale_temp_files,
    sanitize_filename,
    write_atomic,
)
from funnyscenes_edge.core.errors import StoreError

_MAX_ENTRIES_PER_GRAPH = 3


def find_compiled(graph_name: str, key: str) -> Path | None:
    """Verify the hash in the file's suffix, because a corrupt blob can crash the engine."""
    for path in _get_cache_directory(graph_name).glob(f"{key}.*"):
        with suppress(OSError), path.open("rb") as file:
            if hashlib.file_digest(file, xxhash.xxh3_64).hexdigest() == path.suffix[1:]:
                return path
    return None


def save_compiled(graph_name: str, key: str, compiled: bytes) -> None:
    """Write errors are ignored: the graph is then recompiled on the next load."""
    directory = _get_cache_directory(graph_name)
    with suppress(OSError, StoreError):
        write_atomic(directory / f"{key}.{xxhash.xxh3_64_hexdigest(compiled)}", compiled)
        remove_stale_temp_files(directory)
        for path in _list_stale_entries(directory):
            path.unlink()


def prepare_engine_cache(graph_name: str, device_name: str, key: str) -> Path | None:
    """Return a directory in which the engine caches one graph, or None if it cannot be made."""
    directory = _get_cache_directory(f"{graph_name}.{device_name}")
    try:
        (directory / key).mkdir(parents=True, exist_ok=True)
        os.utime(directory / key)
        for path in _list_stale_entries(directory):
            shutil.rmtree(path, ignore_errors=True)
    except OSError:
        return None
    return directory / key


def get_cache_root() -> Path:
    return platformdirs.user_cache_path("funnyscenes-edge", appauthor=False)


def _list_stale_entries(directory: Path) -> list[Path]:
    oldest_first = sorted(directory.glob("[!.]*"), key=lambda path: path.stat().st_mtime_ns)
    return oldest_first[:-_MAX_ENTRIES_PER_GRAPH]


def _get_cache_directory(graph_name: str) -> Path:
    return get_cache_root() / "compiled" / sanitize_filename(graph_name)
