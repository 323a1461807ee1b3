"""Int8 quantization: static for layers with calibrated activation ranges, and weight-only (NNCF)
for the rest.

NNCF's own calibration needs the data at every pack build. Here `measure_ranges` runs once, at
training time, and its result is stored with the weights.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import nncf
import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.inference.engines import GraphFile, OpenVinoSession
from funnyscenes_export.convert import find_front_end_nodes
from funnyscenes_export.errors import CheckpointError
from funnyscenes_export.spec import Inputs

MIN_MATRIX_SIZE = 100_000  # smaller matrices are cheap, and mostly output layers
_UINT8_MAX = 255

nncf.set_log_level(logging.ERROR)

Ranges = Mapping[str, Floats]
"""Per-channel minimum and maximum, keyed by the index of the site in the graph."""


@dataclass(frozen=True)
class _QuantizationSite:
    """A quantization site: an activation and the MatMul, Gemm or Conv nodes that consume it."""

    activation: ir.Value
    layers: list[ir.Node]

    @property
    def is_matrix(self) -> bool:
        return self.layers[0].op_type != "Conv"

    def stack_weights(self) -> Floats:
        """Return the concatenated weights of `layers`, as [input channels, -1]."""
        weights = [
            np.moveaxis(_get_weight(layer), _get_input_axis(layer), 0) for layer in self.layers
        ]
        return np.hstack([weight.reshape(len(weight), -1) for weight in weights])

    def compute_smoothing_scales(self, low: Floats, high: Floats) -> Floats:
        """SmoothQuant with alpha 0.5: migrate activation outliers into the weights, so that a few
        channels do not determine the quantization scale."""
        if not self.is_matrix:
            return np.ones_like(low)
        activation_max = np.maximum(-low, high)
        weight_max = np.abs(self.stack_weights()).max(axis=1)
        ratios: Floats = np.maximum(activation_max, 1e-3 * activation_max.max()) / np.maximum(
            weight_max, 1e-6
        )
        return np.sqrt(ratios)


def to_int8(graph: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    model = ir.from_proto(graph)
    sites = _find_sites(model, find_front_end_nodes(graph))
    for index, (low, high) in ranges.items():
        if int(index) >= len(sites) or len(low) != _count_input_channels(sites[int(index)]):
            raise CheckpointError(
                f"int8 range {index} does not match the graph: run `calibrate` again"
            )
        _quantize_activation(model.graph, sites[int(index)], low, high)
    for node in list(model.graph):
        table = node.inputs[0] if node.op_type == "Gather" else None
        weights = table.const_value if table else None
        if weights and weights.size >= MIN_MATRIX_SIZE and weights.dtype.is_floating_point():
            _quantize_embedding(model.graph, node)
    RemoveUnusedNodesPass()(model)
    uncalibrated = [site for index, site in enumerate(sites) if str(index) not in ranges]
    weight_only_layers = {layer for site in uncalibrated for layer in site.layers}
    ignored_names = [
        node.name or ""
        for node in model.graph
        if node.op_type in {"MatMul", "Gemm", "Conv", "Gather"} and node not in weight_only_layers
    ]
    compressed: onnx.ModelProto = nncf.compress_weights(
        ir.to_proto(model),
        mode=nncf.CompressWeightsMode.INT8_SYM,
        ignored_scope=nncf.Scope(names=ignored_names, validate=False),
    )
    _add_zero_points(compressed.graph)
    return compressed


def measure_ranges(
    graph: onnx.ModelProto, batches: Iterable[Inputs], max_noise_ratio: float
) -> dict[str, Floats]:
    """Record activation ranges of a float graph on `batches`. A site is omitted if the ratio of
    quantization noise to output variance would exceed `max_noise_ratio`."""
    model = ir.from_proto(graph)
    sites = _find_sites(model, find_front_end_nodes(graph))
    model.graph.outputs[:] = [site.activation for site in sites]
    session = OpenVinoSession(GraphFile("sites", ir.to_proto(model).SerializeToString), "CPU")
    site_statistics: list[list[Floats]] = [[] for _ in sites]
    for batch in batches:
        outputs = session.run({name: batch[name] for name in session.inputs}).values()
        for site, values, statistics in zip(sites, outputs, site_statistics, strict=True):
            values = values if site.is_matrix else np.moveaxis(values, 1, -1)
            rows = values.reshape(-1, values.shape[-1])
            statistics.append(np.stack([rows.min(axis=0), rows.max(axis=0), rows.var(axis=0)]))
    ranges = {}
    for index, (site, statistics) in enumerate(zip(sites, site_statistics, strict=True)):
        lows, highs, variances = np.stack(statistics, axis=1)
        low, high = lows.min(axis=0), highs.max(axis=0)
        # OpenVINO 2026.5 gives wrong results when the outputs of a Split are quantized separately.
        is_split_output = (producer := site.activation.producer()) and producer.op_type == "Split"
        if (
            not is_split_output
            and _estimate_noise_ratio(site, low, high, variances.mean(axis=0)) <= max_noise_ratio
        ):
            ranges[str(index)] = np.stack([low, high])
    return ranges


def _estimate_noise_ratio(
    site: _QuantizationSite, low: Floats, high: Floats, variance: Floats
) -> float:
    scales = site.compute_smoothing_scales(low, high)
    step, _ = _compute_quantization_parameters(low / scales, high / scales)
    gains = np.square(site.stack_weights()).sum(axis=1)
    return float((np.square(step * scales) / 12 * gains).sum() / (variance * gains).sum())


def _find_sites(model: ir.Model, excluded: set[str]) -> list[_QuantizationSite]:
    sites: dict[ir.Value, _QuantizationSite] = {}
    for node in model.graph:
        if node.op_type not in {"MatMul", "Gemm", "Conv"} or node.name in excluded:
            continue
        activation, weight = node.inputs[:2]
        if activation is None or weight is None or weight.const_value is None:
            continue
        # Skip single-channel kernels (depthwise, or on a spectrogram): small and error-sensitive.
        is_dense_convolution = node.op_type == "Conv" and weight.const_value.shape[1] != 1
        is_large_matrix = (
            len(weight.const_value.shape) == 2 and weight.const_value.size >= MIN_MATRIX_SIZE
        )
        if is_dense_convolution or is_large_matrix:
            sites.setdefault(activation, _QuantizationSite(activation, [])).layers.append(node)
    return list(sites.values())


def _compute_quantization_parameters(low: Floats, high: Floats) -> tuple[float, int]:
    """Return the scale and zero point of uint8 affine quantization."""
    minimum, maximum = min(0.0, float(low.min())), max(1e-6, float(high.max()))
    step = (maximum - minimum) / _UINT8_MAX
    return step, round(-minimum / step)


def _quantize_activation(
    graph: ir.Graph, site: _QuantizationSite, low: Floats, high: Floats
) -> None:
    scales = site.compute_smoothing_scales(low, high)
    step, zero_point = _compute_quantization_parameters(low / scales, high / scales)
    name, value, nodes = site.activation.name, site.activation, []
    if site.is_matrix:
        nodes.append(ir.node("Mul", [value, _add_constant(graph, f"{name}.smoothing", 1 / scales)]))
        value = nodes[-1].outputs[0]
    parameters = [
        _add_constant(graph, f"{name}.step", np.array(step, np.float32)),
        _add_constant(graph, f"{name}.zero", np.array(zero_point, np.uint8)),
    ]
    nodes.append(ir.node("QuantizeLinear", [value, *parameters]))
    nodes.append(ir.node("DequantizeLinear", [nodes[-1].outputs[0], *parameters]))
    _insert_nodes(graph, site.layers[0], nodes, f"{name}.int8")
    for layer in site.layers:
        layer.replace_input_with(0, nodes[-1].outputs[0])
        weight = _get_weight(layer)
        if site.is_matrix:
            weight = weight * np.expand_dims(scales, 1 - _get_input_axis(layer))
        _quantize_weight(graph, layer, weight)


def _quantize_weight(graph: ir.Graph, layer: ir.Node, weight: Floats) -> None:
    """Quantize per output channel. Without VNNI, x86 kernels sum the products of adjacent input
    channels in int16, so the scale bounds each such pair of weights to avoid saturation."""
    rows = np.moveaxis(weight, _get_input_axis(layer), 1)
    rows = np.pad(rows, [(0, 0), (0, rows.shape[1] % 2), *[(0, 0)] * (rows.ndim - 2)])
    pair_magnitudes = np.abs([rows[:, ::2], rows[:, 1::2], rows[:, ::2] + rows[:, 1::2]]).max(
        axis=0
    )
    scales = np.maximum(pair_magnitudes.reshape(len(rows), -1).max(axis=1), 1e-8) / 127
    output_axis = 1 - _get_input_axis(layer)
    other_axes = tuple(axis for axis in range(weight.ndim) if axis != output_axis)
    parts = {
        "levels": np.rint(weight / np.expand_dims(scales, other_axes)).astype(np.int8),
        "steps": scales.astype(np.float32),
        "zeros": np.zeros(len(scales), np.int8),
    }
    inputs = [_add_constant(graph, f"{layer.name}.{name}", part) for name, part in parts.items()]
    dequantized = ir.node("DequantizeLinear", inputs, {"axis": output_axis})
    _insert_nodes(graph, layer, [dequantized], f"{layer.name}.weight")
    layer.replace_input_with(1, dequantized.outputs[0])


def _quantize_embedding(graph: ir.Graph, lookup: ir.Node) -> None:
    """Gather, then dequantize. NNCF's order dequantizes the entire table on every run."""
    table, indices = _get_weight(lookup, 0), lookup.inputs[1]
    scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-8) / 127
    quantized = np.rint(table / scales).astype(np.int8)
    gathered = ir.node(
        "Gather", [_add_constant(graph, f"{lookup.name}.levels", quantized), indices]
    )
    cast = ir.node("Cast", gathered.outputs, {"to": ir.DataType.FLOAT})
    row_scales = ir.node("Gather", [_add_constant(graph, f"{lookup.name}.steps", scales), indices])
    scaled = ir.node("Mul", [*cast.outputs, *row_scales.outputs])
    _insert_nodes(graph, lookup, [gathered, cast, row_scales, scaled], f"{lookup.name}.int8")
    lookup.outputs[0].replace_all_uses_with(scaled.outputs[0])


def _add_zero_points(graph: onnx.GraphProto) -> None:
    """NNCF omits zero points, which ONNX Runtime's non-saturating int8 kernels require."""
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and len(node.input) == 2:
            zeros = np.zeros(shapes[node.input[1]], np.int8)
            node.input.append(f"{node.name}.zero")
            graph.initializer.append(onnx.numpy_helper.from_array(zeros, node.input[2]))


def _insert_nodes(graph: ir.Graph, before: ir.Node, nodes: list[ir.Node], name: str) -> None:
    for index, node in enumerate(nodes):
        node.name, node.outputs[0].name = f"{name}.node{index}", f"{name}.{index}"
    graph.insert_before(before, nodes)


def _add_constant(graph: ir.Graph, name: str, array: Array) -> ir.Value:
    value = ir.val(name, const_value=ir.tensor(array, name=name))
    graph.register_initializer(value)
    return value


def _get_weight(layer: ir.Node, input_index: int = 1) -> Floats:
    value = layer.inputs[input_index]
    assert value is not None
    assert value.const_value is not None
    return value.const_value.numpy()


def _get_input_axis(layer: ir.Node) -> int:
    return int(layer.op_type == "Conv" or layer.attributes.get_int("transB", 0) == 1)


def _count_input_channels(site: _QuantizationSite) -> int:
    return int(_get_weight(site.layers[0]).shape[_get_input_axis(site.layers[0])])
