"""Scenes that curators add, from a range or a search hit. Each is stored as a decision."""

import math
from dataclasses import replace
from pathlib import Path

from funnyscenes_edge.core.errors import InputError, MediaError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import Scene, SourceInfo
from funnyscenes_edge.core.settings import Settings
from funnyscenes_edge.core.timecode import TIMECODE_PATTERN, parse_clock
from funnyscenes_edge.delivery.posters import write_posters
from funnyscenes_edge.execution.evidence_analysis import EvidenceAnalyzer
from funnyscenes_edge.execution.library_export import LazyModels
from funnyscenes_edge.ranking.evidence import RankingInputs, VideoStructure
from funnyscenes_edge.ranking.snapping import MAX_EXTENSION_SECONDS, snap_range
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decisions import (
    Change,
    ReviewedScene,
    get_frame_span,
    record_decision,
)
from funnyscenes_edge.storage.results import StoredResult, format_scene_id
from funnyscenes_edge.storage.sources import locate_source

HIT_MIN_LENGTH = Settings.min_length
_MAX_OVERRUN_SECONDS = 1.0  # an end may be the duration, rounded up
_EDGE_MARGIN_SECONDS = 3.0  # of video that is decoded on each side of an end, to find its cuts


def parse_span(start: float | str, end: float | str, source: SourceInfo) -> Span:
    """Parse seconds, clock times such as "1:30.5", or source timecodes. Raises `InputError`."""
    span = Span(_parse_time("start", start, source), _parse_time("end", end, source))
    if span.end <= span.start:
        raise InputError(f"end ({end}) must be after start ({start})")
    if not 0 <= span.start < source.duration or span.end > source.duration + _MAX_OVERRUN_SECONDS:
        first, last = map(source.format_label, (0, source.duration))
        raise InputError(
            f"start ({start}) and end ({end}) must be inside {source.path.name}, which runs"
            f" from 0 to {source.duration:.1f} s, or from {first} to {last}"
        )
    return span


def add_scene(
    catalog: Catalog, models: LazyModels, content: str, span: Span, min_length: float = 0
) -> ReviewedScene:
    """Snap `span` to cut points, analyze its audio, and keep it. The scene that is returned may be
    rejected by the guardrail. If the title already has a scene on those frames, it is kept."""
    if not (title := catalog.load_title(content)):
        raise InputError(f"there is no result for the content {content}")
    source = title.result.source
    span = parse_span(span.start, min(span.end, source.duration), source)
    try:
        media = locate_source(title.result, catalog.path_maps)
        analyzer = EvidenceAnalyzer(catalog.output_directory, lambda: models.models)
        scene = _create_scene(analyzer, title, media, span, min_length)
        (scene,) = write_posters(
            replace(title.result, scenes=[scene], rejected=[]), media, title.directory
        ).scenes
    except MediaError as error:
        raise MediaError(f"{source.path}: {error}") from error

    def find_scene() -> ReviewedScene | None:
        return next(
            (item for item in catalog.load_scenes(title) if item.scene.id == scene.id), None
        )

    existing = find_scene()
    change = Change("keep", cut=get_frame_span(scene), added=None if existing else True)
    record_decision(existing or ReviewedScene(title, scene), change)
    catalog.refresh_directory(title.directory)
    reviewed = find_scene()
    assert reviewed
    return reviewed


def _create_scene(
    analyzer: EvidenceAnalyzer, title: StoredResult, media: Path, span: Span, min_length: float
) -> Scene:
    """The ends are chosen twice, so that video is decoded only around them."""
    stored, events = analyzer.analyze_audio(title, media, span.pad(MAX_EXTENSION_SECONDS))
    evidence, has_audience = stored.evidence, title.result.audience

    def snap(cuts: list[int]) -> Scene:
        inputs = RankingInputs(
            *(evidence.frame_times, evidence.cues, evidence.lines, evidence.humor, events),
            *(VideoStructure(cuts), evidence.unreadable, has_audience),
        )
        return snap_range(inputs, span, min_length, stored.policy)

    draft = snap(evidence.cuts)
    edges = [Span(time, time).pad(_EDGE_MARGIN_SECONDS) for time in (draft.start, draft.end)]
    scene = snap(analyzer.detect_cuts(title, media, edges))
    return replace(scene, id=format_scene_id(title.result.source, scene))


def _parse_time(name: str, time: float | str, source: SourceInfo) -> float:
    text = str(time).strip()
    if (seconds := parse_clock(text)) is not None:
        return seconds
    if TIMECODE_PATTERN.fullmatch(text):
        return source.first_frame_at + float(source.timecodes.frame(text) / source.frame_rate)
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise InputError(f"{name} ({time!r}) must be seconds, a clock time or a timecode")
    return seconds
