"""Rewrites int8 matrix products as pointwise convolutions, for OpenVINO on a CPU without VNNI.

There, its int8 matrix kernel is no faster than float32, and its convolution kernel takes less than
half the time. The transposes around a convolution are optimized away only if all shapes are static.
"""

from typing import Any

import numpy as np


def convert_to_convolutions(model: Any) -> None:
    """Modify the `openvino.Model` in place. It computes the same function afterwards."""
    from openvino import opset13 as ops

    channels_first: dict[str, Any] = {}  # layers that share an input share its transpose
    for node in model.get_ordered_ops():
        if node.get_type_name() != "MatMul" or not _is_quantized_layer(node):
            continue
        activation, weights = node.input_values()
        if (name := activation.get_node().get_name()) not in channels_first:
            channels_first[name] = ops.transpose(activation, [0, 2, 1])
        # Dequantized weights are (levels - zero points) * scales, and the zero points are 0.
        levels, scales = (_get_ancestor(weights, *path).get_data() for path in ([0, 0, 0], [1, 0]))
        kernel = ops.multiply(
            ops.convert(ops.constant(np.ascontiguousarray(levels.T)[..., None]), "f32"),
            ops.constant(scales.reshape(-1, 1, 1)),
        )
        convolution = ops.convolution(channels_first[name], kernel, [1], [0], [0], [1])
        node.output(0).replace(ops.transpose(convolution, [0, 2, 1]).output(0))
    model.validate_nodes_and_infer_types()


def _is_quantized_layer(node: Any) -> bool:
    """Whether `node` multiplies a quantized [batch, tokens, channels] tensor by int8 weights."""
    activation, weights = node.input_values()
    quantizer, levels = _get_ancestor(activation, 0, 0, 0, 0), _get_ancestor(weights, 0, 0, 0)
    return (
        len(activation.get_partial_shape()) == 3
        and not any(node.get_attributes().values())
        and quantizer is not None
        and quantizer.get_type_name() == "FakeQuantize"
        and levels is not None
        and levels.get_type_name() == "Constant"
    )


def _get_ancestor(value: Any, *input_indices: int) -> Any:
    """Return the node reached by following `input_indices` upstream, or None."""
    node = value.get_node()
    for index in input_indices:
        if index >= node.get_input_size():
            return None
        node = node.input_value(index).get_node()
    return node
