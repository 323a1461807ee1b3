"""Builds a pack: export, quantize, check parity, and write the manifest last."""

import hashlib
import json
import logging
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from funnyscenes_edge.core.errors import PackError
from funnyscenes_edge.inference.pack import MANIFEST, PACK_FORMAT, GraphEntry, Pack, PackFile
from funnyscenes_edge.inference.reference import Reference
from funnyscenes_export.convert import to_fp16, to_onnx
from funnyscenes_export.hub import compute_sha256
from funnyscenes_export.parity import check_half_precision, check_parity
from funnyscenes_export.quantize import to_int8
from funnyscenes_export.spec import ExportSpec, run_model

log = logging.getLogger(__name__)


def build_pack(
    slots: Mapping[str, Sequence[ExportSpec]],
    output_directory: Path,
    cache_directory: Path,
    precisions: Sequence[str],
) -> None:
    """Exported graphs are cached in `cache_directory`. `output_directory` is modified only after
    all of them pass the parity check."""
    specs = {spec.name: spec for chain in slots.values() for spec in chain}
    names_by_slot = {slot: [spec.name for spec in chain] for slot, chain in slots.items()}
    planned_entries = {
        name: GraphEntry(spec.source, spec.licence, {}, spec.trained_on)
        for name, spec in specs.items()
    }
    Pack(output_directory, names_by_slot, planned_entries).check()
    entries, cached_files = {}, []
    for graph_number, (name, spec) in enumerate(specs.items(), 1):
        log.info("[%d/%d] %s", graph_number, len(specs), name)
        entries[name] = entry = build_graph(spec, cache_directory, precisions)
        cached_files += [
            (file, _get_graph_directory(spec, cache_directory)) for file in entry.files.values()
        ]
    output_directory.mkdir(parents=True, exist_ok=True)
    stale_names = _list_pack_files(output_directory) - {file.name for file, _ in cached_files}
    for file, graph_directory in cached_files:
        if not _is_intact(output_directory, file):
            shutil.copyfile(graph_directory / file.name, output_directory / file.name)
    graphs = {name: asdict(entry) for name, entry in entries.items()}
    _write_json(
        output_directory / MANIFEST,
        {"format": PACK_FORMAT, "slots": names_by_slot, "graphs": graphs},
    )
    for name in stale_names:
        (output_directory / name).unlink(missing_ok=True)


def build_graph(spec: ExportSpec, cache_directory: Path, precisions: Sequence[str]) -> GraphEntry:
    directory = _get_graph_directory(spec, cache_directory)
    entry_path = directory / "entry.json"
    if entry_path.exists():
        entry = GraphEntry.from_json(json.loads(entry_path.read_bytes()))
    else:
        entry = GraphEntry(spec.source, spec.licence, {}, spec.trained_on)
    files = {role: file for role, file in entry.files.items() if _is_intact(directory, file)}
    directory.mkdir(parents=True, exist_ok=True)
    missing = [precision for precision in precisions if precision not in files]
    if missing or "reference" not in files:
        files |= dict(_export_graph(spec, directory, missing))
        entry = replace(entry, options=spec.options())
    if spec.tokenizer and "tokenizer" not in files:
        data = spec.tokenizer().read_bytes()
        # Without the graph's name in it, graphs that have the same tokenizer share one file.
        files["tokenizer"] = PackFile(*_store_file(data, directory, "tokenizer", "json"))
    _write_json(entry_path, asdict(replace(entry, files=files)))
    required_roles = {*precisions, "reference", "tokenizer"}
    return replace(
        entry, files={role: file for role, file in files.items() if role in required_roles}
    )


def _export_graph(
    spec: ExportSpec, directory: Path, precisions: Sequence[str]
) -> Iterator[tuple[str, PackFile]]:
    examples, model = spec.example_inputs(), spec.model()
    expected = [run_model(model, inputs) for inputs in examples]
    reference = Reference.create(examples[0], expected[0]).to_bytes()
    yield "reference", PackFile(*_store_file(reference, directory, f"{spec.name}.reference", "npz"))
    graph = to_onnx(model, examples)
    half_parity = {}
    if "fp16" in precisions and not spec.keep_float32:
        half_parity["pytorch"] = check_half_precision(spec, model, examples, expected)
    del model
    float_parity = check_parity(spec, graph.SerializeToString(), "fp32", examples, expected)
    for requested in precisions:
        precision = "fp32" if spec.keep_float32 else requested
        if precision == "fp32":
            data, parity = graph.SerializeToString(), float_parity
        else:
            ranges = load_file(spec.ranges) if spec.ranges else {}
            converted = to_int8(graph, ranges) if precision == "int8" else to_fp16(graph)
            data = converted.SerializeToString()
            parity = check_parity(spec, data, precision, examples, expected)
            if precision == "fp16":
                parity |= half_parity
        log.info("      %s, %.0f MB, parity check passed", precision, len(data) / 1e6)
        name, digest = _store_file(data, directory, f"{spec.name}.{precision}", "onnx")
        yield requested, PackFile(name, digest, precision, parity)


def _store_file(data: bytes, directory: Path, stem: str, suffix: str) -> tuple[str, str]:
    """File names include the content hash, so a rebuild never alters a file in the old manifest."""
    digest = hashlib.sha256(data).hexdigest()
    name = f"{stem}.{digest[:8]}.{suffix}"
    (directory / name).write_bytes(data)
    return name, digest


def _is_intact(directory: Path, file: PackFile) -> bool:
    return (directory / file.name).exists() and compute_sha256(directory / file.name) == file.sha256


def _list_pack_files(directory: Path) -> set[str]:
    try:
        entries = Pack.open(directory).graphs.values()
    except PackError:
        return set()
    return {Path(file.name).name for entry in entries for file in entry.files.values()}


def _write_json(path: Path, value: object) -> None:
    temp_path = path.with_name(f".{uuid.uuid4().hex}.tmp")
    temp_path.write_text(json.dumps(value, indent=1), encoding="utf-8")
    temp_path.replace(path)


def _get_graph_directory(spec: ExportSpec, cache_directory: Path) -> Path:
    ranges = compute_sha256(spec.ranges) if spec.ranges else ""
    fingerprint = hashlib.sha256(
        f"{spec.source} {ranges} {_hash_export_code()}".encode()
    ).hexdigest()
    return cache_directory / f"{spec.name}-{fingerprint[:16]}"


@cache
def _hash_export_code() -> str:
    """Hash the source files that determine a graph's structure and its parity metrics."""
    package_directory = Path(__file__).parent
    patterns = "architectures/*.py", "specs/*.py", "convert.py", "quantize.py", "parity.py"
    return "".join(
        compute_sha256(path)
        for pattern in patterns
        for path in sorted(package_directory.glob(pattern))
    )
