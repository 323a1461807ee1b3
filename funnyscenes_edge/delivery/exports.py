"""Exports clips, timelines and reels. Every range passes through `Exporter.approve` first."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from funnyscenes_edge.core.errors import FunnyScenesError, MediaError, StoreError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import TitleResult
from funnyscenes_edge.core.settings import ASPECT_RATIOS, Delivery, Rendition
from funnyscenes_edge.delivery.checks import check_span, load_checked_scenes
from funnyscenes_edge.delivery.clip_analysis import ClipAnalysis
from funnyscenes_edge.delivery.clip_files import find_clip, get_clip_stem, get_rendition_suffix
from funnyscenes_edge.delivery.clips import Clip, list_clip_paths, write_clips, write_video
from funnyscenes_edge.delivery.durations import find_fitted_cuts
from funnyscenes_edge.delivery.package import PACKAGE_DIRECTORY, write_package
from funnyscenes_edge.delivery.reframing.crops import plan_crops
from funnyscenes_edge.delivery.timeline_files import TimelineSet
from funnyscenes_edge.media.encoding import PROXY
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.results import CLIPS_DIRECTORY, StoredResult
from funnyscenes_edge.storage.sources import SourceMissingError

_TITLE_TIMELINE, _LIBRARY_TIMELINE = "timeline", "selects"


@dataclass
class Exporter:
    delivery: Delivery
    locate_source: Callable[[TitleResult], Path]
    """Raises `MediaError` unless the file has the content that was scanned."""
    analyze_range: Callable[[StoredResult, Path, Span], None]
    """Adds a range of the located file to the title's stored evidence."""
    create_analysis: Callable[[StoredResult, Path], ClipAnalysis]
    on_progress: Callable[[], None] = lambda: None
    rendition: Rendition = field(default_factory=Rendition)
    is_unattended: bool = False
    """Whether clips are published without review, as previews are."""
    problems: list[str] = field(default_factory=list)
    """A message for everything that was requested and not exported."""

    def approve(
        self, scenes: Iterable[ReviewedScene], durations: tuple[float, float] = (0, math.inf)
    ) -> Iterator[ReviewedScene]:
        """Yield the scenes whose cut passes the guardrail, and whose source is not changed. A
        scene is recut to the rendition's duration, or else to lie within `durations`."""
        exact, fitted_cuts = self.rendition.duration, set()
        for reviewed in scenes:
            try:
                self.locate_source(reviewed.title.result)
            except SourceMissingError:
                pass  # a timeline can refer to offline media
            except MediaError as error:
                self._report(f"{reviewed.source.path}: {error}")
                continue
            checked = reviewed
            if self.is_unattended or (reviewed.unanalyzed and not reviewed.is_rejected):
                checked = self._analyze_and_check(reviewed, reviewed.cut)
            if reasons := _describe_objections(checked):
                self._report(f"{_describe_scene(reviewed)} is not exported: {reasons}")
            elif not exact and durations[0] <= checked.cut.duration <= durations[1]:
                yield checked
            elif fitted := self._fit_duration(checked, *((exact, exact) if exact else durations)):
                key = fitted.source.content, fitted.cut
                if key not in fitted_cuts:  # adjacent scenes can be extended to the same cut
                    fitted_cuts.add(key)
                    yield fitted

    def analyze_title(self, title: StoredResult) -> ClipAnalysis:
        return self.create_analysis(title, self.locate_source(title.result))

    def create_clip(self, reviewed: ReviewedScene, span: Span | None = None) -> Clip:
        """Return `span`, by default the approved cut, with the rendition's crops and word times."""
        media, span = (
            self.locate_source(reviewed.title.result),
            span or _add_handles(reviewed, 0, 0),
        )
        clip = Clip(
            reviewed.source, media, span, reviewed.scene.lines, bool(self.rendition.duration)
        )
        if not self.rendition.aspect:
            return clip
        source, analysis = reviewed.source, self.analyze_title(reviewed.title)
        relative_aspect = ASPECT_RATIOS[self.rendition.aspect] * source.height / source.width
        return replace(
            clip,
            crops=plan_crops(analysis.find_subjects(clip.span), clip.lines, relative_aspect),
            utterances=analysis.align_words(clip.lines) if self.delivery.captions else (),
        )

    def export_title(self, title: StoredResult) -> TitleResult:
        """Write beside the result. Return it with the clip of each scene that has one."""
        result, directory = title.result, title.directory / CLIPS_DIRECTORY
        if self.delivery.makes_anything:
            scenes = list(self.approve(_list_candidates(title)))
            name = result.source.path.name
            TimelineSet(title.directory, _TITLE_TIMELINE).write(scenes, name, self.delivery)
            for reviewed in scenes if self.delivery.clips else []:
                self._write_clip(reviewed, directory, get_clip_stem(reviewed))
        with_clips = [
            replace(scene, clip=f"{CLIPS_DIRECTORY}/{clip[0].name}" if clip else None)
            for scene in result.scenes
            for clip in [find_clip(ReviewedScene(title, scene), [directory])]
        ]
        return replace(result, scenes=with_clips)

    def export_selection(
        self, approved: Sequence[ReviewedScene], directory: Path, with_clips: bool
    ) -> Iterator[Path]:
        """Write scenes of any titles into one directory. Yield each file as it is written."""
        timelines = TimelineSet(directory, _LIBRARY_TIMELINE)
        yield from timelines.write(approved, "Funny scenes", self.delivery)
        scenes = approved if with_clips else []
        stem_counts = Counter(get_clip_stem(reviewed).casefold() for reviewed in scenes)
        for reviewed in scenes:
            is_ambiguous = stem_counts[get_clip_stem(reviewed).casefold()] > 1
            try:
                yield from self._write_clip(
                    reviewed, directory, get_clip_stem(reviewed, is_ambiguous)
                )
            except MediaError as error:
                self._report(f"{reviewed.source.path}: {error}")

    def export_reel(self, approved: Sequence[ReviewedScene], directory: Path) -> list[Path]:
        clips = []
        for reviewed in approved:
            try:
                clips.append(self.create_clip(reviewed))
            except MediaError as error:
                raise MediaError(f"{reviewed.source.path}: {error}") from error
        return self._write_clips(directory, "reel", clips) if clips else []

    def export_package(self, approved: Sequence[ReviewedScene], directory: Path) -> Iterator[Path]:
        def write_proxy(path: Path, reviewed: ReviewedScene) -> None:
            clips = [self.create_clip(reviewed)]
            write_video(path, PROXY, clips, self.delivery, self.rendition, self.on_progress)

        return write_package(directory / PACKAGE_DIRECTORY, approved, write_proxy, self._report)

    def _write_clip(self, reviewed: ReviewedScene, directory: Path, stem: str) -> list[Path]:
        clip = self.create_clip(*self._approve_handles(reviewed))
        return self._write_clips(directory, stem, [clip])

    def _write_clips(self, directory: Path, stem: str, clips: Sequence[Clip]) -> list[Path]:
        stem += get_rendition_suffix(self.rendition)
        return write_clips(directory, stem, clips, self.delivery, self.rendition, self.on_progress)

    def _fit_duration(
        self, reviewed: ReviewedScene, min_seconds: float, max_seconds: float
    ) -> ReviewedScene | None:
        """Return the scene with its best cut that passes the guardrail, or report it."""
        reason = ""
        try:
            analysis = self.analyze_title(reviewed.title)
            for fitted in find_fitted_cuts(reviewed, analysis, min_seconds, max_seconds):
                checked = self._analyze_and_check(
                    replace(reviewed, fixed_cut=fitted.cut), fitted.cut
                )
                if not (objections := _describe_objections(checked)):
                    return replace(checked, scene=replace(checked.scene, lines=fitted.lines))
                reason = reason or objections
        except (MediaError, StoreError) as error:
            reason = str(error)
        seconds = " to ".join(dict.fromkeys(f"{value:g}" for value in (min_seconds, max_seconds)))
        reason = reason or (
            "no such range of it has a set-up and its payoff, and starts and ends between sentences"
        )
        self._report(
            f"{_describe_scene(reviewed)} ({reviewed.cut.duration:.1f} s) cannot be cut to"
            f" {seconds} s: {reason}"
        )
        return None

    def _approve_handles(self, reviewed: ReviewedScene) -> tuple[ReviewedScene, Span]:
        """Return the range to encode, less any handle that fails, and the scene with its lines."""
        if seconds := self.delivery.handles:
            span = _add_handles(reviewed, seconds, seconds)
            checked = self._analyze_and_check(reviewed, span)
            if not (reasons := _describe_objections(checked)):
                return checked, span
            self._report(f"{_describe_scene(reviewed)} is exported without a handle: {reasons}")
            for handles in ((seconds, 0.0), (0.0, seconds)):
                span = _add_handles(reviewed, *handles)
                if not _describe_objections(checked := check_span(reviewed, span)):
                    return checked, span
        return reviewed, _add_handles(reviewed, 0, 0)

    def _analyze_and_check(self, reviewed: ReviewedScene, span: Span) -> ReviewedScene:
        if not (checked := check_span(reviewed, span, self.is_unattended)).unanalyzed:
            return checked
        try:
            self.analyze_range(reviewed.title, self.locate_source(reviewed.title.result), span)
        except FunnyScenesError as error:
            self._report(f"{reviewed.source.path}: the audio cannot be analyzed: {error}")
        return check_span(reviewed, span, self.is_unattended)

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)


def has_current_exports(title: StoredResult, delivery: Delivery) -> bool:
    """Whether all files beside the result exist, and follow the latest decisions."""
    scenes = [reviewed for reviewed in load_checked_scenes(title) if reviewed.is_exportable]
    directory = title.directory / CLIPS_DIRECTORY
    return TimelineSet(title.directory, _TITLE_TIMELINE).is_current(scenes, delivery) and all(
        find_clip(reviewed, [directory])
        and all(map(Path.exists, list_clip_paths(directory, get_clip_stem(reviewed), delivery)))
        for reviewed in (scenes if delivery.clips else [])
    )


def _list_candidates(title: StoredResult) -> list[ReviewedScene]:
    """A kept scene that is now rejected is included, so that its omission is reported."""
    scenes = load_checked_scenes(title)
    return [reviewed for reviewed in scenes if reviewed.is_exportable or reviewed.verdict == "keep"]


def _describe_scene(reviewed: ReviewedScene) -> str:
    return (
        f"{reviewed.source.path}: the scene at {reviewed.source.format_label(reviewed.cut.start)}"
    )


def _describe_objections(reviewed: ReviewedScene) -> str:
    return "; ".join(item.detail for item in (*reviewed.objections, *reviewed.unanalyzed))


def _add_handles(reviewed: ReviewedScene, before: float, after: float) -> Span:
    source, cut = reviewed.source, reviewed.cut
    before, after = (
        float(round(seconds * source.frame_rate) / source.frame_rate) for seconds in (before, after)
    )
    # A millisecond early, so that a rounded timestamp neither drops a frame nor adds one.
    padded = Span(cut.start - before - 0.001 * bool(before), cut.end + after - 0.001 * bool(after))
    return padded.intersect(Span(source.first_frame_at, source.duration))
