"""Runs one export at a time in the background, since one can outlast a browser's timeout."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from funnyscenes_edge.core.errors import StoreError, describe_error


@dataclass
class ExportStatus:
    is_running: bool = False
    files: list[Path] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)


class ExportJob:
    def __init__(self) -> None:
        self._status = ExportStatus()
        self._start_lock, self._stop_event = threading.Lock(), threading.Event()

    def start(self, export: Callable[[list[str]], Generator[Path]]) -> None:
        """`export` yields each file that it writes, and appends its messages to its argument."""
        with self._start_lock:
            if self._status.is_running:
                raise StoreError("another export is running")
            self._status = ExportStatus(is_running=True)
            self._stop_event.clear()
        threading.Thread(target=self._run, args=[export], daemon=True).start()

    def get_status(self) -> ExportStatus:
        return deepcopy(self._status)

    def stop(self) -> None:
        """Takes effect once the current file is written."""
        self._stop_event.set()

    def _run(self, export: Callable[[list[str]], Generator[Path]]) -> None:
        status = self._status
        try:
            with closing(export(status.messages)) as paths:
                for path in paths:
                    status.files.append(path)
                    if self._stop_event.is_set():
                        status.messages.append("The export was stopped.")
                        break
        except Exception as error:
            status.messages.append(describe_error(error))
        finally:
            status.is_running = False
