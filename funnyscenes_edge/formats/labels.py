"""A user's labels: CSV of shots or scenes in frames, and of laughs or distress in seconds."""

from itertools import pairwise
from pathlib import Path

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.paths import VIDEO_SUFFIXES
from funnyscenes_edge.formats.tables import Row, read_table, report_file_errors


def find_label_file(video: Path, kind: str) -> Path | None:
    """NAME.KIND.csv beside a video, or KIND.csv if it is the only video in its directory."""
    siblings = {path.name.casefold(): path for path in video.parent.iterdir()}
    is_only_video = sum(path.suffix.lower() in VIDEO_SUFFIXES for path in siblings.values()) == 1
    named_file = siblings.get(f"{video.stem}.{kind}.csv".casefold())
    return named_file or (siblings.get(f"{kind}.csv") if is_only_video else None)


def read_boundaries(path: Path) -> list[range]:
    """For each boundary, the frames that are accepted as its first frame: several where the
    labels leave a gap for a gradual transition."""
    with report_file_errors(path):
        rows = read_table(path, ["first_frame"], ["last_frame"])
        spans = sorted(
            {
                _parse_frames(row)
                for row in rows
                if row.get_text("firstframe") or row.get_text("lastframe")
            }
        )
        if not spans:
            raise ValueError("there are no rows under the header")
        for (_, last), (first, _) in pairwise(spans):
            if first <= last:
                raise ValueError(f"frame {first} is in two rows; last_frame is inclusive")
    return [range(last + 1, first + 1) for (_, last), (first, _) in pairwise(spans)]


def read_spans(path: Path) -> list[Span]:
    with report_file_errors(path):
        rows = read_table(path, ["start"], ["end"])
        return [_parse_span(row) for row in rows if row.get_text("start") or row.get_text("end")]


def read_transcript(path: Path) -> list[str]:
    with report_file_errors(path):
        return [row.get_text("text") for row in read_table(path, ["text"])]


def _parse_frames(row: Row) -> tuple[int, int]:
    first, last = row.parse_frame("firstframe"), row.parse_frame("lastframe")
    if last < first:
        raise row.create_error("the end is before the start")
    return first, last


def _parse_span(row: Row) -> Span:
    span = Span(row.parse_seconds("start"), row.parse_seconds("end"))
    if span.duration <= 0:
        raise row.create_error("the end is before the start")
    return span
