"""Queries on the catalog: pages for the review list, and the library's best scenes."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.duplicates import DuplicateDetector
from funnyscenes_edge.storage.scene_facets import REJECTED_CATEGORY, SORT_ORDERS, to_search_text

SCENES_PER_PAGE = 40
BEST_SCOPE, EVERY_SCOPE = "best", "every"


@dataclass(frozen=True)
class SceneQuery:
    scope: str = BEST_SCOPE
    """`BEST_SCOPE`, `EVERY_SCOPE` or a title's content hash."""
    filter: str = "all"
    search: str = ""
    sort: str = "score"
    cursor: str = ""
    """From the previous page. Unlike an offset, it stays valid when a decision removes a row."""


@dataclass(frozen=True)
class ScenePage:
    scenes: list[ReviewedScene]
    total: int
    """The number of matches, duplicates included."""
    cursor: str | None
    """None on the last page."""


@dataclass(frozen=True)
class TitleSummary:
    content: str
    path: str
    name: str
    count: int


class CatalogQueries:
    """Reads each title from disk at most once, so make a new instance for each request."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.load_scenes = catalog, cache(self._load_scenes)

    def find_scene(self, scene_id: str) -> ReviewedScene | None:
        rows = self._fetch("SELECT content FROM scenes WHERE id = ?", scene_id)
        return self.load_scenes(rows[0][0]).get(scene_id) if len(rows) == 1 else None

    def count_totals(self) -> dict[str, int]:
        query = "SELECT count(*), total(scene_count), total(kept_count) FROM titles"
        return dict(zip(("titles", "scenes", "kept"), map(int, self._fetch(query)[0]), strict=True))

    def list_titles(self, offset: int, limit: int, best_first: bool = False) -> list[TitleSummary]:
        order = "kept_count > 0 DESC, best_score DESC, path" if best_first else "path"
        query = f"SELECT content, path, name, scene_count FROM titles ORDER BY {order} LIMIT ?, ?"
        return [
            TitleSummary(content, os.fsdecode(path), os.fsdecode(name), count)
            for content, path, name, count in self._fetch(query, offset, limit)
        ]

    def iterate_all(self) -> Iterator[ReviewedScene]:
        for (content,) in self._fetch("SELECT content FROM titles ORDER BY path"):
            yield from self._load_scenes(content).values()

    def iterate_best(self, kept: bool) -> Iterator[ReviewedScene]:
        """Yield by rating and score the exportable scenes without duplicates; or with `kept` all
        kept scenes, including any that the guardrail now rejects."""
        detector = DuplicateDetector()
        query = f"""SELECT content, id, dialogue FROM scenes
            WHERE {"is_kept" if kept else "is_exportable"}
            ORDER BY priority DESC, by_score, content, id"""
        with self._catalog.database.connect() as connection:
            for content, scene_id, dialogue in connection.execute(query):
                is_original = kept or detector.add(content, dialogue)
                reviewed = self.load_scenes(content).get(scene_id) if is_original else None
                if reviewed and (reviewed.verdict == "keep" if kept else reviewed.is_exportable):
                    yield reviewed

    def find_page(self, query: SceneQuery) -> ScenePage:
        if query.sort not in SORT_ORDERS:
            raise ValueError(f"sort must be one of {', '.join(SORT_ORDERS)}, not {query.sort!r}")
        words = to_search_text(query.search).split()
        is_library = query.scope in (BEST_SCOPE, EVERY_SCOPE)
        is_overview = is_library and query.filter == "all" and not words
        conditions = [
            *([] if is_library else [("content = ?", [query.scope])]),
            *([("is_best", [])] if is_overview and query.scope == BEST_SCOPE else []),
            *([] if query.filter == "all" else [("instr(filters, ?)", [query.filter])]),
            *(("(instr(dialogue, ?) OR instr(search_path, ?))", [word, word]) for word in words),
        ]
        tables = "scenes JOIN titles USING (content)" if words or query.sort == "time" else "scenes"
        source = f"FROM {tables} WHERE {' AND '.join(text for text, _ in conditions) or 1}"
        parameters = [value for _, values in conditions for value in values]
        columns = ["category", *["search_path"] * (query.sort == "time"), f"by_{query.sort}"]
        order = ", ".join(dict.fromkeys([*columns, "by_score", "id"]))

        ((total,),) = self._fetch(f"SELECT count(*) {source}", *parameters)
        cursor, detector = json.loads(query.cursor or "[]"), DuplicateDetector()
        scenes: list[ReviewedScene] = []
        statement = f"SELECT content, dialogue, {order} {source} ORDER BY {order}"
        with self._catalog.database.connect() as connection:
            for content, dialogue, *key in connection.execute(statement, parameters):
                may_be_duplicate = is_overview and key[0] != REJECTED_CATEGORY
                if (may_be_duplicate and not detector.add(content, dialogue)) or key <= cursor:
                    continue
                if len(scenes) == SCENES_PER_PAGE:
                    return ScenePage(scenes, total, json.dumps(cursor))
                scenes += filter(None, [self.load_scenes(content).get(key[-1])])
                cursor = key
        return ScenePage(scenes, total, None)

    def _load_scenes(self, content: str) -> dict[str, ReviewedScene]:
        title = self._catalog.load_title(content)
        scenes = self._catalog.load_scenes(title) if title else []
        return {reviewed.scene.id: reviewed for reviewed in scenes}

    def _fetch(self, query: str, *parameters: object) -> list[Any]:
        with self._catalog.database.connect() as connection:
            return connection.execute(query, parameters).fetchall()
