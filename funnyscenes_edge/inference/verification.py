"""Checks that a device reproduces the pack's reference outputs, once for each machine and graph."""

import importlib.util
import logging
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.errors import DeviceError, PackError, StoreError, VerificationError
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.inference import engines
from funnyscenes_edge.inference.compiled import get_cache_root
from funnyscenes_edge.inference.pack import Pack, PackFile
from funnyscenes_edge.inference.reference import Reference

if TYPE_CHECKING:
    from funnyscenes_edge.inference.devices import Device

_MIN_TOLERANCE = 0.1
_TOLERANCE_FACTOR = 2  # times the error measured when the pack was built
# A driver or library can change after verification. This slot is small and has convolutions.
_PROBE_SLOT = "shots"

log = logging.getLogger(__name__)


def verify_device(device: Device, pack: Pack, use_cache: bool = True) -> None:
    """Raise `VerificationError` unless every graph of `pack` matches its reference on `device`.

    Measured errors are cached. A failure to run is not, because its cause may be transient.
    """
    machine = _identify_machine(device)
    probe_names = [] if device.name == "cpu" else pack.slots[_PROBE_SLOT]
    for name in dict.fromkeys([*probe_names, *pack.graphs]):
        files = pack.graphs[name].files
        if "reference" not in files:
            raise PackError(
                f"the pack in {pack.directory} has no reference outputs for {name}: "
                "rebuild it with 'funnyscenes-export pack'"
            )
        key = compute_digest(machine, files[device.precision].sha256, files["reference"].sha256)
        record_path = get_cache_root() / "verified" / key
        error = _read_record(record_path) if use_cache and name not in probe_names else None
        if error is None:
            error = _measure_error(device, pack, name)
            engines.trim_heap()
            log.info("%s on %s: relative error %.4f", name, device, error)
            with suppress(StoreError):
                write_atomic(record_path, str(error).encode())
        if error > (tolerance := _get_tolerance(files[device.precision])):
            raise VerificationError(
                f"device {device} failed verification: the {name} model differs from its "
                f"reference outputs by {error:.2f}, and the tolerance is {tolerance:.2f}"
            )


def _measure_error(device: Device, pack: Pack, graph_name: str) -> float:
    reference = Reference.from_bytes(pack.read(pack.graphs[graph_name].files["reference"]))
    try:
        session = device.load(pack.get_graph_file(graph_name, device.precision))
        outputs = session.run({name: reference.inputs[name] for name in session.inputs})
        return reference.measure_error(outputs)
    except PackError:
        raise
    except DeviceError as error:
        raise VerificationError(f"device {device.name} is not available: {error}") from error
    except Exception as error:  # the engines' errors share no base class
        failure = engines.translate_error(graph_name, error)
        raise VerificationError(f"device {device} failed verification: {failure}") from error


def _get_tolerance(file: PackFile) -> float:
    build_errors = [metrics["reference_error"] for metrics in file.parity.values()]
    return float(max(_MIN_TOLERANCE, _TOLERANCE_FACTOR * max(build_errors)))


def _read_record(path: Path) -> float | None:
    try:
        return float(path.read_bytes())
    except OSError, ValueError:
        return None


def _identify_machine(device: Device) -> object:
    """Identify the host, CPU and engine build without importing the engine, which is slow."""
    spec = None if getattr(sys, "frozen", False) else importlib.util.find_spec(device.engine)
    engine_file = Path((spec and spec.origin) or sys.executable).stat()
    return (
        str(device),
        (platform.node(), platform.release(), platform.machine()),
        (np.show_config(mode="dicts")["SIMD Extensions"], engines.get_isa_limits()),
        (engine_file.st_size, engine_file.st_mtime_ns),
    )
