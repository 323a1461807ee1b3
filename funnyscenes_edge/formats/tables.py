"""CSV as spreadsheets save it: any separator or decimal mark, and rows above the header."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.core.errors import InputError, MediaError
from funnyscenes_edge.core.text_files import read_text
from funnyscenes_edge.core.timecode import parse_clock

_GROUPING = re.compile(r"(?<=\d)['’\s](?=\d{3})")
_NUMBER = re.compile(r"[+-]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d{1,2})?")
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# Frames are integers, so "12.345" has a thousands separator, and "12.0" is 12.
_FRAME = re.compile(r"(\d{1,3}(?:[.,'’\s]\d{3})+|\d+)(?:[.,]0{1,2})?")
_EMPTY_VALUES = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none"})


@dataclass(frozen=True)
class Row:
    """Cells are keyed by column name, in lower case and without spaces or punctuation."""

    line: int
    cells: Mapping[str, str]
    decimal_mark: str | None

    def get_text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return "" if cell.lower() in _EMPTY_VALUES else cell.removeprefix("'")

    def create_error(self, cause: str) -> ValueError:
        return ValueError(f"line {self.line}: {cause}")

    def parse_number(self, column: str) -> float:
        cell = _GROUPING.sub("", self.get_text(column)).replace("−", "-")
        mark = (
            self.decimal_mark if _GROUPED_OR_DECIMAL.fullmatch(cell) else _detect_decimal_mark(cell)
        )
        if mark is None and "," in cell and cell.count(",") == 1:
            raise self.create_error(f"{cell!r} has either a decimal comma or a thousands one")
        mark = mark or ("," if cell.count(".") > 1 else ".")
        if not _NUMBER.fullmatch(cell) or cell.count(mark) > 1:
            raise self.create_error(f"{self.get_text(column)!r} under {column} is not a number")
        return float(cell.replace("," if mark == "." else ".", "").replace(",", "."))

    def parse_frame(self, column: str) -> int:
        if not (match := _FRAME.fullmatch(self.get_text(column))):
            raise self.create_error(f"{self.get_text(column)!r} is not a frame number")
        return int(re.sub(r"\D", "", match[1]))

    def parse_seconds(self, column: str) -> float:
        """Seconds, or a time such as 1:02.5 or 01:02:03."""
        seconds = parse_clock(self.get_text(column))
        return self.parse_number(column) if seconds is None else seconds


@contextmanager
def report_file_errors(path: Path) -> Iterator[None]:
    """Convert read and parse errors into an `InputError` that names `path`."""
    try:
        yield
    except (MediaError, ValueError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from error


def read_table(path: Path, *required_columns: Collection[str]) -> list[Row]:
    """Return the rows after the first that has a name from each of `required_columns`."""
    lines = read_text(path).splitlines(keepends=True)
    for delimiter in ",;\t|":
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for header in ([normalize_column_name(cell) for cell in row] for row in rows):
            if all(
                set(header) & set(map(normalize_column_name, names)) for names in required_columns
            ):
                body = [(rows.line_num, [cell.strip() for cell in row]) for row in rows]
                return _build_rows(header, body, delimiter)
    columns = " and ".join(" or ".join(names) for names in required_columns)
    raise ValueError(f"no row names the columns {columns}")


def normalize_column_name(cell: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", cell).lower()


def _build_rows(header: list[str], body: list[tuple[int, list[str]]], delimiter: str) -> list[Row]:
    marks = {_detect_decimal_mark(cell) for _, row in body for cell in row} - {None}
    mark = marks.pop() if len(marks) == 1 else None
    if mark is None and delimiter == ";" and any("," in cell for _, row in body for cell in row):
        mark = ","
    return [
        Row(line, dict(zip(header, row, strict=False)), mark)
        for line, row in body
        if any(row) and list(map(normalize_column_name, row)) != header
    ]


def _detect_decimal_mark(cell: str) -> str | None:
    """Return the decimal mark of `cell`, or None if it is ambiguous."""
    marks: list[str] = re.findall(r"[.,]", cell)
    is_unambiguous = marks and _NUMBER.fullmatch(cell) and not _GROUPED_OR_DECIMAL.fullmatch(cell)
    return marks[-1] if is_unambiguous and marks.count(marks[-1]) == 1 else None
