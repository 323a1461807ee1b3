from collections import Counter

import numpy as np
import openvino
import pytest

from funnyscenes_edge.inference import engines
from funnyscenes_edge.inference.pointwise import convert_to_convolutions
from funnyscenes_edge.inference.reference import Reference


def read_reference(models, graph_name):
    file = models.pack.graphs[graph_name].files["reference"]
    return Reference.from_bytes(models.pack.read(file))


def test_quantized_encoder_layers_become_convolutions(models):
    model = openvino.Core().read_model(models.pack.get_graph_file("sound_encoder", "int8").read())
    before = Counter(node.get_type_name() for node in model.get_ordered_ops())
    convert_to_convolutions(model)
    after = Counter(node.get_type_name() for node in model.get_ordered_ops())
    assert after["Convolution"] - before["Convolution"] == before["MatMul"] - after["MatMul"] >= 24


@pytest.mark.parametrize(
    ("graph_name", "static_length", "other_length"),
    [("sound_encoder", 160_000, 48_000), ("shot_picture", 2, 1)],
)
def test_static_shapes_match_dynamic(models, monkeypatch, graph_name, static_length, other_length):
    ((name, batch),) = read_reference(models, graph_name).inputs.items()
    batches = {name: batch[:, :static_length]}, {name: batch[:, :other_length]}
    outputs = []
    for is_slow in (False, True):
        monkeypatch.setattr(engines, "has_slow_int8_matmul", lambda is_slow=is_slow: is_slow)
        session = models.device.load(models.pack.get_graph_file(graph_name, "int8"))
        outputs.append([session.run(inputs) for inputs in batches])
    for dynamic, static in zip(*outputs, strict=True):
        for output_name, expected in dynamic.items():
            assert static[output_name].shape == expected.shape
            assert np.linalg.norm(static[output_name] - expected) < 0.08 * np.linalg.norm(expected)
