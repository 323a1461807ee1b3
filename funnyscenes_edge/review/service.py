"""The operations of the review page, independent of HTTP."""

import logging
import threading
from collections.abc import Callable, Collection, Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.settings import Delivery, Rendition
from funnyscenes_edge.delivery.checks import load_checked_scenes
from funnyscenes_edge.delivery.review_page import write_index
from funnyscenes_edge.execution.added_scenes import add_scene
from funnyscenes_edge.execution.library_export import LazyModels, LibraryExport
from funnyscenes_edge.execution.library_search import LibrarySearch
from funnyscenes_edge.review.export_job import ExportJob
from funnyscenes_edge.review.transcript_search import TranscriptSearch
from funnyscenes_edge.review.trimming import load_timing
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decisions import (
    Change,
    ReviewedScene,
    get_frame_span,
    record_decision,
)
from funnyscenes_edge.storage.feedback import ImportSummary, import_feedback, parse_feedback
from funnyscenes_edge.storage.queries import CatalogQueries
from funnyscenes_edge.storage.results import StoredResult

_INDEX_DELAY_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportRequest:
    clips: bool
    timelines: tuple[str, ...]
    kept: bool = True
    top: Annotated[int, Meta(ge=1)] | None = None
    captions: bool = False
    previews: bool = False
    package: bool = False
    rendition: Rendition = field(default_factory=Rendition)


class ReviewService:
    def __init__(self, output_directory: Path, delivery: Delivery, models: LazyModels) -> None:
        self.catalog = Catalog(output_directory, load_checked_scenes, delivery.path_maps)
        self._delivery, self._models = delivery, models
        self._decision_lock, self._index_lock = threading.Lock(), threading.Lock()
        self._index_timer: threading.Timer | None = None
        self._add_lock, self.export_job = threading.Lock(), ExportJob()
        self.search = TranscriptSearch(LibrarySearch(self.catalog, models))

    def get_title(self, content: str) -> StoredResult:
        if not (title := self.catalog.load_title(content)):
            raise LookupError("this title is no longer in the results: reload the page")
        return title

    def get_scene(self, scene_id: str) -> ReviewedScene:
        """Read the scene from disk, since another curator or a scan may have changed it."""
        with suppress(StoreError):  # the catalog is not built yet, or has been deleted
            if reviewed := CatalogQueries(self.catalog).find_scene(scene_id):
                return reviewed
        self.catalog.refresh()
        if reviewed := CatalogQueries(self.catalog).find_scene(scene_id):
            return reviewed
        raise LookupError("this scene is no longer in the results: reload the page")

    def decide(self, scene_id: str, change: Change, shown: Collection[str] = ()) -> ReviewedScene:
        """To restore a scene, `shown` must have the `detail` of each of its objections."""

        def validate(reviewed: ReviewedScene) -> Change:
            details = [item.detail for item in (*reviewed.objections, *reviewed.unanalyzed)]
            if change.restored and (unseen := [text for text in details if text not in shown]):
                raise StoreError(f"the scene has other objections now: {'; '.join(unseen)}")
            return change

        return self._record(scene_id, validate)

    def move_edge(self, scene_id: str, edge: str, unit: str, later: bool) -> ReviewedScene:
        def move(reviewed: ReviewedScene) -> Change:
            root, path_maps = self.catalog.output_directory, self._delivery.path_maps
            timing = load_timing(reviewed.title, root, path_maps)
            return Change(cut=timing.move_edge(reviewed.cut, edge, unit, later))

        return self._record(scene_id, move)

    def reset_trim(self, scene_id: str) -> ReviewedScene:
        return self._record(scene_id, lambda reviewed: Change(cut=get_frame_span(reviewed.scene)))

    def add_scene(self, content: str, span: Span, min_length: float = 0) -> ReviewedScene:
        with self._add_lock:  # not the decision lock, since the analysis takes seconds
            reviewed = add_scene(self.catalog, self._models, content, span, min_length)
        self._schedule_index_update()
        return reviewed

    def start_export(self, request: ExportRequest) -> None:
        delivery = replace(
            self._delivery,
            clips=request.clips,
            timelines=request.timelines,
            captions=request.captions,
        )
        if not (delivery.makes_anything or request.previews or request.package):
            raise ValueError("choose a timeline, clips, a package or previews")
        export = LibraryExport(self.catalog, delivery, self._models, request.rendition)

        def write_files(messages: list[str]) -> Generator[Path]:
            self.catalog.refresh()
            try:
                yield from export.run(
                    request.kept, request.top, previews=request.previews, package=request.package
                )
            finally:
                messages += [*export.problems, *export.notices]

        self.export_job.start(write_files)

    def import_feedback(self, data: bytes) -> ImportSummary:
        feedback = parse_feedback(data)
        with self._decision_lock:
            summary = import_feedback(self.catalog, feedback)
        self._schedule_index_update()
        return summary

    def _record(
        self, scene_id: str, create_change: Callable[[ReviewedScene], Change]
    ) -> ReviewedScene:
        with self._decision_lock:
            reviewed = self.get_scene(scene_id)
            record_decision(reviewed, create_change(reviewed))
            self.catalog.refresh_directory(reviewed.title.directory)
            self._schedule_index_update()
            return self.get_scene(scene_id)

    def _schedule_index_update(self) -> None:
        """Debounced and in the background, so that a decision does not wait for `index.html`."""
        if self._index_timer:
            self._index_timer.cancel()
        self._index_timer = timer = threading.Timer(_INDEX_DELAY_SECONDS, self._update_index)
        timer.daemon = True
        timer.start()

    def _update_index(self) -> None:
        try:
            with self._index_lock:
                write_index(self.catalog)
        except (StoreError, OSError) as error:
            log.warning("index.html was not updated: %s", error)
