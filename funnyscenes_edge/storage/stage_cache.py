"""The stage cache on disk, keyed by the content hash of the source file."""

import io
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xxhash

from funnyscenes_edge.core.atomic_files import (
    remove_stale_temp_files,
    sanitize_filename,
    write_atomic,
)
from funnyscenes_edge.core.cache import StageCache
from funnyscenes_edge.core.errors import MediaError

CACHE_DIRECTORY = ".analyses"
CACHE_FORMAT = 4
"""Part of each entry's file name. Increment it when the encoding changes."""
_BLOCK_BYTES = 2**22


def get_file_state(stat: os.stat_result) -> str:
    """Return a token that changes whenever the file does, without reading the file."""
    return f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def matches_file_state(stat: os.stat_result, state: str) -> bool:
    """Compare size and mtime only, since ctime differs between mounts. The mtime's last two
    digits are ignored, since Windows and SMB have a resolution of 100 ns."""
    return bool(re.match(rf"{stat.st_size}-{str(stat.st_mtime_ns)[:-2]}\d{{1,2}}-", state))


def hash_content(
    path: Path, report: Callable[[float], None], companion_files: Iterable[Path] = ()
) -> str:
    hasher, block = xxhash.xxh3_128(), bytearray(_BLOCK_BYTES)
    for part in (path, *companion_files):
        with part.open("rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            while count := file.readinto(block):
                hasher.update(memoryview(block)[:count])
                report(min(1.0, file.tell() / max(1, size)))
    return hasher.hexdigest()


class DiskStageCache(StageCache):
    """`media` is the source path and its stat result at the time it was hashed."""

    def __init__(
        self, output_directory: Path, content: str, media: tuple[Path, os.stat_result] | None = None
    ) -> None:
        self.directory, self._media = (
            output_directory / CACHE_DIRECTORY / sanitize_filename(content),
            media,
        )
        remove_stale_temp_files(self.directory)

    def read[T](self, stage: str, key: str, kind: type[T]) -> T | None:
        try:
            data = self._get_path(stage, key).read_bytes()
            return decode_msgpack(data, kind)
        except OSError, ValueError, EOFError:
            return None

    def write(self, stage: str, key: str, value: object) -> None:
        if self._media:
            current, original = self._media[0].stat(), self._media[1]
            if (current.st_size, current.st_mtime_ns) != (original.st_size, original.st_mtime_ns):
                raise MediaError("the file changed while it was being read")
        write_atomic(self._get_path(stage, key), encode_msgpack(value))

    def _get_path(self, stage: str, key: str) -> Path:
        return self.directory / f"{stage}-{CACHE_FORMAT}-{key}.msgpack"


def encode_msgpack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_encode_array)


def decode_msgpack[T](data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode_array)


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    np.save(file := io.BytesIO(), value, allow_pickle=False)
    return file.getvalue()


def _decode_array(_: type, data: bytes) -> Any:
    return np.load(io.BytesIO(data), allow_pickle=False)
