"""The model pack: graphs, tokenizers, and a manifest that assigns them to slots."""

import hashlib
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import platformdirs

from funnyscenes_edge.core.bundle import get_bundled_pack
from funnyscenes_edge.core.errors import PackError
from funnyscenes_edge.core.serialization import compute_digest, from_builtins
from funnyscenes_edge.inference.engines import GraphFile

PACK_FORMAT = 4
MANIFEST = "manifest.json"
REQUIRED_SLOTS = frozenset(
    {
        "shots",
        "shot_picture",
        "shot_text",
        "boundary",
        "laughter",
        "distress",
        "voice",
        "speech",
        "speech_cache",
        "humor",
        "flags",
        "multilingual_humor",
        "multilingual_flags",
        "sentence",
    }
)


@dataclass(frozen=True)
class PackFile:
    name: str
    sha256: str
    precision: str | None = None
    parity: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class GraphEntry:
    source: str
    licence: str
    files: Mapping[str, PackFile]
    """Graph files keyed by requested precision, plus `reference` and an optional `tokenizer`."""
    trained_on: Mapping[str, str] = field(default_factory=dict)
    """For a head: the required `source` of each upstream graph, by graph name."""
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> GraphEntry:
        return from_builtins(entry, cls)


@dataclass(frozen=True)
class Pack:
    directory: Traversable
    slots: Mapping[str, list[str]]
    """Each slot's graph names, in execution order."""
    graphs: Mapping[str, GraphEntry]

    @classmethod
    def open(cls, directory: Path | None = None) -> Pack:
        """Open `directory`, else $FUNNYSCENES_MODELS, else the bundled or default pack."""
        configured = directory or os.environ.get("FUNNYSCENES_MODELS")
        if not configured and getattr(sys, "frozen", False):
            return cls._read(get_bundled_pack())
        return cls._read(Path(configured or get_default_pack_directory()))

    @classmethod
    def _read(cls, directory: Traversable) -> Pack:
        try:
            manifest = json.loads(directory.joinpath(MANIFEST).read_bytes())
            if manifest["format"] != PACK_FORMAT:
                raise PackError(
                    f"the pack in {directory} has format {manifest['format']}, expected "
                    f"{PACK_FORMAT}: rebuild it with 'funnyscenes-export pack'"
                )
            graphs = {
                name: GraphEntry.from_json(entry) for name, entry in manifest["graphs"].items()
            }
            pack = cls(directory, manifest["slots"], graphs)
            pack.check()
        except OSError as error:
            raise PackError(
                f"no model pack in {directory}: build one with 'funnyscenes-export pack', "
                "or pass --models"
            ) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise PackError(f"the manifest in {directory} is invalid: {error!r}") from error
        return pack

    def check(self) -> None:
        filled = {slot for slot, names in self.slots.items() if set(names) <= set(self.graphs)}
        if missing := sorted(REQUIRED_SLOTS - filled):
            raise PackError(f"the pack in {self.directory} has no model for: {', '.join(missing)}")
        for name, entry in self.graphs.items():
            for encoder, source in entry.trained_on.items():
                actual_source = self.graphs[encoder].source if encoder in self.graphs else "none"
                if actual_source != source:
                    raise PackError(
                        f"{name} was trained on {source}, but the pack has {actual_source}"
                    )

    def get_fingerprint(self, precision: str, *slots: str) -> str:
        """Hash the graph files and options that determine the outputs of `slots`."""
        entries = [self.graphs[name] for slot in slots for name in self.slots.get(slot, [])]
        return compute_digest([(entry.files[precision].sha256, entry.options) for entry in entries])

    def list_licences(self) -> list[str]:
        return sorted({f"{entry.source}: {entry.licence}" for entry in self.graphs.values()})

    def has_precision(self, precision: str) -> bool:
        return all(precision in entry.files for entry in self.graphs.values())

    def get_graph_file(self, graph_name: str, precision: str) -> GraphFile:
        file = self.graphs[graph_name].files[precision]
        return GraphFile(graph_name, partial(self.read, file), file.sha256)

    def read(self, file: PackFile) -> bytes:
        """Return the contents of `file`, after checking their hash."""
        try:
            data = self.directory.joinpath(file.name).read_bytes()
        except (OSError, BadZipFile) as error:
            raise PackError(f"{file.name} cannot be read from the pack: {error}") from error
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise PackError(f"{file.name} in {self.directory} is corrupt: SHA-256 mismatch")
        return data


def get_default_pack_directory() -> Path:
    return platformdirs.user_data_path("funnyscenes-edge", appauthor=False) / "pack"
