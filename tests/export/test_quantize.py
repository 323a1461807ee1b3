import numpy as np
import pytest
import torch
from torch import nn

from funnyscenes_export.convert import to_onnx
from funnyscenes_export.quantize import measure_ranges, to_int8
from funnyscenes_export.spec import run_model

INFERENCE_SCRIPT = """
import sys, pathlib, numpy as np
from funnyscenes_edge.inference.engines import GraphFile, OpenVinoSession
directory = pathlib.Path(sys.argv[1])
session = OpenVinoSession(GraphFile("layer", (directory / "layer.onnx").read_bytes), "CPU")
np.save(directory / "out.npy", session.run({"values": np.load(directory / "in.npy")})["sums"])
"""


class SingleLayerModel(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, values):
        return {"sums": self.layer(values)}


@pytest.mark.parametrize(
    ("layer", "shape"),
    [(nn.Linear(512, 256), (9, 512)), (nn.Conv2d(32, 16, 3), (32, 8, 8))],
    ids=["matrix", "convolution"],
)
def test_int8_weights_do_not_overflow_without_vnni(layer, shape, run_python, tmp_path):
    torch.manual_seed(0)
    nn.init.uniform_(layer.weight, -0.3, 1)
    model, rng = SingleLayerModel(layer).eval(), np.random.default_rng(0)
    examples = [{"values": rng.random((batch_size, *shape), np.float32)} for batch_size in (2, 3)]
    graph = to_onnx(model, examples)
    ranges = measure_ranges(graph, examples, max_noise_ratio=1)
    assert ranges
    (tmp_path / "layer.onnx").write_bytes(to_int8(graph, ranges).SerializeToString())
    np.save(tmp_path / "in.npy", examples[0]["values"])
    run_python("-c", INFERENCE_SCRIPT, tmp_path, ONEDNN_MAX_CPU_ISA="AVX2")
    expected = run_model(model, examples[0])["sums"]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=0.015)
