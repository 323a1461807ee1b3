"""Serialization of jobs and outcomes between machines that may run different systems."""

import io
import pickle
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from funnyscenes_edge.core.paths import to_concrete_if_native


class _PortablePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, PurePath):
            return NotImplemented
        return _restore_path, (str(value), isinstance(value, PureWindowsPath))


def encode_message(message: object) -> bytes:
    """Pickle `message`. A `PosixPath` cannot be unpickled on Windows, nor a `WindowsPath`
    elsewhere, so on the other system it loads as a `PurePath`, and on its own as a `Path`."""
    _PortablePickler(buffer := io.BytesIO()).dump(message)
    return buffer.getvalue()


def _restore_path(text: str, is_windows: bool) -> PurePath:
    return to_concrete_if_native(PureWindowsPath(text) if is_windows else PurePosixPath(text))
