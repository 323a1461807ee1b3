"""Directory watching by polling, since network shares send no change events."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.execution.jobs import Outcome
from funnyscenes_edge.storage.discovery import DiscoveredTitle, find_titles

MAX_ATTEMPTS = 3
_FIRST_RETRY_POLLS, _OUTPUT_RETRY_POLLS = 2, 10


@dataclass
class _WatchState:
    state: tuple[str, str, str | None]
    due_time: float
    """When the next scan is due; infinite after success or the last attempt."""
    failure_count: int = 0


class DirectoryWatcher:
    def __init__(
        self,
        directories: Sequence[Path],
        settle_seconds: float,
        poll_seconds: float,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._directories, self._now = directories, now
        self._settle_seconds, self._poll_seconds = settle_seconds, poll_seconds
        self._states: dict[Path, _WatchState] = {}
        self.unreachable: dict[Path, str] = {}

    def poll_ready(self) -> list[DiscoveredTitle]:
        """Return the titles that are new or changed and have been stable for `settle_seconds`."""
        discovered, now = find_titles(self._directories), self._now()
        self.unreachable = {
            title.path: title.problem
            for title in discovered
            if title.problem and title.path in self._directories
        }
        titles = [title for title in discovered if title.path not in self.unreachable]
        # Removed files are forgotten. One that returns unchanged reuses its stored result.
        previous_states, self._states = self._states, {}
        for title in titles:
            state, previous = (
                (title.state, title.subtitles_state, title.problem),
                previous_states.get(title.path),
            )
            is_same = previous is not None and previous.state == state
            self._states[title.path] = (
                previous if previous and is_same else _WatchState(state, now + self._settle_seconds)
            )
        return [title for title in titles if self._states[title.path].due_time <= now]

    def record_outcome(self, outcome: Outcome) -> bool:
        """Return whether the title will be retried."""
        watch_state = self._states[outcome.path]
        if outcome.is_output_error:  # not counted, since no number of attempts proves the file bad
            watch_state.due_time = self._now() + self._poll_seconds * _OUTPUT_RETRY_POLLS
            return True
        watch_state.failure_count += bool(outcome.error)
        will_retry = bool(outcome.error) and watch_state.failure_count < MAX_ATTEMPTS
        delay = self._poll_seconds * _FIRST_RETRY_POLLS * 5 ** (watch_state.failure_count - 1)
        watch_state.due_time = self._now() + delay if will_retry else float("inf")
        return will_retry
