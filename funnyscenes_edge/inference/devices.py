"""Which engine runs on which device, and the choice among those that pass verification."""

import logging
from dataclasses import dataclass, field
from functools import partial

from funnyscenes_edge.core.errors import DeviceError, VerificationError
from funnyscenes_edge.core.resources import ResourcePlan, plan_resources
from funnyscenes_edge.inference import engines
from funnyscenes_edge.inference.pack import Pack
from funnyscenes_edge.inference.static_shapes import StaticShapeSession
from funnyscenes_edge.inference.verification import verify_device

ENGINES_BY_DEVICE = {
    "cpu": ("openvino", "onnxruntime"),
    "cuda": ("onnxruntime",),
    "gpu": ("openvino",),
    "npu": ("openvino",),
}
"""In order of preference."""
_AUTO_DEVICES = ("cuda", "cpu")
# An NPU needs a compilation for each input shape, so graphs with dynamic shapes stay on the CPU.
_NPU_GRAPHS = frozenset({"shot_picture"})
_VIDEO_GRAPHS = frozenset({"shots", "shot_picture"})
# Each graph's input, and the row shapes that are worth a compilation and a copy of the weights.
_STATIC_ROW_SHAPES: dict[str, tuple[str, list[engines.Shape]]] = {
    "sound_encoder": ("samples", [(seconds * 16_000,) for seconds in (10, 20, 30)]),
    "shot_picture": ("stills", [(2, 224, 224, 3)]),
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Device:
    name: str
    engine: str
    precision: str
    plan: ResourcePlan = field(default_factory=ResourcePlan)

    def __str__(self) -> str:
        return f"{self.name} ({self.engine}, {self.precision})"

    def load(self, graph: engines.GraphFile) -> engines.Session:
        plan = self.plan
        if self.engine == "onnxruntime":
            return engines.OnnxRuntimeSession(graph.read(), self.name == "cuda", plan.core_count)
        stays_on_cpu = self.name == "npu" and graph.name not in _NPU_GRAPHS
        target = "CPU" if stays_on_cpu else self.name.upper()
        thread_count, stream_count = (
            (plan.video_model_thread_count, 1)
            if graph.name in _VIDEO_GRAPHS
            else (plan.core_count, plan.stream_count)
        )
        load = partial(engines.OpenVinoSession, graph, target, thread_count, stream_count)
        is_int8_on_cpu = target == "CPU" and self.precision == "int8"
        if is_int8_on_cpu and graph.name in _STATIC_ROW_SHAPES and engines.has_slow_int8_matmul():
            return StaticShapeSession(*_STATIC_ROW_SHAPES[graph.name], load)
        return load()


def choose_device(pack: Pack, device: str = "auto", engine: str = "auto") -> Device:
    """Return the first device and engine that match the arguments and pass verification.
    Each one that is installed but fails is logged as a warning."""
    candidates = [
        (name, engine_name)
        for name in (_AUTO_DEVICES if device == "auto" else [device])
        for engine_name in ENGINES_BY_DEVICE.get(name, ())
        if engine in ("auto", engine_name)
    ]
    if not candidates:
        raise DeviceError(f"device {device} cannot be used with engine {engine}")
    errors: list[DeviceError] = []
    for candidate in candidates:
        try:
            verify_device(chosen := find_device(pack, *candidate), pack)
        except DeviceError as error:
            errors.append(error)
            continue
        for failure in errors:
            if isinstance(failure, VerificationError):
                log.warning("warning: %s; falling back to %s", failure, chosen)
        return chosen
    raise DeviceError("; ".join(map(str, errors)))


def find_device(pack: Pack, name: str, engine: str) -> Device:
    """Return the device unverified. Raises `DeviceError` if it or its graphs are not installed."""
    precisions = ("fp16", "fp32") if name == "cuda" else ("int8", "fp32", "fp16")
    precision = next(filter(pack.has_precision, precisions), precisions[0])
    device = Device(name, engine, precision, plan_resources(name, 1))
    _check_available(device, pack)
    return device


def _check_available(device: Device, pack: Pack) -> None:
    unavailable = f"device {device.name} is not available"
    if not pack.has_precision(device.precision):
        raise DeviceError(
            f"{unavailable}: the pack has no {device.precision} graphs; build them with "
            f"'funnyscenes-export pack --precision {device.precision}'"
        )
    if device.engine == "openvino":
        if device.name != "cpu" and not any(
            name.startswith(device.name.upper()) for name in engines.list_openvino_devices()
        ):
            raise DeviceError(f"{unavailable}: OpenVINO finds none")
        return
    providers = engines.list_onnxruntime_providers()
    if device.name == "cuda" and engines.CUDA_PROVIDER not in providers:
        raise DeviceError(f"{unavailable}: this ONNX Runtime has no CUDA; install the [gpu] extra")
