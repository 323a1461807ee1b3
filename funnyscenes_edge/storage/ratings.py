"""Curators' ratings or ranks: from the review page, or from a spreadsheet."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from statistics import fmean

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.paths import normalize_path_text, parse_path
from funnyscenes_edge.core.results import RatedScene
from funnyscenes_edge.core.timecode import TIMECODE_PATTERN
from funnyscenes_edge.formats.tables import (
    Row,
    normalize_column_name,
    read_table,
    report_file_errors,
)
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.decisions import ReviewedScene
from funnyscenes_edge.storage.queries import CatalogQueries
from funnyscenes_edge.storage.results import compute_path_id, get_title_id

_KEEP_RATING, _DROP_RATING = 4, 1  # implied by a verdict on an unrated scene
_SIGNALS = "laughter_mean", "laughter_share", "text_humor", "seconds"
"""The columns with which a row stands without a stored result."""
_START_TOLERANCE_SECONDS = 2.0

Signals = tuple[tuple[str, float], ...]


def read_review_ratings(catalog: Catalog) -> list[RatedScene]:
    return [
        RatedScene(str(reviewed.source.path), _get_signals(reviewed), merit)
        for reviewed in CatalogQueries(catalog).iterate_all()
        if (
            merit := reviewed.rating
            or {"keep": _KEEP_RATING, "drop": _DROP_RATING}.get(reviewed.verdict)
        )
    ]


def read_ratings(path: Path, open_catalog: Callable[[], Catalog]) -> list[RatedScene]:
    """Rows that lack the scene's signals are looked up in the catalog."""
    with report_file_errors(path):
        rows = read_table(path, ["id", "file", "title"], ["rating", "rank"])
        column = "rating" if any(row.get_text("rating") for row in rows) else "rank"
        scenes, values_by_scene = (
            _SceneResolver(open_catalog),
            defaultdict[tuple[str, Signals], list[float]](list),
        )
        for row in rows:
            # A row without a rank was considered and not chosen; one without a rating is ignored.
            if row.get_text(column) or (column == "rank" and _identifies_scene(row)):
                values_by_scene[scenes.resolve_row(row)] += (
                    [row.parse_number(column)] if row.get_text(column) else []
                )
    if column == "rating":
        return [RatedScene(*scene, fmean(values)) for scene, values in values_by_scene.items()]
    return list(
        _convert_ranks(
            {scene: fmean(ranks) if ranks else None for scene, ranks in values_by_scene.items()}
        )
    )


def _convert_ranks(ranks: dict[tuple[str, Signals], float | None]) -> Iterator[RatedScene]:
    """Convert each rank to the fraction of its list that it precedes."""
    given = [rank for rank in ranks.values() if rank is not None]
    is_global_ranking = len(set(given)) == len(given)
    lists = defaultdict(list)
    for (title, signals), rank in ranks.items():
        lists["" if is_global_ranking else title].append((signals, rank))
    for title, scenes in lists.items():
        for signals, rank in scenes if any(rank is not None for _, rank in scenes) else []:
            ahead = sum(rank is not None and (other is None or other > rank) for _, other in scenes)
            yield RatedScene(title, signals, ahead / len(scenes), chosen=rank is not None)


class _SceneResolver:
    def __init__(self, open_catalog: Callable[[], Catalog]) -> None:
        self._open_catalog = open_catalog

    def resolve_row(self, row: Row) -> tuple[str, Signals]:
        """Return the title and signals of the scene that `row` identifies."""
        name = row.get_text("file") or row.get_text("title")
        if all(map(row.get_text, columns := list(map(normalize_column_name, _SIGNALS)))):
            *values, seconds = map(row.parse_number, columns)
            if not (seconds > 0 and all(0 <= signal <= 1.001 for signal in values)):
                raise row.create_error(
                    "signals must be between 0 and 1, and seconds must be positive"
                )
            return name or row.get_text("id").partition("-")[0], tuple(
                zip(_SIGNALS, [*values, seconds], strict=True)
            )
        reviewed = self._find_by_id(row) if row.get_text("id") else self._find_by_time(row, name)
        if reviewed is None:
            raise row.create_error("no scene in the results matches this row; see --results")
        return str(reviewed.source.path), _get_signals(reviewed)

    @cached_property
    def _scenes_by_title(self) -> dict[str, list[ReviewedScene]]:
        """Keyed by title id, by file name and by file stem."""
        reviewed_scenes = defaultdict(list)
        for reviewed in CatalogQueries(self._open_catalog()).iterate_all():
            path = parse_path(normalize_path_text(reviewed.source.path))
            # Release 0.1.0 derived ids from the path.
            ids = get_title_id(reviewed.source), compute_path_id(reviewed.source.path)
            for name in {*ids, path.name, path.stem}:
                reviewed_scenes[name].append(reviewed)
        return reviewed_scenes

    def _find_by_id(self, row: Row) -> ReviewedScene | None:
        """Match by the frame range in the id, which still works after a rescan shifts it."""
        title, *frames = row.get_text("id").lower().split("-")
        if len(frames) != 2 or not all(map(str.isdecimal, frames)):
            raise row.create_error(f"{row.get_text('id')!r} is not a scene id")
        expected = Span(*map(int, frames))
        overlaps = [
            (
                expected.measure_overlap(
                    Span(reviewed.scene.first_frame, reviewed.scene.last_frame)
                ),
                reviewed,
            )
            for reviewed in self._scenes_by_title.get(title, [])
        ]
        overlap, reviewed = max(overlaps, key=lambda pair: pair[0], default=(0, None))
        return reviewed if overlap >= expected.duration / 2 else None

    def _find_by_time(self, row: Row, name: str) -> ReviewedScene | None:
        given = parse_path(normalize_path_text(name))
        reviewed_scenes = self._scenes_by_title.get(given.name, [])
        if len({reviewed.source.path for reviewed in reviewed_scenes}) > 1:
            suffix = given.as_posix()
            reviewed_scenes = [
                reviewed
                for reviewed in reviewed_scenes
                if normalize_path_text(reviewed.source.path).endswith(suffix)
            ]
            if len({reviewed.source.path for reviewed in reviewed_scenes}) != 1:
                raise row.create_error(f"several titles are named {name}: include the directory")
        if not reviewed_scenes:
            return None
        source = reviewed_scenes[0].source
        if TIMECODE_PATTERN.fullmatch(label := row.get_text("start")):
            start = float(source.timecodes.frame(label) / source.frame_rate)
        else:
            start = row.parse_seconds("start")
        matches = [
            reviewed
            for reviewed in reviewed_scenes
            if reviewed.scene.start - _START_TOLERANCE_SECONDS <= start < reviewed.scene.end
        ]
        return max(matches, key=lambda reviewed: reviewed.scene.start, default=None)


def _identifies_scene(row: Row) -> bool:
    return bool(row.get_text("id") or row.get_text("start") or row.get_text("seconds"))


def _get_signals(reviewed: ReviewedScene) -> Signals:
    return *reviewed.scene.signals.items(), ("seconds", reviewed.scene.duration)
