"""Progress through a library, with the time left: a bar on a terminal, plain lines in a log."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich import progress as bars
from rich.console import Console

from funnyscenes_edge.core.command_line import echo, printable
from funnyscenes_edge.execution.jobs import Outcome
from funnyscenes_edge.storage.discovery import DiscoveredTitle

# Each stage's fraction of a title's time. Stages seek, so only small increments are counted.
_STAGE_WEIGHTS = {"reading": 0.03, "sound": 0.2, "speech": 0.2, "picture": 0.55}
_LOG_INTERVAL_SECONDS = 30
_MIN_FRACTION_FOR_ESTIMATE = 0.01


class ScanProgress:
    """Titles are weighted by file size, which is known without opening them."""

    def __init__(self, titles: Sequence[DiscoveredTitle], verbose: bool) -> None:
        self._sizes = {title.path: title.size for title in titles}
        self._total_bytes, self._done_bytes, self._finished_count = sum(self._sizes.values()), 0, 0
        self._in_progress: dict[Path, dict[str, float]] = {}
        self._started = self._logged = time.monotonic()
        self._lock, console = threading.Lock(), Console(stderr=True)
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TextColumn("{task.fields[status]}"),
            console=console,
            transient=True,
            disable=verbose or not console.is_terminal,  # workers' log lines would overwrite it
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=1, status="")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hide_bar()

    def advance(self, title: DiscoveredTitle, stage: str, fraction: float) -> None:
        with self._lock:
            is_new = title.path not in self._in_progress
            stages = self._in_progress.setdefault(title.path, {})
            step = fraction - stages.get(f"last {stage}", 0)
            stages[f"last {stage}"] = fraction
            stages[stage] = min(1.0, stages.get(stage, 0) + step * (0 < step < 0.1))
            index = self._finished_count + len(self._in_progress)
            name = printable(f"[{index}/{len(self._sizes)}] {title.path.name}")
            if not self._bar.disable:
                self._bar.start()
                status = f"{stage}, {self._format_status()}"
                self._bar.update(
                    self._task, description=name, completed=self._compute_fraction(), status=status
                )
            elif is_new or time.monotonic() - self._logged > _LOG_INTERVAL_SECONDS:
                self._logged = time.monotonic()
                echo(f"{name}{'' if is_new else f': {stage}'} ({self._format_status()})", err=True)

    @contextmanager
    def finish_title(self, outcome: Outcome) -> Iterator[None]:
        """Count the title as finished, and hide the bar while the outcome is printed."""
        with self._lock:
            self._hide_bar()
            self._finished_count += 1
            self._in_progress.pop(outcome.path, None)
            if outcome.unchanged:
                self._total_bytes -= self._sizes[outcome.path]
            else:
                self._done_bytes += self._sizes[outcome.path]
            yield

    def _hide_bar(self) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def _compute_fraction(self) -> float:
        partial_bytes = sum(
            self._sizes[path] * weight * stages.get(stage, 0)
            for path, stages in self._in_progress.items()
            for stage, weight in _STAGE_WEIGHTS.items()
        )
        return (self._done_bytes + partial_bytes) / max(1, self._total_bytes)

    def _format_status(self) -> str:
        if (
            fraction := self._compute_fraction()
        ) < _MIN_FRACTION_FOR_ESTIMATE and not self._done_bytes:
            return "starting"
        remaining = (time.monotonic() - self._started) * (1 - fraction) / max(fraction, 1e-6)
        return f"{fraction:.0%}, {timedelta(seconds=round(remaining))} left"
