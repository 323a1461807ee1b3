"""Writes a set of timelines, and removes those of an earlier export that it outdates."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from funnyscenes_edge.core.atomic_files import get_marker_path, remove_file, write_atomic
from funnyscenes_edge.core.serialization import compute_digest, from_builtins, to_json
from funnyscenes_edge.core.settings import Delivery
from funnyscenes_edge.delivery.timelines import write_timelines
from funnyscenes_edge.storage.decisions import ReviewedScene

# Release 0.1.0 wrote no manifest, so its files are recognized by name.
_NAME_SUFFIX = r"(?:_(?:23\.976|24|25|29\.97|30|48|50|59\.94|60)(?:df)?)?(?:_part\d+)?"


@dataclass(frozen=True)
class TimelineSet:
    """The files named `stem`, and a manifest that maps each to a digest of its scenes."""

    directory: Path
    stem: str

    def write(self, scenes: Sequence[ReviewedScene], name: str, delivery: Delivery) -> list[Path]:
        if not delivery.timelines:
            return []
        digest, manifest = _digest_scenes(scenes), self._read_manifest()
        paths = write_timelines(scenes, self.directory, self.stem, name, delivery) if scenes else []
        current = {path.name: digest for path in paths}
        pattern = rf"{self.stem}{_NAME_SUFFIX}\.(?:{'|'.join(delivery.timelines)})"
        for path in set(self.directory.glob(f"{self.stem}*")) - set(paths):
            is_requested = path.suffix.removeprefix(".") in delivery.timelines
            if path.name not in manifest:
                is_outdated = bool(re.fullmatch(pattern, path.name))
            else:  # a CSV that was not requested again may hold a curator's ratings
                is_outdated = is_requested or (
                    manifest[path.name] != digest and path.suffix != ".csv"
                )
            if is_outdated:
                remove_file(path)
            elif path.name in manifest:
                current[path.name] = manifest[path.name]
        if current != manifest:
            write_atomic(get_marker_path(self.directory / self.stem), to_json(current))
        return paths

    def is_current(self, scenes: Sequence[ReviewedScene], delivery: Delivery) -> bool:
        digest, manifest = _digest_scenes(scenes), self._read_manifest()
        for extension in delivery.timelines:
            names = [name for name in manifest if name.endswith(f".{extension}")]
            if bool(names) != bool(scenes) or not all(
                manifest[name] == digest and (self.directory / name).exists() for name in names
            ):
                return False
        return True

    def _read_manifest(self) -> dict[str, str]:
        try:
            document = json.loads(get_marker_path(self.directory / self.stem).read_bytes())
            return from_builtins(document, dict[str, str])
        except OSError, ValueError:
            return {}


def _digest_scenes(scenes: Sequence[ReviewedScene]) -> str:
    return compute_digest(
        [
            f"{item.source.content} {item.cut.first_frame} {item.cut.last_frame} {item.rating}"
            f" {item.verdict}{''.join(map(repr, item.comments))}"
            for item in scenes
        ]
    )
