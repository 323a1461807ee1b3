"""Exports from an output directory, as `export`, `scan --reel` and the review page do."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.settings import Delivery, Rendition
from funnyscenes_edge.delivery.captions import get_caption_font
from funnyscenes_edge.delivery.clip_analysis import ClipAnalysis
from funnyscenes_edge.delivery.clip_files import EXPORTS_DIRECTORY
from funnyscenes_edge.delivery.exports import Exporter
from funnyscenes_edge.delivery.previews import PREVIEWS_DIRECTORY, PreviewSet
from funnyscenes_edge.delivery.review_page import write_index
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.queries import CatalogQueries
from funnyscenes_edge.storage.results import StoredResult, read_result, write_result
from funnyscenes_edge.storage.sources import locate_source

if TYPE_CHECKING:
    from funnyscenes_edge.execution.evidence_analysis import EvidenceAnalyzer
    from funnyscenes_edge.inference.models import Models


@dataclass(frozen=True)
class LazyModels:
    """The pack is opened only for a rendition, a preview, or audio that has not been analyzed."""

    pack_directory: Path | None = None
    device: str = "auto"
    engine: str = "auto"

    @cached_property
    def models(self) -> Models:
        from funnyscenes_edge.inference.models import Models

        return Models.open(self.pack_directory, self.device, self.engine)


@dataclass
class LibraryExport:
    catalog: Catalog
    delivery: Delivery
    models: LazyModels = field(default_factory=LazyModels)
    rendition: Rendition = field(default_factory=Rendition)

    def __post_init__(self) -> None:
        if (duration := self.rendition.duration) and (handles := self.delivery.handles):
            raise ValueError(f"handles ({handles:g}) must be 0 with a duration ({duration:g})")
        if self.rendition.caption_font:
            get_caption_font(self.rendition)  # fails before anything is written
        locate = partial(locate_source, path_maps=self.delivery.path_maps)
        self._exporter = Exporter(
            self.delivery,
            locate,
            self._analyze_range,
            self._create_analysis,
            rendition=self.rendition,
        )
        self.problems, self.has_analyzed = self._exporter.problems, False
        self.notices: list[str] = []
        """Messages that are no failures: the titles without a preview, and orphaned decisions."""

    def run(
        self,
        kept: bool = False,
        top: int | None = None,
        reel: int | None = None,
        directory: Path | None = None,
        previews: bool = False,
        package: bool = False,
    ) -> Iterator[Path]:
        """Do what the `export` command does, and yield each file as it is written."""
        self.problems += self.catalog.list_problems()
        if kept:
            self.notices += self.catalog.list_orphans()
            if not CatalogQueries(self.catalog).count_totals()["kept"]:
                self.problems.append("no scene has been kept yet: keep some in 'review'")
        is_selection = kept or top or directory or self.rendition != Rendition()
        if is_per_title := self.delivery.makes_anything and not is_selection:
            yield from self.export_titles()
        yield from self.export_best(kept, top, reel, directory, not is_per_title, package)
        if previews:
            yield from self.export_previews(directory, kept)
        if is_per_title or self.has_analyzed:
            self.catalog.refresh()
        write_index(self.catalog)

    def export_titles(self) -> Iterator[Path]:
        """Write beside each result, and yield its directory."""
        for title in self.catalog.load_copies():
            try:
                result = self._exporter.export_title(title)
                # A scan may have stored a newer result in the meantime.
                if result != title.result and read_result(title.directory) == title.result:
                    write_result(title.directory, result)
                if result.scenes or result.rejected:
                    yield title.directory
            except FunnyScenesError as error:
                self.problems.append(f"{title.result.source.path}: {error}")

    def export_best(
        self,
        kept: bool = False,
        top: int | None = None,
        reel: int | None = None,
        directory: Path | None = None,
        with_clips: bool = True,
        package: bool = False,
    ) -> Iterator[Path]:
        """Write the library's best scenes into one directory, and yield each file."""
        directory = directory or self.catalog.output_directory / EXPORTS_DIRECTORY
        candidates = CatalogQueries(self.catalog).iterate_best(kept)
        with_clips = with_clips and self.delivery.clips
        is_reel_only = not (with_clips or package or self.delivery.timelines)
        limit = min(top or reel or 0, reel or 0) if is_reel_only else top
        scenes = list(islice(self._exporter.approve(candidates), limit))
        yield from self._exporter.export_selection(scenes, directory, with_clips)
        yield from self._exporter.export_reel(scenes[: reel or 0], directory)
        if package:
            yield from self._exporter.export_package(scenes, directory)

    def export_previews(self, directory: Path | None = None, kept: bool = False) -> Iterator[Path]:
        """Write each title's preview and poster, and then the manifest. Yield each file."""
        directory = directory or self.catalog.output_directory / EXPORTS_DIRECTORY
        previews = PreviewSet(directory / PREVIEWS_DIRECTORY, self._exporter, kept)
        for summary in CatalogQueries(self.catalog).list_titles(0, sys.maxsize):
            if title := self.catalog.load_title(summary.content):
                yield from previews.add_title(title)
        self.notices += [
            f"{item['file']}: no preview: {item['reason']}" for item in previews.missing
        ]
        yield previews.write_manifest()

    @cached_property
    def _analyzer(self) -> EvidenceAnalyzer:
        from funnyscenes_edge.execution.evidence_analysis import EvidenceAnalyzer

        return EvidenceAnalyzer(self.catalog.output_directory, lambda: self.models.models)

    def _analyze_range(self, title: StoredResult, media: Path, span: Span) -> None:
        self._analyzer.analyze_range(title, media, span)
        self.has_analyzed = True

    def _create_analysis(self, title: StoredResult, media: Path) -> ClipAnalysis:
        from funnyscenes_edge.execution.title_analysis import TitleAnalysis

        return TitleAnalysis(self._analyzer, title, media)
