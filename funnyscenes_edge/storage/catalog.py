"""An index of all results in an output directory, with one title for each content hash.

It only selects and orders scenes: what is shown or exported is then read from the results and
decisions themselves, from which the index can always be rebuilt.
"""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import batched
from pathlib import Path

from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.paths import PathMaps, parse_path
from funnyscenes_edge.core.results import TitleResult
from funnyscenes_edge.storage.database import CorruptDatabaseError, Database
from funnyscenes_edge.storage.decision_log import read_log
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.duplicates import join_dialogue
from funnyscenes_edge.storage.results import (
    CLIPS_DIRECTORY,
    DECISIONS_DIRECTORY,
    EVIDENCE_NAME,
    RESULT_NAME,
    StoredResult,
    read_result,
    walk_results,
)
from funnyscenes_edge.storage.scene_facets import compute_facets, to_search_text
from funnyscenes_edge.storage.sources import Copy, relocate_title, select_copies

_DIRECTORIES_PER_TRANSACTION = 200

SceneLoader = Callable[[StoredResult], list[ReviewedScene]]


class Catalog:
    """`load_scenes` applies decisions and the guardrail, which is outside this package."""

    def __init__(self, output_directory: Path, load_scenes: SceneLoader, path_maps: PathMaps = ()):
        self.output_directory, self.load_scenes = output_directory, load_scenes
        self.database, self.path_maps = Database(output_directory), tuple(path_maps)

    def refresh(self) -> None:
        """Index what has changed on disk. An unchanged result costs a few `stat` calls."""
        try:
            self._refresh()
        except CorruptDatabaseError:
            self._refresh()

    def refresh_directory(self, directory: Path) -> None:
        state = _compute_state(str(directory), set(os.listdir(directory)))  # noqa: PTH208
        self._update({self._encode(directory): state})

    def compute_state_digest(self) -> str:
        """Return a digest that changes whenever anything that is indexed does."""
        query = "SELECT path, state FROM directories UNION ALL SELECT path, '' FROM titles"
        with self.database.connect() as connection:
            return hashlib.sha256(repr(sorted(connection.execute(query))).encode()).hexdigest()

    def load_title(self, content: str) -> StoredResult | None:
        """Return the latest result for `content`, with the path of a copy that still exists."""
        with self.database.connect() as connection:
            return self._load_title(connection, content, {})[0]

    def load_copies(self) -> Iterator[StoredResult]:
        """Yield each file's own result, but for a missing file that has a copy elsewhere."""
        with self.database.connect() as connection:
            for (content,) in connection.execute("SELECT content FROM titles ORDER BY path"):
                copies = self._list_copies(connection, content)
                best = select_copies(copies, self.path_maps)[1]
                for copy in copies:
                    is_present = copy == best or copy.rate_availability(self.path_maps)[1]
                    if is_present and (result := read_result(copy.directory)):
                        related = self._list_logs(connection, content)
                        yield StoredResult(copy.directory, result, related)

    def list_scan_times(self) -> dict[str, int]:
        """Map each content hash to the time of its latest result, which decisions do not change."""
        query = "SELECT content, max(scan_time) FROM directories WHERE content NOT NULL GROUP BY 1"
        with self.database.connect() as connection:
            return dict(connection.execute(query))

    def list_sources(self) -> dict[str, str]:
        """Map each scanned file's path to its content hash."""
        query = "SELECT source, content FROM directories WHERE content NOT NULL"
        with self.database.connect() as connection:
            return {os.fsdecode(source): content for source, content in connection.execute(query)}

    def list_problems(self) -> list[str]:
        """Return a message for each result or decision that cannot be read."""
        with self.database.connect() as connection:
            rows = connection.execute("SELECT message FROM problems ORDER BY path")
            return [os.fsdecode(message) for (message,) in rows]

    def list_orphans(self) -> list[str]:
        """Return a message for each directory with decisions on content that no result has."""
        query = "SELECT DISTINCT path FROM logs WHERE content NOT IN (SELECT content FROM titles)"
        with self.database.connect() as connection:
            return [
                f"{self._decode(path) / DECISIONS_DIRECTORY} has decisions on a file that has been"
                " replaced; they apply again if that file is scanned"
                for (path,) in connection.execute(query)
            ]

    def _refresh(self) -> None:
        self.database.create_tables()
        with self.database.connect() as connection:
            known = dict(connection.execute("SELECT path, state FROM directories"))
            # A damaged file may have been repaired in place.
            known |= dict(connection.execute("SELECT path, '' FROM problems"))
        changes: dict[bytes, str | None] = {}
        prefix_length = len(os.path.join(self.output_directory, ""))  # noqa: PTH118
        for directory, names in walk_results(self.output_directory):
            path = os.fsencode(directory[prefix_length:].replace(os.sep, "/") or ".")
            if known.pop(path, None) != (state := _compute_state(directory, names)):
                changes[path] = state
        for batch in batched(
            (changes | dict.fromkeys(known)).items(), _DIRECTORIES_PER_TRANSACTION
        ):
            self._update(dict(batch))
        self._follow_copies()

    def _follow_copies(self) -> None:
        """A source can be deleted or restored without any change to the results."""
        query = """SELECT content, path FROM titles WHERE content IN
            (SELECT content FROM directories GROUP BY content HAVING count(*) > 1)"""
        with self.database.connect(write=True) as connection:
            for content, path in connection.execute(query).fetchall():
                _, copy = select_copies(self._list_copies(connection, content), self.path_maps)
                if copy.directory != self._decode(path):
                    self._index_title(connection, content, {})

    def _update(self, states: Mapping[bytes, str | None]) -> None:
        """Index directories again; a state of None means that the directory is gone."""
        contents: set[str] = set()
        results: dict[Path, TitleResult] = {}
        query = """SELECT content FROM directories WHERE path = :path AND content NOT NULL
            UNION SELECT content FROM logs WHERE path = :path"""
        with self.database.connect(write=True) as connection:
            for path, state in states.items():
                contents.update(row[0] for row in connection.execute(query, {"path": path}))
                for table in ("directories", "logs", "problems"):
                    connection.execute(f"DELETE FROM {table} WHERE path = ?", [path])
                if state is not None and (result := self._index_directory(connection, path, state)):
                    results[self._decode(path)] = result
                contents.update(row[0] for row in connection.execute(query, {"path": path}))
            for content in contents:
                self._index_title(connection, content, results)

    def _index_directory(
        self, connection: sqlite3.Connection, path: bytes, state: str
    ) -> TitleResult | None:
        directory, result = self._decode(path), None
        log = read_log(directory)
        try:
            if not (result := read_result(directory)) and (directory / RESULT_NAME).exists():
                log.problems.append(f"the result in {directory} is damaged: scan it again")
        except StoreError as error:
            log.problems.append(str(error))
        row: tuple[object, ...] = (None,) * 4
        if result:
            copy = Copy.from_result(directory, result)
            row = result.source.content, os.fsencode(copy.source), copy.file_state, copy.scan_time
        _insert(connection, "directories", [(path, state, *row)])
        _insert(connection, "logs", {(path, decision.content) for decision in log.decisions})
        _insert(connection, "problems", {(path, os.fsencode(text)) for text in log.problems})
        return result

    def _index_title(
        self, connection: sqlite3.Connection, content: str, results: Mapping[Path, TitleResult]
    ) -> None:
        for table in ("titles", "scenes"):
            connection.execute(f"DELETE FROM {table} WHERE content = ?", [content])
        title, path = self._load_title(connection, content, results)
        if not title:
            return
        scenes = self.load_scenes(title)
        exportable = [reviewed for reviewed in scenes if reviewed.is_exportable]
        best = max(exportable, key=lambda reviewed: reviewed.scene.score, default=None)
        title_row = (
            content,
            path,
            os.fsencode(title.result.source.path.name),
            to_search_text(os.fsdecode(path)),
            sum(not reviewed.is_rejected for reviewed in scenes),
            sum(reviewed.verdict == "keep" for reviewed in scenes),
            best.scene.score if best else 0,
        )
        _insert(connection, "titles", [title_row])
        _insert(
            connection,
            "scenes",
            [
                (
                    *(content, reviewed.scene.id, facets.category, " ".join(facets.filters)),
                    *(reviewed is best, reviewed.is_exportable, reviewed.verdict == "keep"),
                    *(reviewed.priority, *facets.sort_keys.values()),
                    to_search_text(join_dialogue(reviewed.scene)),
                )
                for reviewed in scenes
                for facets in [compute_facets(reviewed)]
            ],
        )

    def _load_title(
        self, connection: sqlite3.Connection, content: str, results: Mapping[Path, TitleResult]
    ) -> tuple[StoredResult | None, bytes]:
        """Also return the directory of the copy that is read, by which the title is listed."""
        if not (copies := self._list_copies(connection, content)):
            return None, b""
        latest, available = select_copies(copies, self.path_maps)
        result = results.get(latest.directory) or read_result(latest.directory)
        if not result or result.source.content != content:
            return None, b""
        title = StoredResult(latest.directory, result, self._list_logs(connection, content))
        title = title if available == latest else relocate_title(title, available)
        return title, self._encode(available.directory)

    def _list_copies(self, connection: sqlite3.Connection, content: str) -> list[Copy]:
        query = "SELECT path, source, file_state, scan_time FROM directories WHERE content = ?"
        return [
            Copy(self._decode(path), parse_path(os.fsdecode(source)), file_state, scan_time)
            for path, source, file_state, scan_time in connection.execute(query, [content])
        ]

    def _list_logs(self, connection: sqlite3.Connection, content: str) -> tuple[Path, ...]:
        rows = connection.execute("SELECT path FROM logs WHERE content = ?", [content])
        return tuple(self._decode(path) for (path,) in rows)

    def _encode(self, directory: Path) -> bytes:
        return os.fsencode(directory.relative_to(self.output_directory).as_posix())

    def _decode(self, path: bytes) -> Path:
        return self.output_directory / os.fsdecode(path)


def _insert(connection: sqlite3.Connection, table: str, rows: Iterable[tuple[object, ...]]) -> None:
    for row in rows:
        connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)


def _compute_state(directory: str, names: set[str]) -> str:
    """Takes and joins strings, since `Path` objects would double the time of a refresh."""
    parts: list[object] = []
    with suppress(OSError):  # a concurrent scan has moved the directory
        for name in sorted(names & {RESULT_NAME, EVIDENCE_NAME, CLIPS_DIRECTORY}):
            stat = os.stat(f"{directory}/{name}")  # noqa: PTH116
            parts += [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        if DECISIONS_DIRECTORY in names:
            parts += sorted(os.listdir(f"{directory}/{DECISIONS_DIRECTORY}"))  # noqa: PTH208
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
