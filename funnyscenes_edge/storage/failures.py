"""`OUT/.failures/`: a record for each file whose latest scan failed or skipped it."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from funnyscenes_edge.core.atomic_files import remove_file, write_atomic
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.paths import exists_locally
from funnyscenes_edge.core.serialization import compute_digest, from_builtins, to_json

FAILURES_DIRECTORY = ".failures"


@dataclass(frozen=True)
class Failure:
    source: PurePath
    status: Literal["failed", "skipped"]
    message: str


class FailureLog:
    """Write errors are ignored: a scan that cannot write its output reports that for each title."""

    def __init__(self, output_directory: Path) -> None:
        self._directory = output_directory / FAILURES_DIRECTORY

    def read_failures(self) -> list[Failure]:
        failures = []
        for path in self._directory.glob("*.json"):
            with suppress(OSError, ValueError):
                failures.append(from_builtins(json.loads(path.read_bytes()), Failure))
        return failures

    def record_failure(self, failure: Failure) -> None:
        with suppress(StoreError):
            write_atomic(self._get_path(failure.source), to_json(failure, indent=2))

    def remove_failure(self, source: PurePath) -> None:
        with suppress(StoreError):
            remove_file(self._get_path(source))

    def remove_obsolete(self, readable_sources: Collection[Path]) -> None:
        """Forget each directory above `readable_sources`, and each file that is gone from one.
        Other missing files may be on a share that is not mounted."""
        directories = {parent for source in readable_sources for parent in source.parents}
        for failure in self.read_failures() if directories else []:
            source = failure.source
            if source in directories or (
                source.parent in directories and not exists_locally(source)
            ):
                self.remove_failure(source)

    def _get_path(self, source: PurePath) -> Path:
        return self._directory / f"{compute_digest(source)}.json"
