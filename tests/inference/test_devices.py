import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from scenarios import ranking

from funnyscenes_edge import Scanner
from funnyscenes_edge.core.errors import PackError
from funnyscenes_edge.core.resources import plan_resources
from funnyscenes_edge.inference import engines
from funnyscenes_edge.inference.pack import Pack


def test_engines_produce_same_ranking(pack_directory, sample):
    openvino, onnxruntime = (
        Scanner(models=pack_directory, device="cpu", engine=engine).rank(sample)
        for engine in ("openvino", "onnxruntime")
    )
    assert openvino.scenes
    assert ranking(openvino.scenes, 0.02) == [
        (scene.first_frame, scene.last_frame, scene.score) for scene in onnxruntime.scenes
    ]


def test_avx2_results_match_native(run_python, cli, sample, tmp_path):
    run_python(
        "-m",
        "funnyscenes_edge",
        "scan",
        sample,
        "--out",
        tmp_path / "capped",
        ONEDNN_MAX_CPU_ISA="AVX2",
    )
    cli("scan", sample, "--out", tmp_path / "native")
    capped, native = (
        json.loads((tmp_path / name / "sample.mp4/scenes.json").read_bytes())["scenes"]
        for name in ("capped", "native")
    )
    assert [scene["id"] for scene in capped] == [scene["id"] for scene in native] != []
    assert capped[0]["signals"] == pytest.approx(native[0]["signals"], abs=0.03)


def test_compiled_graph_is_cached_and_replaced_if_corrupt(run_python, small_pack, sample, tmp_path):
    directory = small_pack()

    def run_shots():
        command = "-m", "funnyscenes_edge", "shots", sample, "--json", "--models", directory
        return run_python(*command, XDG_CACHE_HOME=str(tmp_path))

    expected = run_shots()
    (cached_path,) = tmp_path.glob("*/compiled/shots/*")
    mtime, size = cached_path.stat().st_mtime_ns, cached_path.stat().st_size
    assert (run_shots(), cached_path.stat().st_mtime_ns) == (expected, mtime)
    cached_path.write_bytes(cached_path.read_bytes()[: size // 2])
    assert run_shots() == expected
    assert max(path.stat().st_size for path in cached_path.parent.iterdir()) == size


def test_unwritable_cache_is_ignored(run_python, small_pack, sample):
    command = "-m", "funnyscenes_edge", "shots", sample, "--models", small_pack()
    stdout = run_python(*command, XDG_CACHE_HOME=str(sample))
    assert len(stdout.splitlines()) > 5


def test_weights_dequantized_on_load_are_correct_with_multiple_streams():
    graph = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        pointwise (float[N, 64, 8, 8] image) => (float[N, 128, 8, 8] mixed) {
            kernel = DequantizeLinear <axis = 0> (levels, steps)
            mixed = Conv (image, kernel)
        }""")
    rng = np.random.default_rng(0)
    quantized = rng.integers(-127, 127, (128, 64, 1, 1), np.int8)
    scales, image = rng.random(128, np.float32) / 100, rng.random((2, 64, 8, 8), np.float32)
    graph.graph.initializer.extend(
        map(onnx.numpy_helper.from_array, (quantized, scales), ("levels", "steps"), strict=True)
    )
    expected = np.einsum("nchw,oc,o->nohw", image, quantized[..., 0, 0], scales)
    for _ in range(40):  # repeat to trigger the data race
        file = engines.GraphFile("pointwise", graph.SerializeToString)
        session = engines.OpenVinoSession(file, "CPU", threads=2, stream_count=2)
        np.testing.assert_allclose(session.run({"image": image})["mixed"], expected, atol=1e-3)


def test_accelerator_reuses_compiled_graph_and_evicts_old_versions(models, tmp_path, monkeypatch):
    """HETERO is a real OpenVINO device that takes the same code path as a GPU."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    graph = models.pack.get_graph_file("boundary", "int8")

    def load_and_list_blobs(sha256):
        engines.OpenVinoSession(replace(graph, sha256=sha256), "HETERO:CPU")
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.blob")}

    blobs = load_and_list_blobs("a")
    assert load_and_list_blobs("a") == blobs != {}
    *_, blobs = map(load_and_list_blobs, "bcd")
    assert {path.parent.name for path in blobs} == set("bcd")


@pytest.mark.parametrize("device", ["cuda", "gpu"])
def test_gpu_plan_does_not_grow_with_core_count(device, monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    plan = plan_resources(device)
    assert (plan.worker_count, plan.stream_count, plan.core_count) == (1, 2, 64)


def test_auto_device_reports_selection(cli, sample):
    assert "cpu (openvino, int8)" in cli("shots", sample).stderr


@pytest.mark.parametrize("device", ["cuda", "gpu", "npu"])
def test_unavailable_device_is_an_error(cli, sample, device):
    if any(name.startswith(device.upper()) for name in engines.list_openvino_devices()):
        pytest.skip(f"this machine has a {device}")
    result = cli("shots", sample, "--device", device)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"device {device} is not available" in result.stderr


def test_incompatible_engine_is_an_error(cli, sample):
    result = cli("shots", sample, "--device", "cuda", "--engine", "openvino")
    assert "cannot be used with engine openvino" in result.stderr


def test_encoder_source_mismatch_raises(small_pack):
    directory = small_pack(lambda graphs, _: graphs["sound_encoder"].update(source="other"))
    with pytest.raises(PackError, match="sound_head was trained on openai/whisper-base"):
        Pack.open(directory)
