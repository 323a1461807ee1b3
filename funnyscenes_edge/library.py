"""The Python API for stored results: what `search`, `add`, `export` and `report` do."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.paths import PathMaps
from funnyscenes_edge.core.settings import DEFAULT_HIT_COUNT, Delivery, Rendition
from funnyscenes_edge.delivery.checks import load_checked_scenes
from funnyscenes_edge.delivery.file_report import FileStatus, create_report
from funnyscenes_edge.delivery.review_page import write_index
from funnyscenes_edge.execution.added_scenes import HIT_MIN_LENGTH, add_scene, parse_span
from funnyscenes_edge.execution.library_export import LazyModels, LibraryExport
from funnyscenes_edge.execution.library_search import IndexProgress, LibrarySearch, SearchHit
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.feedback import ImportSummary, import_feedback, read_feedback
from funnyscenes_edge.storage.title_lookup import find_title


@dataclass(frozen=True)
class ExportReport:
    paths: list[Path]
    problems: list[str]
    """A message for everything that was requested and not exported."""
    notices: list[str]


class Library:
    """The results in one output directory. Each call sees what has been scanned by then."""

    def __init__(
        self,
        results: str | os.PathLike[str] = "funnyscenes",
        *,
        models: str | os.PathLike[str] | None = None,
        device: str = "auto",
        engine: str = "auto",
        path_maps: PathMaps = (),
    ) -> None:
        if not Path(results).is_dir():
            raise StoreError(f"results ({results}) is not a directory")
        self.catalog = Catalog(Path(results).absolute(), load_checked_scenes, path_maps)
        self._path_maps = tuple(path_maps)
        self.lazy_models = LazyModels(Path(models).absolute() if models else None, device, engine)
        self._search = LibrarySearch(self.catalog, self.lazy_models)
        self.warnings: list[str] = []
        """What the latest search could not cover."""

    def search(
        self, query: str, top: int = DEFAULT_HIT_COUNT, on_progress: IndexProgress = lambda *_: None
    ) -> list[SearchHit]:
        """Return the `top` best hits in all titles' dialogue and shot captions."""
        self.catalog.refresh()
        self.warnings = [*self.catalog.list_problems(), *self._search.refresh(on_progress)]
        return self._search.search(query, top)

    def add_scene(
        self, file: str | os.PathLike[str], start: float | str, end: float | str
    ) -> ReviewedScene:
        """Keep a range of a scanned file as a scene. It may be rejected: see its `objections`."""
        self.catalog.refresh()
        source = find_title(self.catalog, file).result.source
        return self._add_span(source.content, parse_span(start, end, source), 0)

    def add_hit(self, hit: SearchHit) -> ReviewedScene:
        """Like `add_scene`, but a short hit is extended to a whole exchange."""
        self.catalog.refresh()
        return self._add_span(hit.content, hit, HIT_MIN_LENGTH)

    def import_feedback(self, file: str | os.PathLike[str]) -> ImportSummary:
        """Merge the file that a producer saved from a sign-off package into the decisions."""
        feedback = read_feedback(Path(file))
        self.catalog.refresh()
        summary = import_feedback(self.catalog, feedback)
        write_index(self.catalog)
        return summary

    def export(
        self,
        delivery: Delivery | None = None,
        rendition: Rendition | None = None,
        *,
        kept: bool = False,
        top: int | None = None,
        reel: int | None = None,
        to: str | os.PathLike[str] | None = None,
        previews: bool = False,
        package: bool = False,
    ) -> ExportReport:
        """Write what `delivery`, `reel`, `previews` and `package` request, as `export` does."""
        delivery = delivery or Delivery()
        if not (delivery.makes_anything or reel or previews or package):
            raise ValueError("one of clips, timelines, reel, previews and package must be set")
        for name, count in (("top", top), ("reel", reel)):
            if count is not None and not count >= 1:
                raise ValueError(f"{name} ({count}) must be at least 1")
        self.catalog.refresh()
        delivery = replace(delivery, path_maps=delivery.path_maps or self._path_maps)
        export = LibraryExport(self.catalog, delivery, self.lazy_models, rendition or Rendition())
        paths = list(export.run(kept, top, reel, Path(to) if to else None, previews, package))
        return ExportReport(paths, export.problems, export.notices)

    def create_report(self) -> list[FileStatus]:
        return create_report(self.catalog.output_directory)

    def _add_span(self, content: str, span: Span, min_length: float) -> ReviewedScene:
        reviewed = add_scene(self.catalog, self.lazy_models, content, span, min_length)
        write_index(self.catalog)
        return reviewed
