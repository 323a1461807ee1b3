"""A table of scenes, which `fit` reads back once curators have filled in its ratings."""

import csv
import io
from collections.abc import Iterable, Sequence

from funnyscenes_edge.core.paths import PathMaps, map_path
from funnyscenes_edge.delivery.timelines.sequence import to_single_line
from funnyscenes_edge.storage.decisions import ReviewedScene

_COLUMNS = (
    "id file timecode_in timecode_out start end first_frame last_frame score rating verdict "
    "punchline flags laughter_mean laughter_share text_humor seconds comments"
)


def to_csv(scenes: Sequence[ReviewedScene], maps: PathMaps) -> bytes:
    rows: list[Iterable[object]] = [_COLUMNS.split()]
    for reviewed in scenes:
        scene, cut, signals = reviewed.scene, reviewed.cut, reviewed.scene.signals
        row = [
            scene.id,
            str(map_path(reviewed.source.path, maps)),
            *map(reviewed.source.format_label, (cut.start, cut.end)),
            *(cut.start, cut.end, cut.first_frame, cut.last_frame),
            *(scene.score, reviewed.rating or "", reviewed.verdict),
            scene.best_line.text if scene.best_line else "",
            " ".join(sorted({flag.kind for flag in scene.flags})),
            *(signals.laughter_mean, signals.laughter_share, signals.text_humor, scene.duration),
            " | ".join(comment.label for comment in reviewed.comments),
        ]
        rows.append(row)
    return format_csv(rows)


def format_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Without the byte-order mark, Excel guesses the encoding."""
    csv.writer(table := io.StringIO()).writerows(map(_format_cell, row) for row in rows)
    return table.getvalue().encode("utf-8-sig")


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"  # three decimals could be read as a thousands group
    text = to_single_line(str(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
