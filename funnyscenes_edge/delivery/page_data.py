"""The JSON that the review page shows for a title and for a scene."""

from typing import Any

from funnyscenes_edge.storage.decision_log import get_violations
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.results import StoredResult
from funnyscenes_edge.storage.scene_facets import compute_facets


def describe_title(title: StoredResult) -> dict[str, Any]:
    result = title.result
    return {
        "content": result.source.content,
        "name": result.source.path.name,
        "source": str(result.source.path),
        "duration": result.duration,
        "rate": float(result.source.frame_rate),
        **{name: getattr(result, name) for name in ("warnings", "overview")},
    }


def describe_scene(reviewed: ReviewedScene) -> dict[str, Any]:
    scene, cut, best_line = reviewed.scene, reviewed.cut, reviewed.scene.best_line
    format_label, facets = reviewed.source.format_label, compute_facets(reviewed)
    violations = [
        {
            **vars(violation),
            "timecode": format_label(violation.start),
            "overruled": reviewed.is_overruled(violation),
            "pending": violation in reviewed.unanalyzed,
        }
        for violation in (*get_violations(scene), *reviewed.unanalyzed)
    ]
    return {
        **{name: getattr(scene, name) for name in ("id", "rank", "score", "laughs")},
        "content": reviewed.source.content,
        "signals": scene.signals,
        "funnyDialogue": scene.signals.text_humor >= reviewed.title.result.humor_threshold,
        "flags": [{**vars(flag), "timecode": format_label(flag.at)} for flag in scene.flags],
        "violations": violations,
        "start": cut.start,
        "end": cut.end,
        "in": format_label(cut.start),
        "out": format_label(cut.end),
        "lines": [(round(line.start, 2), line.text, line.laugh) for line in scene.lines],
        "punchline": scene.lines.index(best_line) if best_line else None,
        "verdict": reviewed.verdict,
        "rating": reviewed.rating,
        "votes": list(map(vars, reviewed.votes)),
        "comments": [
            {**vars(comment), "timecode": format_label(comment.time)}
            for comment in reviewed.comments
        ],
        "added": reviewed.is_added,
        "trimmed": reviewed.is_trimmed,
        "listed": reviewed.is_listed,
        "rejected": reviewed.is_rejected,
        "restoredBy": reviewed.restored_by,
        "category": facets.category,
        "filters": facets.filters,
        "sortKeys": facets.sort_keys,
    }
