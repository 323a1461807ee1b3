"""Search of every title's whole transcript, by words and by meaning."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import PurePath

import numpy as np

from funnyscenes_edge.analysis.text.passages import Passage, embed_sentences, get_encoder_id
from funnyscenes_edge.analysis.text.search_terms import extract_terms, remove_quotation_marks
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.settings import DEFAULT_HIT_COUNT
from funnyscenes_edge.execution.library_export import LazyModels
from funnyscenes_edge.execution.passage_embedding import embed_passages, load_passages
from funnyscenes_edge.ranking.relevance import rank_passages
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.database import CorruptDatabaseError
from funnyscenes_edge.storage.passages import write_passages
from funnyscenes_edge.storage.search_index import IndexSnapshot, SearchIndex

_FILLER_LINES = "", "oh", "yeah, okay", "hey", "hmm"

IndexProgress = Callable[[int, int], None]
"""Receives the number of titles that have been embedded, and their total."""


@dataclass(frozen=True)
class SearchHit(Line):
    file: PurePath
    score: float
    content: str
    """The title's content hash."""
    timecode: str
    """The source timecode of `start`."""
    is_caption: bool


class LibrarySearch:
    """Thread-safe. `search` reads what has been indexed so far, and never waits for `refresh`."""

    def __init__(self, catalog: Catalog, models: LazyModels) -> None:
        self._catalog, self._models = catalog, models
        self.index, self._refresh_lock = SearchIndex(catalog.output_directory), threading.Lock()

    def refresh(self, on_progress: IndexProgress = lambda *_: None) -> list[str]:
        """Index the catalog's new and changed titles. Return a warning for each title that can be
        searched only in part."""
        with self._refresh_lock:
            try:
                self._refresh(on_progress)
            except CorruptDatabaseError:
                self._refresh(on_progress)
        return [
            f"{title.result.source.path}: only its scenes' dialogue is stored: scan it again to"
            " search all of it"
            for content, indexed in self.index.list_titles().items()
            if not indexed.is_complete and (title := self._catalog.load_title(content))
        ]

    def search(self, query: str, top: int = DEFAULT_HIT_COUNT) -> list[SearchHit]:
        """Return up to `top` hits, best first, none of which contains another."""
        if top < 1:
            raise ValueError(f"top ({top}) must be at least 1")
        if not (terms := extract_terms(query)):
            return []
        direction = self._embed_query(query)
        self.index.database.create_tables()
        with self.index.open_snapshot() as snapshot:
            return list(islice(self._iterate_hits(snapshot, terms, direction), top))

    def _refresh(self, on_progress: IndexProgress) -> None:
        """All words are indexed first, since embedding takes seconds for each title."""
        encoder_id = get_encoder_id(self._models.models)
        scan_times = self._catalog.list_scan_times()
        self.index.database.create_tables()
        indexed = self.index.list_titles()
        for content in indexed.keys() - scan_times.keys():
            self.index.remove_title(content)
        for content, scan_time in scan_times.items():
            if content not in indexed or indexed[content].scan_time != scan_time:
                self._index_title(content, scan_time, should_embed=False)
        indexed = self.index.list_titles()
        pending = [content for content in indexed if indexed[content].encoder_id != encoder_id]
        for done_count, content in enumerate(pending):
            on_progress(done_count, len(pending))
            self._index_title(content, indexed[content].scan_time, should_embed=True)

    def _index_title(self, content: str, scan_time: int, should_embed: bool) -> None:
        catalog = self._catalog
        if not (title := catalog.load_title(content)):
            return
        passages = load_passages(title, catalog.output_directory, catalog.path_maps)
        if should_embed:
            passages = embed_passages(passages, self._models.models)
            # A scan may have stored newer passages in the meantime.
            if passages.is_complete and catalog.load_title(content) == title:
                with suppress(StoreError):  # the output directory may be read-only
                    write_passages(title.directory, passages)
        self.index.store_title(passages, scan_time)

    def _embed_query(self, query: str) -> Floats:
        """Remove the component that a short query shares with every meaningless line."""
        (embedding,) = self._embed_unit_vectors([remove_quotation_marks(query)])
        direction = embedding - (embedding @ self._filler_direction) * self._filler_direction
        return np.asarray(direction / np.linalg.norm(direction), np.float32)

    @cached_property
    def _filler_direction(self) -> Floats:
        total = self._embed_unit_vectors(_FILLER_LINES).sum(axis=0)
        return np.asarray(total / np.linalg.norm(total))

    def _embed_unit_vectors(self, texts: Sequence[str]) -> Floats:
        embeddings = embed_sentences(texts, self._models.models)
        return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))

    def _iterate_hits(
        self, snapshot: IndexSnapshot, terms: list[str], direction: Floats
    ) -> Iterator[SearchHit]:
        load_title = cache(self._catalog.load_title)
        ranked = rank_passages(
            *snapshot.compute_similarities(direction, get_encoder_id(self._models.models)),
            snapshot.match_terms(terms, is_phrase=False),
            snapshot.match_terms(terms, is_phrase=True) if len(terms) > 1 else np.zeros(0, int),
        )
        hits: dict[tuple[str, bool], list[SearchHit]] = {}
        for passage_id, score in ranked:
            content, passage, extended = snapshot.load_passage(passage_id)
            lines = _find_phrase(extended, terms) or _find_terms(extended, terms) or passage.lines
            span = Line(lines[0].start, max(line.end for line in lines), Passage(lines).text)
            previous = hits.setdefault((content, passage.is_caption), [])
            if any(hit.contains(span) or span.contains(hit) for hit in previous):
                continue
            # Subtitles can run past the end of a truncated file.
            if (title := load_title(content)) and span.start < title.result.duration:
                source = title.result.source
                timecode = source.format_label(span.start)
                hit = SearchHit(
                    span.start,
                    span.end,
                    span.text,
                    source.path,
                    score,
                    content,
                    timecode,
                    passage.is_caption,
                )
                previous.append(hit)
                yield hit


def _find_terms(passage: Passage, terms: Sequence[str]) -> list[Line]:
    """Return the fewest consecutive lines that have all `terms`, or none."""
    line_terms = [extract_terms(line.text) for line in passage.lines]
    for count in range(1, len(line_terms) + 1):
        for first in range(len(line_terms) + 1 - count):
            if set(chain(*line_terms[first : first + count])).issuperset(terms):
                return passage.lines[first : first + count]
    return []


def _find_phrase(passage: Passage, terms: Sequence[str]) -> list[Line]:
    """Return the lines that the first occurrence of `terms` runs across, or none."""
    indexed = [(term, line) for line in passage.lines for term in extract_terms(line.text)]
    passage_terms = [term for term, _ in indexed]
    for start in range(len(indexed)):
        if passage_terms[start : start + len(terms)] == terms:
            return list(dict.fromkeys(line for _, line in indexed[start : start + len(terms)]))
    return []
