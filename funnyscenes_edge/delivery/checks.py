"""Applies the latest scan's guardrail to ranges that the scan did not check itself."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from funnyscenes_edge.core.intervals import Span, merge_spans, subtract_spans
from funnyscenes_edge.core.paths import PathMaps
from funnyscenes_edge.core.results import Flag, ScoredLine, Violation
from funnyscenes_edge.delivery.evidence import StoredEvidence, read_evidence
from funnyscenes_edge.ranking.guardrail import check_clip
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decision_log import get_violations
from funnyscenes_edge.storage.decisions import ReviewedScene, load_reviewed_scenes
from funnyscenes_edge.storage.results import StoredResult

_ROUNDING_SECONDS = 2e-3
_MIN_CAPTION_SECONDS = 0.1  # a clip ends on a whole frame, so it can touch the next line

_Findings = tuple[list[Violation], list[Violation], list[Flag], Iterable[ScoredLine]]
"""Violations, unanalyzed ranges, flags, and the known lines."""


def open_catalog(output_directory: Path, path_maps: PathMaps = ()) -> Catalog:
    catalog = Catalog(output_directory, load_checked_scenes, path_maps)
    catalog.refresh()
    return catalog


def load_checked_scenes(title: StoredResult) -> list[ReviewedScene]:
    """Return each scene with the violations, flags and dialogue of its cut."""
    return [
        reviewed
        if reviewed.is_listed and not reviewed.is_trimmed
        else check_span(reviewed, reviewed.cut)
        for reviewed in load_reviewed_scenes(title)
    ]


def check_span(reviewed: ReviewedScene, span: Span, is_unattended: bool = False) -> ReviewedScene:
    """Return `reviewed` with the violations, flags and dialogue of `span`. With `is_unattended`,
    the level "flag", which relies on a curator, is raised to "standard"."""
    stored = read_evidence(reviewed.title)
    if stored and is_unattended and stored.policy.level == "flag":
        stored = replace(stored, policy=replace(stored.policy, level="standard"))
    violations, unanalyzed, flags, lines = (
        _check_evidence(reviewed, span, stored) if stored else _check_result(reviewed, span)
    )
    visible_lines = [
        line
        for line in lines
        if line.measure_overlap(span) > min(_MIN_CAPTION_SECONDS, line.duration / 2)
    ]
    scene = reviewed.scene.with_findings(list(dict.fromkeys(violations)), flags)
    return replace(
        reviewed,
        scene=replace(scene, lines=visible_lines),
        unanalyzed=tuple(
            item
            for item in unanalyzed
            if item.duration > _ROUNDING_SECONDS and not reviewed.is_overruled(item)
        ),
    )


def _check_evidence(reviewed: ReviewedScene, span: Span, stored: StoredEvidence) -> _Findings:
    evidence = stored.evidence
    violations, flags = check_clip(span, evidence, stored.policy)
    unanalyzed = [
        item
        for item in violations
        if item.reason == "unchecked"
        and not any(Span(item.start, item.end) == damage for damage in evidence.unreadable)
    ]
    # A result of release 0.1.0 keeps its own objections, which have no confidence.
    retained = [item for item in get_violations(reviewed.scene) if not item.confidence]
    violations = [*retained, *(item for item in violations if item not in unanalyzed)]
    return violations, unanalyzed, flags, evidence.lines


def _check_result(reviewed: ReviewedScene, span: Span) -> _Findings:
    """Without evidence, only the ranges of the result's scenes are known to have been checked."""
    result = reviewed.title.result
    checked = [*result.scenes, *result.rejected]
    scenes = [
        reviewed.scene,
        *(item for item in checked if item.overlaps(span, -_ROUNDING_SECONDS)),
    ]
    unanalyzed = [
        Violation(gap.start, gap.end, "unchecked", f"not analyzed at {gap.start:.1f} s", 1.0)
        for gap in subtract_spans([span], merge_spans(checked))
    ]
    lines = sorted({line for scene in scenes for line in scene.lines}, key=lambda line: line.middle)
    flags = list(dict.fromkeys(flag for scene in scenes for flag in scene.flags))
    return [item for scene in scenes for item in get_violations(scene)], unanalyzed, flags, lines
