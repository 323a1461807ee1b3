"""`watch`: scan directories, then each file that is added or changed."""

import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from funnyscenes_edge.cli.options import create_scanner, scan_options
from funnyscenes_edge.core.command_line import (
    ANY_PATH,
    NumberRange,
    PathsArgument,
    echo,
    format_file_message,
    printable,
    until_stopped,
)
from funnyscenes_edge.core.errors import FarmError, MediaError, StoreError

if TYPE_CHECKING:
    from funnyscenes_edge.execution.jobs import Outcome

_SECONDS = NumberRange(0.05, 86400)
_MAX_INDEX_TIME_FRACTION = 0.05


@click.command()
@click.argument("directories", metavar="DIR...", type=ANY_PATH, cls=PathsArgument)
@scan_options
@click.option(
    "--settle", type=_SECONDS, default=10, help="Seconds for which a file must not change."
)
@click.option("--poll", type=_SECONDS, default=3, help="Seconds between polls of the directories.")
@click.option("--json", "as_json", is_flag=True, help="Log in JSON lines.")
def watch(
    directories: Sequence[Path],
    output_directory: Path,
    reel: int | None,
    settle: float,
    poll: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Scan the videos in directories, then each that arrives or changes, until stopped."""
    from funnyscenes_edge.cli.export import write_reel
    from funnyscenes_edge.delivery.review_page import refresh_index
    from funnyscenes_edge.execution.watcher import DirectoryWatcher

    log, watcher, next_index_time = (
        _WatchLog(as_json),
        DirectoryWatcher(directories, settle, poll),
        0.0,
    )
    with until_stopped(), create_scanner(options, reel) as scanner:
        if Path(scanner.settings.tracks.subtitles).is_absolute():
            raise click.UsageError("--subtitles FILE requires exactly one video")
        echo(f"Watching, on {scanner.executor}", err=True)
        is_index_stale = False
        while True:
            ready_titles = watcher.poll_ready()
            log.report_outages(watcher.unreachable)
            try:
                for outcome in scanner.scan_titles(ready_titles, output_directory):
                    is_index_stale |= outcome.result is not None
                    if is_index_stale and (started := time.monotonic()) > next_index_time:
                        refresh_index(output_directory)
                        next_index_time = (
                            started + (time.monotonic() - started) / _MAX_INDEX_TIME_FRACTION
                        )
                    log.report_outcome(outcome, will_retry=watcher.record_outcome(outcome))
                if is_index_stale:
                    refresh_index(output_directory)
                    is_index_stale = False
                    if reel:
                        for problem in write_reel(output_directory, reel, scanner)[1]:
                            echo(printable(problem), err=True)
            except (StoreError, FarmError, MediaError, OSError) as error:
                log.report_error(output_directory, error)
            time.sleep(poll)


class _WatchLog:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._unreachable: dict[Path, str] = {}
        self._last_error = ""

    def report_outcome(self, outcome: Outcome, will_retry: bool) -> None:
        if outcome.unchanged:
            return
        self._last_error = ""
        if result := outcome.result:
            message = "; ".join(
                [f"{len(result.scenes)} listed, {len(result.rejected)} rejected", *result.warnings]
            )
            self._write(
                outcome.path,
                result.status,
                message,
                scenes=len(result.scenes),
                result=outcome.result_path,
            )
        elif outcome.error:
            self._write(outcome.path, "retrying" if will_retry else "failed", outcome.error)
        else:
            self._write(outcome.path, "skipped", str(outcome.skipped))

    def report_outages(self, unreachable: dict[Path, str]) -> None:
        for directory in unreachable.keys() - self._unreachable.keys():
            self._write(directory, "unreachable", unreachable[directory])
        for directory in self._unreachable.keys() - unreachable.keys():
            self._write(directory, "reachable", "the directory is accessible again")
        self._unreachable = unreachable

    def report_error(self, output_directory: Path, error: Exception) -> None:
        if str(error) != self._last_error:
            self._write(output_directory, "waiting", str(error))
        self._last_error = str(error)

    def _write(self, path: Path, status: str, message: str, **fields: object) -> None:
        from funnyscenes_edge.core.serialization import to_json

        now = datetime.now().astimezone().isoformat(timespec="seconds")
        entry = {"time": now, "file": path, "status": status, "message": message, **fields}
        echo(
            to_json(entry)
            if self._as_json
            else f"{now} {format_file_message(path, f'{status}: {message}')}"
        )
