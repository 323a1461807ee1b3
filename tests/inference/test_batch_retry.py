"""Out-of-memory errors here are real: they come from an ONNX Runtime arena with a size limit."""

import numpy as np
import onnxruntime
import pytest

from funnyscenes_edge.core.errors import DeviceMemoryError, InferenceError
from funnyscenes_edge.inference.devices import find_device
from funnyscenes_edge.inference.models import Models


@pytest.fixture
def open_with_memory_limit(models, monkeypatch):
    create_options = onnxruntime.SessionOptions

    def create_limited_options():
        options = create_options()
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        return options

    def open_models(megabytes):
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo(
                "Cpu",
                onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR,
                0,
                onnxruntime.OrtMemType.DEFAULT,
            ),
            onnxruntime.OrtArenaCfg({"max_mem": megabytes << 20}),
        )
        monkeypatch.setattr(onnxruntime, "SessionOptions", create_limited_options)
        return Models(models.pack, find_device(models.pack, "cpu", "onnxruntime"))

    return open_models


def test_batch_is_split_until_it_fits(models, open_with_memory_limit):
    taps = np.random.default_rng(0).standard_normal((25, 2560, 100), np.float32)
    expected = models.get_graph_by_name("sound_head")(taps=taps)
    head = open_with_memory_limit(24).get_graph_by_name("sound_head")
    actual = head(taps=taps)
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, atol=1e-4)
    assert len(head.map_batches(lambda rows: rows, 25)) > 1
    with pytest.raises(DeviceMemoryError, match="the sound_head model ran out of memory"):
        head(taps=np.zeros((2, 2560, 10_000), np.float32))
    with pytest.raises(InferenceError, match="the sound_head model failed"):
        head(taps=taps[:, :7])
