"""The values by which scenes are grouped, filtered and sorted, in the catalog and on the page."""

from dataclasses import dataclass

from funnyscenes_edge.analysis.text.search_terms import normalize_text
from funnyscenes_edge.storage.decisions import ReviewedScene

SORT_ORDERS = ("score", "rating", "laughter", "humor", "length", "time")
REJECTED_CATEGORY = 2


@dataclass(frozen=True)
class Facets:
    category: int
    """0 with an audience, 1 without, since laughter is half of the score; or rejected."""
    filters: list[str]
    """The names of the filters that match."""
    sort_keys: dict[str, float]
    """For each of `SORT_ORDERS`, a value that sorts ascending."""


def compute_facets(reviewed: ReviewedScene) -> Facets:
    scene, cut, signals = reviewed.scene, reviewed.cut, reviewed.scene.signals
    filters = ["all", "flagged" if scene.flags else "clean"]
    if is_rejected := reviewed.is_rejected:
        filters.append("rejected")
    if not is_rejected or reviewed.verdict == "keep":
        filters.append(reviewed.verdict)
    descending = scene.score, reviewed.priority, signals.laughter_share, signals.text_humor
    keys = [*(-value for value in descending), cut.duration, cut.start]
    category = REJECTED_CATEGORY if is_rejected else int(not reviewed.title.result.audience)
    return Facets(category, filters, dict(zip(SORT_ORDERS, keys, strict=True)))


def to_search_text(text: str) -> str:
    """SQLite takes only valid Unicode, which a file name need not be."""
    return normalize_text(text.encode(errors="replace").decode())
