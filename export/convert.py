"""Converts PyTorch models to float32 and float16 ONNX graphs."""

import logging
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from funnyscenes_export.spec import Inputs, run_model

OPSET = 21

for _logger_name in ("torch.onnx", "torch.fx.experimental.symbolic_shapes"):
    logging.getLogger(_logger_name).setLevel(logging.ERROR)


class _PositionalWrapper(nn.Module):
    def __init__(self, model: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, tensors: list[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.model(**dict(zip(self.names, tensors, strict=True))).values())


def to_onnx(model: nn.Module, examples: Sequence[Inputs]) -> onnx.ModelProto:
    example = examples[0]
    dynamic_axes = [
        {
            axis: torch.export.Dim.DYNAMIC
            for axis, size in enumerate(array.shape)
            if any(inputs[name].shape[axis] != size for inputs in examples)
        }
        for name, array in example.items()
    ]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _PositionalWrapper(model, list(example)).eval(),
            ([torch.tensor(array) for array in example.values()],),
            input_names=list(example),
            dynamic_shapes=(dynamic_axes,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    # Name outputs after export: a name such as "embedding" can collide with an internal value.
    output_names = list(run_model(model, example))
    for value in (value for node in program.model.graph for value in node.outputs):
        if value.name in output_names:
            value.name = f"{value.name}.inner"
    for output, name in zip(program.model.graph.outputs, output_names, strict=True):
        output.name = name
    graph: onnx.ModelProto = program.model_proto
    for node in graph.graph.node:
        # The metadata contains stack traces with paths from the build machine.
        del node.metadata_props[:]
    del graph.graph.metadata_props[:]
    return graph


def find_front_end_nodes(graph: onnx.ModelProto) -> set[str]:
    """Return the Log nodes and their ancestors, which require float32's dynamic range."""
    required_values = {
        name for node in graph.graph.node if node.op_type == "Log" for name in node.output
    }
    node_names = set()
    for node in reversed(graph.graph.node):
        if required_values.intersection(node.output):
            node_names.add(node.name)
            required_values.update(node.input)
    return node_names


def to_fp16(graph: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    fp16_graph = convert_float_to_float16(
        graph, keep_io_types=True, node_block_list=list(find_front_end_nodes(graph))
    )
    model = OnnxModel(fp16_graph)
    # The converter inserts a float16 round trip between adjacent blocked nodes.
    model.remove_cascaded_cast_nodes()
    model.topological_sort(is_deterministic=True)
    converted: onnx.ModelProto = model.model
    return converted
