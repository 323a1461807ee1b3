"""Reading text files in any encoding and with any line ending."""

from pathlib import Path

import chardet

from funnyscenes_edge.core.errors import MediaError

MAX_TEXT_BYTES = 50 * 2**20


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise MediaError(f"it is larger than the limit of {MAX_TEXT_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise MediaError(error.strerror) from error


def read_text(path: Path) -> str:
    data = read_bytes(path)
    encoding = chardet.detect(data, max_bytes=MAX_TEXT_BYTES)["encoding"]
    if encoding is None:
        raise MediaError("it is not text")
    return "\n".join(data.decode(encoding, errors="replace").splitlines()) + "\n"
