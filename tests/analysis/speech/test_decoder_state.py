import numpy as np
import pytest
from media_files import samples_of

from funnyscenes_edge.analysis.speech import decoder_state, whisper
from funnyscenes_edge.inference.engines import OnnxRuntimeSession
from funnyscenes_edge.inference.models import Models


@pytest.fixture(scope="module")
def onnxruntime_models(pack_directory):
    return Models.open(pack_directory, "cpu", "onnxruntime")


@pytest.fixture(scope="module")
def encoded(onnxruntime_models, sample):
    windows = samples_of(sample)[: 3 * 48_000].reshape(3, -1)
    return whisper.Whisper(onnxruntime_models).encode(list(windows))


def test_device_cache_matches_host_cache_without_uploads(onnxruntime_models, encoded, monkeypatch):
    tensors, uploaded_bytes = (encoded.cache, encoded.states), []
    device = decoder_state.create_decoder_state(onnxruntime_models, *tensors)
    host = decoder_state._HostState(onnxruntime_models.get_chain("speech")[-1], *tensors)
    run = OnnxRuntimeSession.run_on_device

    def record_and_run(session, inputs, host_outputs):
        arrays = [value for value in inputs.values() if isinstance(value, np.ndarray)]
        uploaded_bytes.append(sum(array.nbytes for array in arrays))
        return run(session, inputs, host_outputs)

    monkeypatch.setattr(OnnxRuntimeSession, "run_on_device", record_and_run)
    tokens = np.array([[400, 500], [600, 700], [800, 900]])
    for rows in map(np.array, ([0, 1, 2], [0, 2], [0, 1], [1], [0])):
        for actual, expected in zip(device.run_step(tokens), host.run_step(tokens), strict=True):
            np.testing.assert_allclose(actual, expected, atol=0.02)
        device.advance(rows)
        host.advance(rows)
        tokens = tokens[rows, -1:] + 1
    assert max(uploaded_bytes[2:]) < 100


def test_decoding_restarts_with_smaller_batch_when_out_of_memory(
    onnxruntime_models, encoded, monkeypatch
):
    monkeypatch.setattr(whisper, "MAX_TOKENS", 6)
    monkeypatch.setattr(whisper, "LOG_PROBABILITY_THRESHOLD", -np.inf)
    expected = whisper.Whisper(onnxruntime_models).decode(encoded, "en")
    run, failures = OnnxRuntimeSession.run_on_device, []

    def run_with_small_memory(session, inputs, host_outputs):
        if "tokens" in inputs and len(inputs["tokens"]) > 1 and inputs["cached"] > 1:
            failures.append(len(inputs["tokens"]))
            raise RuntimeError("CUDA failure 2: out of memory")
        return run(session, inputs, host_outputs)

    monkeypatch.setattr(OnnxRuntimeSession, "run_on_device", run_with_small_memory)
    model = whisper.Whisper(Models(onnxruntime_models.pack, onnxruntime_models.device))
    assert [row.tokens for row in model.decode(encoded, "en")] == [row.tokens for row in expected]
    assert all(row.tokens for row in expected)
    assert failures == [3]
