"""The page's search of all transcripts, with its index refreshed in the background."""

import threading
import time

from funnyscenes_edge.core.errors import describe_error
from funnyscenes_edge.execution.library_search import LibrarySearch, SearchHit

_HIT_COUNT = 30
_MAX_WARNINGS = 3
_REFRESH_TIMEOUT_SECONDS = 15.0


class TranscriptSearch:
    """The first search after `invalidate` starts the refresh, so the pack is opened on demand."""

    def __init__(self, search: LibrarySearch) -> None:
        self._search, self._start_lock = search, threading.Lock()
        self._is_stale, self._deadline, self._progress = True, 0.0, ""
        self._thread: threading.Thread | None = None
        self._warnings: list[str] = []

    def invalidate(self) -> None:
        self._is_stale = True

    def find_hits(self, query: str) -> tuple[list[SearchHit], list[str]]:
        """Also return warnings. After the timeout, only what has been indexed is searched."""
        with self._start_lock:
            if not self._thread or (self._is_stale and not self._thread.is_alive()):
                self._is_stale, self._progress = False, ""
                self._deadline = time.monotonic() + _REFRESH_TIMEOUT_SECONDS
                self._thread = threading.Thread(target=self._refresh, daemon=True)
                self._thread.start()
            thread = self._thread
        thread.join(self._deadline - time.monotonic())
        warnings = self._warnings
        if thread.is_alive():
            warnings = [
                f"Titles are still being indexed{self._progress}: search again for all hits."
            ]
        return self._search.search(query, _HIT_COUNT), warnings

    def _refresh(self) -> None:
        def record_progress(done_count: int, total_count: int) -> None:
            self._progress = f" ({done_count} of {total_count})"

        try:
            warnings = self._search.refresh(record_progress)
        except Exception as error:
            warnings, self._is_stale = [describe_error(error)], True
        if len(warnings) > _MAX_WARNINGS:
            warnings[_MAX_WARNINGS:] = ["The 'search' command lists the other warnings."]
        self._warnings = warnings
