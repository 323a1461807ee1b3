"""Applies the decision log to a title's current scenes.

Decisions are first folded into one state per anchor, which is the scene as it was first decided
on. Anchors are then matched one to one with the current scenes, so a rescan that merges or splits
scenes cannot mix the decisions of two.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from funnyscenes_edge.core.intervals import FrameSpan, Span
from funnyscenes_edge.core.results import Scene, SourceInfo, Violation
from funnyscenes_edge.storage.decision_log import (
    Change,
    Comment,
    Decision,
    Origin,
    Verdict,
    append_decision,
    get_violations,
    read_title_decisions,
)
from funnyscenes_edge.storage.results import StoredResult, format_scene_id

__all__ = ["Change", "ReviewedScene", "load_reviewed_scenes", "record_decision", "sort_best_first"]

_MIN_OVERLAP_RATIO = 0.5
_UNRATED_PRIORITY = 2.5  # between the ratings that mean poor and those that mean good
_ROUNDING_SECONDS = 1e-3


@dataclass(frozen=True)
class AuthoredComment(Comment):
    by: str

    @property
    def label(self) -> str:
        return f"{self.by}: {self.text}"


@dataclass(frozen=True)
class Vote:
    """One person's latest verdict and rating."""

    by: str
    verdict: Verdict = "open"
    rating: int = 0


@dataclass(frozen=True)
class ReviewedScene:
    """A scene with the state that its decisions give it."""

    title: StoredResult
    scene: Scene
    verdict: Verdict = "open"
    rating: int = 0
    fixed_cut: FrameSpan | None = None
    """The range that was kept or trimmed to, which no rescan moves."""
    overruled: tuple[Violation, ...] = ()
    restored_by: str | None = None
    anchor: str | None = None
    is_listed: bool = True
    """False if the latest scan has neither listed nor rejected the scene."""
    unanalyzed: tuple[Violation, ...] = ()
    """The parts of the cut that an export must analyze first."""
    is_added: bool = False
    """Whether a curator created it. It then matches a scanned scene only on equal frames."""
    comments: tuple[AuthoredComment, ...] = ()
    """Sorted by time."""
    votes: tuple[Vote, ...] = ()

    @property
    def source(self) -> SourceInfo:
        return self.title.result.source

    @property
    def cut(self) -> FrameSpan:
        return self.fixed_cut or get_frame_span(self.scene)

    @property
    def is_trimmed(self) -> bool:
        return _format_anchor(self.cut) != _format_anchor(self.scene)

    @property
    def objections(self) -> list[Violation]:
        """The violations that no curator has overruled."""
        return [item for item in get_violations(self.scene) if not self.is_overruled(item)]

    @property
    def is_rejected(self) -> bool:
        return bool(self.objections)

    @property
    def is_exportable(self) -> bool:
        is_candidate = self.is_listed or self.is_added or self.verdict == "keep" or self.rating > 0
        return is_candidate and self.verdict != "drop" and not self.is_rejected

    @property
    def priority(self) -> float:
        return self.rating or _UNRATED_PRIORITY

    def is_overruled(self, violation: Violation) -> bool:
        return any(_is_same_objection(seen, violation) for seen in self.overruled)


def sort_best_first(scenes: Iterable[ReviewedScene]) -> list[ReviewedScene]:
    return sorted(scenes, key=lambda reviewed: (-reviewed.priority, -reviewed.scene.score))


def get_frame_span(scene: Scene) -> FrameSpan:
    return FrameSpan(scene.start, scene.end, scene.first_frame, scene.last_frame)


def load_reviewed_scenes(title: StoredResult) -> list[ReviewedScene]:
    """Return the listed and rejected scenes, then the others that curators have worked on."""
    scenes = [*title.result.scenes, *title.result.rejected]
    states = _fold_decisions(title, read_title_decisions(title))
    matches = _match_anchors(scenes, states)
    dropped = [
        state.scene for state in states.values() if state.verdict == "drop" and not state.is_added
    ]
    reviewed_scenes = []
    for index, scene in enumerate(scenes):
        if index in matches:
            reviewed_scenes.append(replace(states.pop(matches[index]), scene=scene))
        else:  # a rescan may have split a dropped scene
            overlap = sum(map(scene.measure_overlap, dropped))
            verdict: Verdict = "drop" if overlap > _MIN_OVERLAP_RATIO * scene.duration else "open"
            reviewed_scenes.append(ReviewedScene(title, scene, verdict))
    for state in states.values():
        if state.fixed_cut or state.rating or state.comments:
            scene_id = format_scene_id(state.source, state.scene)
            scene = replace(state.scene, id=scene_id, rank=None, clip=None)
            reviewed_scenes.append(replace(state, scene=scene, is_listed=False))
    return reviewed_scenes


def record_decision(reviewed: ReviewedScene, change: Change, origin: Origin | None = None) -> None:
    scene = reviewed.scene
    if change.restored and reviewed.unanalyzed:
        scene = scene.with_findings([*get_violations(scene), *reviewed.unanalyzed], scene.flags)
    if not (reviewed.anchor or change.verdict) and reviewed.verdict == "drop":
        change = replace(change, verdict="drop")  # inherited so far
    if not (reviewed.is_listed or reviewed.fixed_cut or change.cut):
        change = replace(change, cut=reviewed.cut)  # stays visible when its rating is cleared
    append_decision(reviewed.title, scene, change, get_anchor(reviewed), origin)


def get_anchor(reviewed: ReviewedScene) -> str:
    return reviewed.anchor or _format_anchor(reviewed.scene)


def resolve_anchors(
    current: Sequence[ReviewedScene], earlier: Mapping[str, Scene]
) -> dict[str, ReviewedScene]:
    """Map the anchors of `earlier` scenes one to one to the `current` scenes that they became."""
    remaining = {get_anchor(reviewed): reviewed for reviewed in current}
    resolved = {anchor: remaining.pop(anchor) for anchor in earlier if anchor in remaining}
    unresolved = [anchor for anchor in earlier if anchor not in resolved]
    matches = _match_anchors([earlier[anchor] for anchor in unresolved], remaining)
    return resolved | {unresolved[index]: remaining[anchor] for index, anchor in matches.items()}


def _fold_decisions(title: StoredResult, decisions: Iterable[Decision]) -> dict[str, ReviewedScene]:
    states: dict[str, ReviewedScene] = {}
    for decision in decisions:
        anchor = (
            decision.anchor
            or _match_anchors([decision.scene], states).get(0)
            or _format_anchor(decision.scene)
        )
        state = states.get(anchor) or ReviewedScene(title, decision.scene, anchor=anchor)
        states[anchor] = _apply_decision(state, decision)
    return states


def _apply_decision(state: ReviewedScene, decision: Decision) -> ReviewedScene:
    change = decision.change
    if change.verdict:
        state = replace(state, verdict=change.verdict)
    if change.rating is not None:
        state = replace(state, rating=change.rating)
    if change.added:
        state = replace(state, is_added=True)
    if change.cut:
        state = replace(state, fixed_cut=change.cut)
    elif change.verdict == "keep" and not state.fixed_cut:
        state = replace(state, fixed_cut=get_frame_span(decision.scene))
    if change.restored:
        overruled = (*state.overruled, *get_violations(decision.scene))
        state = replace(state, overruled=overruled, restored_by=f"{decision.by}, {decision.at}")
    elif change.restored is False:
        state = replace(state, overruled=(), restored_by=None)
    if change.verdict or change.rating is not None:
        state = replace(state, votes=_apply_vote(state.votes, decision))
    if change.comments:
        comments = {comment.id: comment for comment in state.comments} | {
            comment.id: AuthoredComment(**vars(comment), by=decision.by)
            for comment in change.comments
        }
        remaining = (comment for comment in comments.values() if comment.text.strip())
        state = replace(state, comments=tuple(sorted(remaining, key=lambda item: item.time)))
    return state


def _apply_vote(votes: Sequence[Vote], decision: Decision) -> tuple[Vote, ...]:
    votes_by_author, change = {vote.by: vote for vote in votes}, decision.change
    previous = votes_by_author.pop(decision.by, Vote(decision.by))
    rating = previous.rating if change.rating is None else change.rating
    vote = Vote(decision.by, change.verdict or previous.verdict, rating)
    return (*votes_by_author.values(), *[vote] * (vote != Vote(decision.by)))


def _match_anchors(scenes: Sequence[Scene], states: dict[str, ReviewedScene]) -> dict[int, str]:
    """Map scene indexes to anchors greedily: equal ranges first, then kept scenes, then by IoU."""
    candidates = [
        (_format_anchor(scene) == anchor, state.verdict == "keep", similarity, index, anchor)
        for index, scene in enumerate(scenes)
        for anchor, state in states.items()
        if (similarity := _measure_similarity(scene, state.scene))
        and (not state.is_added or _format_anchor(scene) == anchor)
    ]
    matches: dict[int, str] = {}
    for *_, index, anchor in sorted(candidates, reverse=True):
        if index not in matches and anchor not in matches.values():
            matches[index] = anchor
    return matches


def _measure_similarity(first: Span, second: Span) -> float:
    """Return the intersection over union, or 0 if under half of the shorter span is shared."""
    overlap = first.measure_overlap(second)
    if not overlap or overlap < _MIN_OVERLAP_RATIO * min(first.duration, second.duration):
        return 0.0
    return overlap / (first.duration + second.duration - overlap)


def _is_same_objection(seen: Violation, current: Violation) -> bool:
    """The same sound or word at the same time, which another model may place a little apart."""
    subjects = {(item.reason, item.detail.rpartition(" at ")[0]) for item in (seen, current)}
    if len(subjects) > 1:
        return False
    if seen.reason == "unchecked" and seen.duration:
        return seen.pad(_ROUNDING_SECONDS).contains(current)
    return seen.detail == current.detail or seen.overlaps(current, -_ROUNDING_SECONDS)


def _format_anchor(span: FrameSpan) -> str:
    return f"{span.first_frame}-{span.last_frame}"
