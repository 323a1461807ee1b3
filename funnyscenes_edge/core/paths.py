"""Path mapping and file URLs, for POSIX paths, Windows drives and UNC shares."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import quote

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gxf", ".m2t", ".m2ts", ".m2v"}
    | {".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".rm"}
    | {".rmvb", ".ts", ".vob", ".webm", ".wmv", ".wtv"}
)

PathMaps = Iterable[tuple[str, str]]
_WINDOWS_PREFIX = re.compile(r"[A-Za-z]:|\\\\|//[^/]")


def parse_path(text: str) -> PurePath:
    """Parse `text` as a Windows path if it has a drive or UNC prefix, else as a POSIX path.

    The result is a `Path` only if it has the form that this system uses.
    """
    if not _WINDOWS_PREFIX.match(text):
        return to_concrete_if_native(PurePosixPath(text))
    return to_concrete_if_native(PureWindowsPath(f"{text}\\" if text.endswith(":") else text))


def to_concrete_if_native(path: PurePath) -> PurePath:
    return Path(path) if path.parser is os.path else path


def exists_locally(path: PurePath) -> bool:
    """False for another system's path, which Windows would look up on the current drive."""
    return isinstance(path, Path) and path.exists()


def normalize_path_text(name: object) -> str:
    """Normalize the Unicode form, case and separators of a name or path, for comparison."""
    return unicodedata.normalize("NFKC", str(name)).casefold().replace("\\", "/")


def map_path(path: PurePath | str, maps: PathMaps) -> PurePath:
    """Replace the longest prefix in `maps` that contains `path`."""
    original = parse_path(str(path))
    for from_prefix, to_prefix in sorted(maps, key=lambda pair: -len(pair[0])):
        if type(directory := parse_path(from_prefix)) is type(original) and original.is_relative_to(
            directory
        ):
            return parse_path(to_prefix).joinpath(*original.relative_to(directory).parts)
    return original


def to_file_url(path: PurePath, host: str = "") -> str:
    """Return a percent-encoded URL. With `host`, a drive's colon is encoded, as Premiere needs."""
    escaped = quote(os.fsencode(path.as_posix()))
    if escaped.startswith("//"):
        return f"file:{escaped}"
    if path.drive and not host:
        escaped = escaped.replace("%3A", ":", 1)
    return f"file://{host}/{escaped.removeprefix('/')}"
