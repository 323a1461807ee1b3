"""The feedback file that a sign-off package saves, and its import into the decision log."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import msgspec

from funnyscenes_edge.core.intervals import FrameSpan
from funnyscenes_edge.core.results import Scene
from funnyscenes_edge.core.serialization import from_builtins
from funnyscenes_edge.core.text_files import read_bytes
from funnyscenes_edge.formats.tables import report_file_errors
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decision_log import (
    Change,
    Comment,
    Decision,
    Origin,
    Rating,
    Verdict,
    read_title_decisions,
)
from funnyscenes_edge.storage.decisions import (
    ReviewedScene,
    get_anchor,
    record_decision,
    resolve_anchors,
)
from funnyscenes_edge.storage.results import StoredResult

FEEDBACK_FORMAT = 1
MAX_REVIEWER_LENGTH = 80
_REQUIRED_SIGNALS = frozenset({"laughter_mean", "laughter_share", "text_humor"})
_UTC_TIME_PATTERN = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$"  # sorts as text
_END_TOLERANCE_SECONDS = 1.0


@dataclass(frozen=True)
class SceneReference:
    """Identifies a packaged scene, and recreates it if a rescan has since removed it."""

    title: str
    content: str
    anchor: Annotated[str, msgspec.Meta(pattern=r"^\d+-\d+$")]
    scene: Scene
    cut: FrameSpan
    """As it was when the package was written."""

    def __post_init__(self) -> None:
        for span in (self.scene, self.cut):
            if not (0 <= span.start < span.end and 0 <= span.first_frame <= span.last_frame):
                raise ValueError(f"the range {span.start:g} s to {span.end:g} s is invalid")
        signals = from_builtins(dict(self.scene.signals), dict[str, float])
        if missing := _REQUIRED_SIGNALS - signals.keys():
            raise ValueError(f"signals lacks {', '.join(sorted(missing))}")


@dataclass(frozen=True)
class SceneFeedback:
    """A field is None if the reviewer never set it."""

    reference: SceneReference
    verdict: Verdict | None = None
    rating: Rating | None = None
    comments: tuple[Comment, ...] = ()


@dataclass(frozen=True)
class Feedback:
    package: str
    reviewer: Annotated[str, msgspec.Meta(max_length=MAX_REVIEWER_LENGTH)]
    saved_at: Annotated[str, msgspec.Meta(pattern=_UTC_TIME_PATTERN)]
    scenes: tuple[SceneFeedback, ...]

    def __post_init__(self) -> None:
        if not self.reviewer.strip():
            raise ValueError("reviewer must not be empty")


@dataclass
class ImportSummary:
    reviewer: str
    changed_count: int = 0
    unchanged_count: int = 0
    """Scenes whose feedback an earlier import has already recorded."""
    warnings: list[str] = field(default_factory=list)
    """Imported feedback that an editor should check, such as a reversed verdict."""
    problems: list[str] = field(default_factory=list)
    """A message for all feedback that was not imported."""

    def describe(self) -> str:
        total = self.changed_count + self.unchanged_count
        summary = f"Imported feedback from {self.reviewer} on {total} scene{'s' * (total != 1)}"
        return summary + f" ({self.unchanged_count} unchanged)" * bool(self.unchanged_count)


def create_reference(reviewed: ReviewedScene) -> SceneReference:
    """Dialogue and findings are omitted, since they are recomputed from the stored evidence."""
    scene = replace(_remove_findings(reviewed.scene), lines=[], rank=None, clip=None)
    source = reviewed.source
    return SceneReference(
        source.path.name, source.content, get_anchor(reviewed), scene, reviewed.cut
    )


def read_feedback(path: Path) -> Feedback:
    with report_file_errors(path):
        return parse_feedback(read_bytes(path))


def parse_feedback(data: bytes) -> Feedback:
    """Raises `ValueError` unless `data` is a feedback file, in any Unicode encoding."""
    try:
        document = msgspec.json.decode(data.decode(json.detect_encoding(data)))
        if not (isinstance(document, dict) and "feedback_format" in document):
            raise ValueError("it has no feedback_format field")
        if from_builtins(document["feedback_format"], int) <= FEEDBACK_FORMAT:
            return from_builtins(document, Feedback)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not a sign-off package's feedback file: {error}") from error
    raise ValueError("it is from a newer release")


def import_feedback(catalog: Catalog, feedback: Feedback) -> ImportSummary:
    """Record what the reviewer has changed since their last imported file from the same package,
    so that a repeated import reverts no later decision."""
    reviewer = " ".join(feedback.reviewer.split())
    origin, summary = Origin(reviewer, feedback.package, feedback.saved_at), ImportSummary(reviewer)
    items_by_content = defaultdict(list)
    for item in feedback.scenes:
        items_by_content[item.reference.content].append(item)
    for content, items in items_by_content.items():
        if title := catalog.load_title(content):
            _import_title(title, catalog.load_scenes(title), items, origin, summary)
            catalog.refresh_directory(title.directory)
        else:
            summary.problems.append(
                f"{items[0].reference.title}: not imported, since {catalog.output_directory} has"
                " no result for the file that was packaged"
            )
    return summary


def _import_title(
    title: StoredResult,
    scenes: Sequence[ReviewedScene],
    items: Sequence[SceneFeedback],
    origin: Origin,
    summary: ImportSummary,
) -> None:
    source, imported = title.result.source, defaultdict[str | None, list[Decision]](list)
    for decision in read_title_decisions(title):
        if decision.origin and replace(decision.origin, saved_at=origin.saved_at) == origin:
            if decision.origin.saved_at > origin.saved_at:
                summary.problems.append(
                    f"{source.path.name}: not imported, since a file that {origin.reviewer} saved"
                    f" later ({decision.origin.saved_at}) has been"
                )
                return
            imported[decision.anchor].append(decision)
    current = resolve_anchors(
        scenes, {item.reference.anchor: item.reference.scene for item in items}
    )
    for item in items:
        reference = item.reference
        label = f"{source.path.name}: the scene at {source.format_label(reference.cut.start)}"
        if max(reference.cut.end, reference.scene.end) > source.duration + _END_TOLERANCE_SECONDS:
            summary.problems.append(f"{label} ends after the title, and is not imported")
            continue
        reviewed = current.get(reference.anchor) or ReviewedScene(
            title, _remove_findings(reference.scene), anchor=reference.anchor
        )
        change = _compute_change(item, imported[get_anchor(reviewed)])
        if change == Change():
            summary.unchanged_count += 1
            continue
        if change.verdict == "keep" and not reviewed.fixed_cut:
            change = replace(change, cut=reference.cut)
        record_decision(reviewed, change, origin)
        summary.changed_count += 1
        summary.warnings += [
            f"{label} {text}" for text in _list_conflicts(reviewed, change, reference, origin)
        ]


def _compute_change(item: SceneFeedback, imported: Sequence[Decision]) -> Change:
    changes = [decision.change for decision in imported]
    verdicts = ["open", *(change.verdict for change in changes if change.verdict)]
    ratings = [0, *(change.rating for change in changes if change.rating is not None)]
    texts = {comment.id: comment.text for change in changes for comment in change.comments or ()}
    comments = [comment for comment in item.comments if comment.text != texts.get(comment.id, "")]
    return Change(
        verdict=None if item.verdict == verdicts[-1] else item.verdict,
        rating=None if item.rating == ratings[-1] else item.rating,
        comments=tuple(comments) or None,
    )


def _list_conflicts(
    reviewed: ReviewedScene, change: Change, reference: SceneReference, origin: Origin
) -> list[str]:
    conflicts = []
    if change.verdict and reviewed.verdict not in ("open", change.verdict):
        voters = [vote.by for vote in reviewed.votes if vote.verdict == reviewed.verdict]
        if others := [name for name in voters if name != origin.reviewer]:
            conflicts.append(
                f'changes from "{reviewed.verdict}" ({", ".join(others)}) to "{change.verdict}"'
            )
    if change.verdict == "keep":
        cut, packaged = change.cut or reviewed.cut, reference.cut
        if (cut.first_frame, cut.last_frame) != (packaged.first_frame, packaged.last_frame):
            conflicts.append(f"now has another cut than the one that {origin.reviewer} kept")
        if reviewed.is_rejected:
            conflicts.append(f"is now rejected: {reviewed.objections[0].detail}")
    return conflicts


def _remove_findings(scene: Scene) -> Scene:
    return scene.with_findings([], [])
