"""Finds the result of a file that a user names."""

import os
from pathlib import Path

from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.paths import normalize_path_text
from funnyscenes_edge.storage.catalog import Catalog
from funnyscenes_edge.storage.results import StoredResult
from funnyscenes_edge.storage.stage_cache import hash_content

_MAX_LISTED_MATCHES = 5


def find_title(catalog: Catalog, file: str | os.PathLike[str]) -> StoredResult:
    """`file` is a path as it was scanned, a local copy, or the unique end of a scanned path."""
    path, sources = Path(file), catalog.list_sources()
    if path.is_file():
        scanned_as = Path(os.path.realpath(path.absolute().parent), path.name)
        content = sources.get(str(scanned_as)) or hash_content(path, lambda _: None)
    else:
        content = sources.get(os.fspath(file)) or _match_suffix(os.fspath(file), sources)
    if not (title := catalog.load_title(content)):
        raise InputError(f"{file} has no result in {catalog.output_directory}: scan it first")
    return title


def _match_suffix(name: str, sources: dict[str, str]) -> str:
    suffix = "/" + normalize_path_text(name).lstrip("/")
    matches = sorted(path for path in sources if normalize_path_text(path).endswith(suffix))
    if len({sources[path] for path in matches}) > 1:
        raise InputError(f"{name} is ambiguous: {', '.join(matches[:_MAX_LISTED_MATCHES])}")
    return sources[matches[0]] if matches else ""
