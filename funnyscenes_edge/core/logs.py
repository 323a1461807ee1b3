"""Verbose logging to stderr, and log files for the tracebacks of internal errors."""

import hashlib
import io
import logging
import os
import sys
import traceback
from pathlib import Path

import platformdirs

_PACKAGE_LOGGER = logging.getLogger("funnyscenes_edge")
_VERBOSE_HANDLER = logging.StreamHandler()
_VERBOSE_HANDLER.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))


def configure_output_encoding() -> None:
    """Escape what stdout and stderr cannot encode. On Windows, write UTF-8, since redirected
    output would otherwise be in the ANSI code page."""
    encoding = "utf-8" if os.name == "nt" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def enable_verbose_logging() -> None:
    """Write the package's INFO records to stderr, for the rest of this process."""
    _PACKAGE_LOGGER.setLevel(logging.INFO)
    _PACKAGE_LOGGER.addHandler(_VERBOSE_HANDLER)


def write_traceback(error: BaseException) -> Path:
    """Write the traceback to the user's log directory. Equal tracebacks share one file."""
    text = "".join(traceback.format_exception(error)).encode(errors="backslashreplace")
    directory = platformdirs.user_log_path("funnyscenes-edge", appauthor=False, ensure_exists=True)
    path = directory / f"error-{hashlib.sha256(text).hexdigest()[:12]}.log"
    path.write_bytes(text)
    return path
