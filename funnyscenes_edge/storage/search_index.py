"""The search index: every title's passages by terms (FTS5) and by embedding. Like the catalog, it
is a local cache, which can be rebuilt from the output directory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from funnyscenes_edge.analysis.text.passages import Passage
from funnyscenes_edge.analysis.text.search_terms import extract_terms, split_search_words
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.storage.database import Database
from funnyscenes_edge.storage.passages import TitlePassages
from funnyscenes_edge.storage.stage_cache import decode_msgpack, encode_msgpack

_IDS_PER_TITLE = 2**24
_FULL_WEIGHT_WORD_COUNT = 8
_BEST_SEGMENT_WEIGHT = 2 / 3

# A passage's id is its title's id times `_IDS_PER_TITLE`, plus its index. Terms are already
# normalized, and the `ascii` tokenizer only splits them at spaces.
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS titles (
    id INTEGER PRIMARY KEY, content TEXT UNIQUE, scan_time INT, encoder_id TEXT, is_complete INT);
CREATE TABLE IF NOT EXISTS embeddings (
    id INTEGER PRIMARY KEY, segment_counts BLOB, scales BLOB, matrix BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
    terms, passage UNINDEXED, tokenize = ascii, columnsize = 0);
"""


@dataclass(frozen=True)
class IndexedTitle:
    scan_time: int
    encoder_id: str
    is_complete: bool


class SearchIndex:
    def __init__(self, output_directory: Path) -> None:
        self.database = Database(output_directory, _SCHEMA)

    def list_titles(self) -> dict[str, IndexedTitle]:
        query = "SELECT content, scan_time, encoder_id, is_complete FROM titles"
        with self.database.connect() as connection:
            return {content: IndexedTitle(*row) for content, *row in connection.execute(query)}

    def remove_title(self, content: str) -> None:
        with self.database.connect(write=True) as connection:
            _delete_title(connection, content)

    def store_title(self, title: TitlePassages, scan_time: int) -> None:
        terms = [[extract_terms(line.text) for line in item.lines] for item in title.passages]
        with self.database.connect(write=True) as connection:
            _delete_title(connection, title.content)
            ((title_id,),) = connection.execute(
                "INSERT INTO titles VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                [title.content, scan_time, title.encoder_id, title.is_complete],
            )
            connection.executemany(
                "INSERT INTO passages (rowid, terms, passage) VALUES (?, ?, ?)",
                _format_rows(title_id * _IDS_PER_TITLE, title.passages, terms),
            )
            if title.embeddings is not None and title.passages:
                segments = [passage.split_segments() for passage in title.passages]
                counts = np.array(list(map(len, segments)), np.int32)
                scales = _compute_scales(title.embeddings, chain(*segments))
                row = title_id, counts.tobytes(), scales.tobytes(), title.embeddings.tobytes()
                connection.execute("INSERT INTO embeddings VALUES (?, ?, ?, ?)", row)

    @contextmanager
    def open_snapshot(self) -> Iterator[IndexSnapshot]:
        with self.database.connect() as connection:
            connection.execute("BEGIN")
            yield IndexSnapshot(connection)


@dataclass(frozen=True)
class IndexSnapshot:
    """One read transaction, in which passage ids stay valid while titles are indexed again."""

    _connection: sqlite3.Connection

    def match_terms(self, terms: Sequence[str], is_phrase: bool) -> Array:
        """Return the sorted ids of the passages with all `terms`; if `is_phrase`, as a phrase."""
        expression = (" + " if is_phrase else " ").join(f'"{term}"' for term in terms)
        # A common word has 200,000 matches, which are slow to fetch as rows.
        query = "SELECT coalesce(group_concat(rowid), '') FROM passages WHERE passages MATCH ?"
        ((text,),) = self._connection.execute(query, [expression])
        return np.sort(np.fromstring(text, int, sep=","))

    def compute_similarities(self, direction: Floats, encoder_id: str) -> tuple[Array, Floats]:
        """Return the ids, in order, of the passages that the encoder has embedded, and their
        similarities to `direction`: a blend of the best segment's and the mean."""
        # With a join, SQLite would copy every matrix in order to sort the rows.
        query = """SELECT id, segment_counts, scales, matrix FROM embeddings
            WHERE id IN (SELECT id FROM titles WHERE encoder_id = ?) ORDER BY id"""
        ids: list[Array] = [np.zeros(0, int)]
        similarities: list[Array] = [np.zeros(0)]
        for title_id, count_data, scales, matrix in self._connection.execute(query, [encoder_id]):
            rows = np.frombuffer(matrix, np.int8).reshape(-1, len(direction))
            products = np.vecdot(rows.astype(np.float32), direction)
            products *= np.frombuffer(scales, np.float32)
            counts = np.frombuffer(count_data, np.int32)
            offsets = counts.cumsum() - counts
            mean = np.add.reduceat(products, offsets) / counts
            best = np.maximum.reduceat(products, offsets)
            ids.append(title_id * _IDS_PER_TITLE + np.arange(len(counts)))
            similarities.append(mean + _BEST_SEGMENT_WEIGHT * (best - mean))
        return np.concatenate(ids), np.concatenate(similarities)

    def load_passage(self, passage_id: int) -> tuple[str, Passage, Passage]:
        """Return the title's content hash, the passage, and the passage with the next line."""
        query = "SELECT content, passage FROM passages, titles WHERE passages.rowid = ? AND id = ?"
        ((content, data),) = self._connection.execute(
            query, [passage_id, passage_id // _IDS_PER_TITLE]
        )
        extended, line_count = decode_msgpack(data, tuple[Passage, int])
        return content, Passage(extended.lines[:line_count], extended.is_caption), extended


def _format_rows(
    first_id: int, passages: Sequence[Passage], terms: Sequence[list[list[str]]]
) -> Iterator[tuple[int, str, bytes]]:
    """A row also holds the next passage's first line, so that a phrase can run across the two."""
    for index, (passage, following) in enumerate(zip_longest(passages, passages[1:])):
        lines, line_terms = passage.lines, terms[index]
        if following and not following.is_caption:
            lines, line_terms = [*lines, following.lines[0]], [*line_terms, terms[index + 1][0]]
        data = encode_msgpack((Passage(lines, passage.is_caption), len(passage.lines)))
        yield first_id + index, " ".join(map(" ".join, line_terms)), data


def _compute_scales(embeddings: Array, segments: Iterable[str]) -> Floats:
    """Normalize each row, and weight it: a segment of a few words resembles any short query."""
    word_counts = np.array([len(set(split_search_words(segment))) for segment in segments])
    weights = np.minimum(1, word_counts / _FULL_WEIGHT_WORD_COUNT) ** 0.25
    return np.asarray(weights / np.linalg.norm(embeddings, axis=1), np.float32)


def _delete_title(connection: sqlite3.Connection, content: str) -> None:
    deleted = connection.execute("DELETE FROM titles WHERE content = ? RETURNING id", [content])
    for (title_id,) in deleted.fetchall():
        connection.execute("DELETE FROM embeddings WHERE id = ?", [title_id])
        id_range = title_id * _IDS_PER_TITLE, (title_id + 1) * _IDS_PER_TITLE
        connection.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", id_range)
