"""The status of each scanned file, as `report` and `scan --json` give it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path, PurePath
from typing import Literal, Self

from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.results import TitleResult
from funnyscenes_edge.core.serialization import to_json
from funnyscenes_edge.delivery.timelines.spreadsheet import format_csv
from funnyscenes_edge.storage.decision_log import get_violations
from funnyscenes_edge.storage.failures import Failure, FailureLog
from funnyscenes_edge.storage.results import RESULT_NAME, find_result_directories, read_result


@dataclass(frozen=True)
class FileStatus:
    file: PurePath
    status: Literal["ok", "partial", "skipped", "failed"]
    message: str
    """The cause of any status but "ok", then why each rejected scene was rejected."""
    scene_count: int = 0
    rejected_count: int = 0
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_result(cls, result: TitleResult) -> Self:
        damage = [warning for warning in result.warnings if " unreadable from " in warning]
        rejections = [
            f"rejected {result.source.format_label(scene.start)}: "
            + ", ".join(f"{item.reason} ({item.detail})" for item in get_violations(scene))
            for scene in result.rejected
        ]
        message, counts = "; ".join([*damage, *rejections]), (len(result.scenes), len(rejections))
        return cls(result.source.path, result.status, message, *counts, result.warnings)

    @classmethod
    def from_failure(cls, failure: Failure) -> Self:
        return cls(failure.source, failure.status, failure.message)


def create_report(output_directory: Path) -> list[FileStatus]:
    """Return the outcome of each file's latest scan, sorted by path."""
    rows = [
        *map(_read_status, find_result_directories(output_directory)),
        *map(FileStatus.from_failure, FailureLog(output_directory).read_failures()),
    ]
    # A failure replaces the result that an earlier scan of the file left.
    return [row for _, row in sorted({str(row.file): row for row in rows}.items())]


def format_report_json(rows: Iterable[FileStatus]) -> bytes:
    return b"".join(to_json(row) + b"\n" for row in rows)


def format_report_csv(rows: Iterable[FileStatus]) -> bytes:
    cells = ((vars(row) | {"warnings": "; ".join(row.warnings)}).values() for row in rows)
    return format_csv([[item.name for item in fields(FileStatus)], *cells])


def _read_status(directory: Path) -> FileStatus:
    """The row of a result that cannot be read names the result, since its source is unknown."""
    message = "the result is damaged: scan its file again"
    try:
        if result := read_result(directory):
            return FileStatus.from_result(result)
    except StoreError as error:
        message = str(error)
    return FileStatus(directory.absolute() / RESULT_NAME, "failed", message)
