"""A common session interface for OpenVINO and ONNX Runtime. Both are imported lazily."""

import ctypes
import io
import os
import platform
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import cache
from queue import SimpleQueue
from threading import Lock
from typing import Any, Protocol

import numpy as np

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.errors import DeviceError, DeviceMemoryError, InferenceError
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.inference.compiled import find_compiled, prepare_engine_cache, save_compiled
from funnyscenes_edge.inference.pointwise import convert_to_convolutions

CUDA_PROVIDER = "CUDAExecutionProvider"
# OpenVINO defaults to 16-bit floats where supported, which is too imprecise for mel front ends.
_ACCELERATOR_CONFIG: dict[str, Any] = {
    "EXECUTION_MODE_HINT": "ACCURACY",
    "PERFORMANCE_HINT": "LATENCY",
}
_COPYING_LAYERS = frozenset({"Const", "Reorder", "Reshape", "Transpose", "Output"})
_CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",
    "use_tf32": "0",
    # By default, convolutions take the largest workspace, and each arena grows in powers of two.
    "cudnn_conv_use_max_workspace": "0",
    "arena_extend_strategy": "kSameAsRequested",
}
# Neither engine has an exception type for it.
_OUT_OF_MEMORY = re.compile(
    "Failed to allocate|is smaller than requested bytes|bad.alloc|out of memory"  # arenas, CUDA
    "|ALLOC(ATION)?_FAIL|CL_OUT_OF_|Exceeded max size of memory",  # cuBLAS, cuDNN, OpenCL
    re.IGNORECASE,
)
_FIRST_TENSOR_LOCK = Lock()
_CUDA_LOCK = Lock()

Shape = tuple[int, ...]


class Session(Protocol):
    """A thread-safe inference session."""

    inputs: frozenset[str]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]: ...


@dataclass(frozen=True)
class GraphFile:
    name: str
    read: Callable[[], bytes]
    sha256: str | None = None
    """If None, the compiled graph is not cached."""


class OpenVinoSession:
    """Runs up to `stream_count` concurrent requests, which share `threads`.

    With `static_shape`, the graph's one input takes only that shape, and its int8 layers are
    compiled as convolutions.
    """

    def __init__(
        self,
        graph: GraphFile,
        device: str,
        threads: int = 0,
        stream_count: int = 1,
        static_shape: Shape | None = None,
    ) -> None:
        import openvino

        # OpenVINO 2026.5 deadlocks if two threads wrap a process's first NumPy array at once.
        with _FIRST_TENSOR_LOCK:
            openvino.Tensor(np.zeros(1, np.float32), shared_memory=True)
        self._core, self._device = openvino.Core(), device
        self._config = (
            _build_cpu_config(threads, stream_count)
            if device == "CPU"
            else _build_accelerator_config(graph, device)
        )
        self._idle_requests: SimpleQueue[Any] = SimpleQueue()
        # An NPU requires static shapes, so compilation is deferred until `run`.
        self._deferred_model = self._core.read_model(graph.read()) if device == "NPU" else None
        self._shapes: dict[str, list[int]] = {}
        model = self._deferred_model or self._load_compiled_model(graph, static_shape)
        # A compiled port also has the tensor names of fused nodes, so use the node's name.
        self.inputs = frozenset(port.node.friendly_name for port in model.inputs)
        self._output_names = [port.node.friendly_name.partition("/")[0] for port in model.outputs]
        for request in [None] if self._deferred_model else _create_requests(model, stream_count):
            self._idle_requests.put(request)

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        request = self._idle_requests.get()
        try:
            shapes = {name: list(array.shape) for name, array in inputs.items()}
            if self._deferred_model and shapes != self._shapes:
                self._deferred_model.reshape(shapes)
                compiled = self._core.compile_model(
                    self._deferred_model, self._device, self._config
                )
                request, self._shapes = compiled.create_infer_request(), shapes
            # Synchronous inference can assign two concurrent requests to the same stream.
            request.start_async(dict(inputs), share_inputs=True)
            request.wait()
            results = (tensor.data.copy() for tensor in request.output_tensors)
            return dict(zip(self._output_names, results, strict=True))
        finally:
            self._idle_requests.put(request)

    def _load_compiled_model(self, graph: GraphFile, static_shape: Shape | None) -> Any:
        import openvino

        core, key = self._core, ""
        cache_name = "_".join(map(str, [graph.name, *(static_shape or ())]))
        if graph.sha256 and self._device == "CPU":
            cpu_name = core.get_property("CPU", "FULL_DEVICE_NAME")
            machine = (
                cpu_name,
                _get_cpu_capabilities(),
                get_isa_limits(),
                openvino.get_version(),
            )
            key = compute_digest(
                graph.sha256, machine, self._config["DYNAMIC_QUANTIZATION_GROUP_SIZE"]
            )
            if cached_path := find_compiled(cache_name, key):
                self._mapped_blob = openvino.Tensor(
                    np.memmap(cached_path, mode="c"), shared_memory=True
                )
                return core.import_model(self._mapped_blob, "CPU", self._config)
        model = core.read_model(graph.read())
        if static_shape:
            model.reshape(list(static_shape))
            convert_to_convolutions(model)
        compiled = core.compile_model(model, self._device, self._config)
        if self._device == "CPU" and _computes_weights_on_load(compiled):
            # OpenVINO 2026.5 computes them in place in memory shared by streams: a data race.
            return core.compile_model(model, "CPU", self._config | {"NUM_STREAMS": "1"})
        if key:
            save_compiled(cache_name, key, compiled.export_model().getvalue())
        return compiled


def has_slow_int8_matmul() -> bool:
    """Whether `pointwise` applies to this CPU."""
    return platform.machine().lower() in ("x86_64", "amd64") and not _has_vnni()


def _has_vnni() -> bool:
    """OpenVINO does not report VNNI. Every x86 CPU with bfloat16 has it, unless it is capped."""
    return "BF16" in _get_cpu_capabilities() and not get_isa_limits()


@cache
def _get_cpu_capabilities() -> list[str]:
    import openvino

    return list(openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"))


def _build_cpu_config(threads: int, stream_count: int) -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": "f32",  # mel front ends require float32
        # For layers without a static range. It fails without VNNI in OpenVINO 2026.5.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 32 if _has_vnni() else 0,
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": str(stream_count),
        # With pinning, concurrent scans would all run on the first cores.
        "ENABLE_CPU_PINNING": False,
    }


def _build_accelerator_config(graph: GraphFile, device: str) -> dict[str, Any]:
    """OpenVINO's own cache is keyed by driver and input shapes, and also holds GPU kernels."""
    directory = graph.sha256 and prepare_engine_cache(graph.name, device, graph.sha256[:16])
    return _ACCELERATOR_CONFIG | {"CACHE_DIR": str(directory or "")}


def _computes_weights_on_load(compiled: Any) -> bool:
    constants: set[str] = set()
    for node in compiled.get_runtime_model().get_ordered_ops():
        layer_type = node.get_rt_info()["layerType"].astype(str)
        sources = {value.get_node().get_name() for value in node.input_values()}
        if layer_type != "Input" and sources <= constants:
            if layer_type not in _COPYING_LAYERS:
                return True
            constants.add(node.get_name())
    return False


def _create_requests(compiled: Any, request_count: int) -> list[Any]:
    return [compiled.create_infer_request() for _ in range(request_count)]


def get_isa_limits() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.endswith("_MAX_CPU_ISA")}


class OnnxRuntimeSession:
    """On CUDA, a process runs one graph at a time, and each run returns its working memory.
    Device memory is therefore bounded by the loaded weights plus the largest batch."""

    def __init__(self, graph: bytes, cuda: bool, threads: int = 0) -> None:
        onnxruntime = _import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # errors are raised as exceptions instead
        # Idle threads would otherwise spin on cores that the decoder and other graphs need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Without VNNI, the fast int8 kernels overflow.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._run_options = onnxruntime.RunOptions()
        self._device_type = "cuda" if cuda else "cpu"
        self._lock = _CUDA_LOCK if cuda else nullcontext(True)
        provider = (CUDA_PROVIDER, _CUDA_OPTIONS) if cuda else "CPUExecutionProvider"
        with self._lock:
            loader_output = _preload_cuda_libraries() if cuda else ""
            self._session = onnxruntime.InferenceSession(
                graph, options, [provider], enable_fallback=0
            )
        if cuda:
            if CUDA_PROVIDER not in self._session.get_providers():
                cause = loader_output or "check the NVIDIA driver and the CUDA libraries"
                raise DeviceError(f"CUDA did not start: {cause}")
            self._run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "gpu:0")
        self.inputs = frozenset(port.name for port in self._session.get_inputs())
        self._output_names = [port.name for port in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        with self._lock:
            outputs = self._session.run(None, dict(inputs), self._run_options)
        return dict(zip(self._output_names, outputs, strict=True))

    def run_on_device(
        self, inputs: Mapping[str, Any], host_outputs: Collection[str]
    ) -> dict[str, Any]:
        """Return `host_outputs` as arrays. The others stay on the device as handles, which any
        session on that device takes in `inputs`."""
        binding = self._session.io_binding()
        with self._lock:
            for name, value in inputs.items():
                if isinstance(value, np.ndarray):
                    binding.bind_cpu_input(name, np.ascontiguousarray(value))
                else:
                    binding.bind_ortvalue_input(name, value)
            for name in self._output_names:
                binding.bind_output(name, "cpu" if name in host_outputs else self._device_type)
            binding.synchronize_inputs()
            self._session.run_with_iobinding(binding, self._run_options)
        binding.clear_binding_inputs()  # each output keeps `binding` alive
        return {
            name: value.numpy() if name in host_outputs else value
            for name, value in zip(self._output_names, binding.get_outputs(), strict=True)
        }


@cache
def _preload_cuda_libraries() -> str:
    """Return the first line that the loader prints, which would corrupt `--json` on stdout."""
    with redirect_stdout(io.StringIO()) as output:
        _import_onnxruntime().preload_dlls()
    return output.getvalue().partition("\n")[0]


def translate_error(graph_name: str, error: Exception) -> InferenceError:
    """Convert an engine's exception to ours."""
    cause = " ".join(str(error).split())
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(cause):
        return DeviceMemoryError(f"the {graph_name} model ran out of memory: {cause}")
    return InferenceError(f"the {graph_name} model failed: {cause}")


def trim_heap() -> None:
    """Glibc keeps what the engines free, which is hundreds of megabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def list_openvino_devices() -> dict[str, str]:
    """Map each OpenVINO device ID, such as GPU.0, to its full name."""
    import openvino

    core = openvino.Core()
    return {
        name: str(core.get_property(name, "FULL_DEVICE_NAME")).strip()
        for name in core.available_devices
    }


def list_onnxruntime_providers() -> list[str]:
    """List the providers in the installed build. A listed provider may still fail to start."""
    return list(_import_onnxruntime().get_available_providers())


def _import_onnxruntime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise DeviceError("ONNX Runtime is not installed: add the [cpu] or [gpu] extra") from error
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime
