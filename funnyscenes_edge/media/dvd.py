"""A DVD title, whose program stream is split into VOB files of up to 1 GiB."""

import io
import re
from itertools import takewhile
from pathlib import Path

_FIRST_PART = re.compile(r"(VTS_\d\d_)1(\.VOB)", re.IGNORECASE)


def find_continuation_parts(path: Path) -> list[Path]:
    """Return VTS_nn_2.VOB and its successors if `path` is VTS_nn_1.VOB, else an empty list."""
    if not (match := _FIRST_PART.fullmatch(path.name)):
        return []
    parts = (path.with_name(f"{match[1]}{number}{match[2]}") for number in range(2, 10))
    return list(takewhile(Path.is_file, parts))


class ConcatenatedFiles(io.RawIOBase):
    """Several files as one seekable stream. FFmpeg's concat protocol cannot take "|" in a path."""

    def __init__(self, paths: list[Path]) -> None:
        self._sizes = {path: path.stat().st_size for path in paths}
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, sum(self._sizes.values()))[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        """Read up to `size` bytes, and no further than the end of the current file."""
        offset = self._position
        for path, file_size in self._sizes.items():
            if offset < file_size:
                with path.open("rb") as file:
                    file.seek(offset)
                    data = file.read(size)
                self._position += len(data)
                return data
            offset -= file_size
        return b""
