"""An index's SQLite file. It is on local disk, since SQLite's locks fail on network shares."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import platformdirs

from funnyscenes_edge import __version__
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.serialization import compute_digest

_LOCK_TIMEOUT_SECONDS = 60
_MAX_UNUSED_SECONDS = 90 * 86400
_CORRUPTION_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB

# Paths and messages are BLOBs, because a file name need not be valid Unicode.
_CATALOG_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS directories (
    path BLOB PRIMARY KEY, state TEXT, content TEXT, source BLOB, file_state TEXT, scan_time INT);
CREATE INDEX IF NOT EXISTS directories_by_content ON directories (content);
CREATE TABLE IF NOT EXISTS logs (path BLOB, content TEXT, PRIMARY KEY (content, path));
CREATE INDEX IF NOT EXISTS logs_by_path ON logs (path);
CREATE TABLE IF NOT EXISTS problems (path BLOB, message BLOB, PRIMARY KEY (path, message));
CREATE TABLE IF NOT EXISTS titles (
    content TEXT PRIMARY KEY, path BLOB, name BLOB, search_path TEXT,
    scene_count INT, kept_count INT, best_score REAL);
CREATE INDEX IF NOT EXISTS titles_by_path ON titles (path);
CREATE TABLE IF NOT EXISTS scenes (
    content TEXT, id TEXT, category INT, filters TEXT, is_best INT, is_exportable INT, is_kept INT,
    priority REAL, by_score REAL, by_rating REAL, by_laughter REAL, by_humor REAL, by_length REAL,
    by_time REAL, dialogue TEXT);
CREATE INDEX IF NOT EXISTS scenes_by_content ON scenes (content);
CREATE INDEX IF NOT EXISTS scenes_by_id ON scenes (id);
CREATE INDEX IF NOT EXISTS scenes_by_priority ON scenes (priority DESC, by_score, content, id);
CREATE INDEX IF NOT EXISTS best_scenes ON scenes (category, by_score, id) WHERE is_best;
CREATE INDEX IF NOT EXISTS kept_scenes ON scenes (is_exportable) WHERE is_kept;
"""


class CorruptDatabaseError(StoreError):
    """The file has been deleted, so the next refresh rebuilds it."""


class Database:
    def __init__(self, output_directory: Path, schema: str = _CATALOG_SCHEMA) -> None:
        directory = platformdirs.user_cache_path("funnyscenes-edge", appauthor=False) / "catalogs"
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
        if not os.access(directory, os.W_OK):  # a service account may have no home directory
            self._temp_directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            directory = Path(self._temp_directory.name)
        key = compute_digest(os.path.realpath(output_directory), __version__, schema)
        self.path, self._schema = directory / f"{key}.sqlite", schema
        if not self.path.exists():
            _remove_unused_files(directory)

    def create_tables(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.connect() as connection:
            connection.executescript(self._schema)

    @contextmanager
    def connect(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Open a connection for the calling thread; with `write`, as one transaction."""
        try:
            connection = sqlite3.connect(
                self.path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None
            )
            with closing(connection), connection:
                connection.execute("PRAGMA synchronous = NORMAL")
                if write:
                    connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            message = f"the catalog {self.path} cannot be used: {error}"
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _CORRUPTION_CODES:
                raise StoreError(message) from error
            for path in self.path.parent.glob(f"{self.path.name}*"):
                path.unlink(missing_ok=True)
            raise CorruptDatabaseError(f"{message}; try again to rebuild it") from error


def _remove_unused_files(directory: Path) -> None:
    for path in directory.iterdir():
        with suppress(OSError):
            stat = path.stat()
            if time.time() - max(stat.st_atime, stat.st_mtime) > _MAX_UNUSED_SECONDS:
                path.unlink()
