"""Readers for the test data's tables."""

import csv
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Figures = Iterator[tuple[str, float]]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))
