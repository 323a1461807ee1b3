import hashlib
import json
import math

import numpy as np
import onnxruntime
import pytest

from funnyscenes_edge.core.errors import DeviceError, PackError
from funnyscenes_edge.inference import engines
from funnyscenes_edge.inference.devices import Device, choose_device
from funnyscenes_edge.inference.pack import Pack
from funnyscenes_edge.inference.reference import Reference


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def loaded_graphs(monkeypatch):
    """The device and name of each graph that is loaded."""
    loaded, load = [], Device.load

    def record_and_load(device, graph):
        loaded.append((device.name, device.engine, graph.name))
        return load(device, graph)

    monkeypatch.setattr(Device, "load", record_and_load)
    return loaded


@pytest.fixture
def faulty_openvino(monkeypatch):
    """Finite but wrong outputs, as from OpenVINO's int8 kernels on Apple silicon."""
    run = engines.OpenVinoSession.run

    def run_and_halve(session, inputs):
        return {name: values / 2 for name, values in run(session, inputs).items()}

    monkeypatch.setattr(engines.OpenVinoSession, "run", run_and_halve)


@pytest.fixture
def cuda_pack(small_pack, monkeypatch):
    """A pack with graphs for CUDA, and an ONNX Runtime that lists the provider."""
    if engines.CUDA_PROVIDER in engines.list_onnxruntime_providers():
        pytest.skip("CUDA may start")
    monkeypatch.setattr(engines, "list_onnxruntime_providers", lambda: [engines.CUDA_PROVIDER])
    engines._preload_cuda_libraries.cache_clear()

    def add_fp16_entries(graphs, _):
        for entry in graphs.values():
            entry["files"]["fp16"] = entry["files"]["int8"]

    return small_pack(add_fp16_entries)


def test_each_graph_is_verified_once_for_each_machine(small_pack, loaded_graphs, monkeypatch):
    pack = Pack.open(small_pack())
    assert choose_device(pack) == choose_device(pack)
    assert [name for *_, name in loaded_graphs] == list(pack.graphs)
    monkeypatch.setattr("platform.node", lambda: "another-host")
    choose_device(pack)
    assert len(loaded_graphs) == 2 * len(pack.graphs)


@pytest.mark.usefixtures("faulty_openvino")
def test_wrong_outputs_fall_back_to_other_engine(small_pack, cli, sample, loaded_graphs):
    directory = small_pack()
    for _ in range(2):
        result = cli("shots", sample, "--json", "--models", directory)
        assert len(json.loads(result.stdout)["shots"]) > 5
        assert "the shots model differs from its reference outputs by 0.50" in result.stderr
        assert "falling back to cpu (onnxruntime, int8)" in result.stderr
    assert loaded_graphs.count(("cpu", "openvino", "shots")) == 1
    named = cli("shots", sample, "--models", directory, "--engine", "openvino")
    assert (named.exit_code, named.stdout) == (2, "")
    assert "cpu (openvino, int8) failed verification" in named.stderr


def test_changed_graph_is_verified_again(small_pack):
    pack = Pack.open(directory := small_pack())
    choose_device(pack)
    file = pack.graphs["sound_head"].files["int8"]
    data = bytearray(pack.read(file))
    data[1_000_000:3_000_000] = data[1_000_000:3_000_000].replace(b"\xbc", b"\x3e")
    (directory / file.name).write_bytes(data)
    manifest = (directory / "manifest.json").read_text()
    (directory / "manifest.json").write_text(
        manifest.replace(file.sha256, hashlib.sha256(data).hexdigest())
    )
    with pytest.raises(DeviceError, match=r"openvino.*sound_head model.*onnxruntime.*sound_head"):
        choose_device(Pack.open(directory))


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_loader_message_is_reported_and_not_in_json(cuda_pack, cli, sample, monkeypatch):
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcublas"))
    result = cli("shots", sample, "--json", "--models", cuda_pack)
    assert json.loads(result.stdout)["shots"]
    assert "CUDA did not start: Failed to load libcublas; falling back to cpu" in result.stderr
    with pytest.raises(DeviceError, match="device cuda is not available"):
        choose_device(Pack.open(cuda_pack), "cuda")


def test_cuda_is_dropped_when_convolutions_stop_working(cuda_pack, monkeypatch, capsys):
    """Without cuDNN a session starts, and fails at its first convolution."""
    has_cudnn = True

    class FakeCudaSession(engines.OnnxRuntimeSession):
        def __init__(self, graph, cuda, threads):
            super().__init__(graph, False, threads)
            self.needs_cudnn = cuda and b"\x22\x04Conv" in graph

        def run(self, inputs):
            if self.needs_cudnn and not has_cudnn:
                raise RuntimeError("cuDNN is unavailable")
            return super().run(inputs)

    monkeypatch.setattr(engines, "OnnxRuntimeSession", FakeCudaSession)
    pack, chosen = Pack.open(cuda_pack), []
    for has_cudnn in (True, False, True):  # noqa: B007
        chosen.append(choose_device(pack).name)
    assert chosen == ["cuda", "cpu", "cuda"]
    assert "the shots model failed: cuDNN is unavailable; falling back" in capsys.readouterr().err


def test_pack_without_references_is_refused(small_pack):
    directory = small_pack(lambda graphs, _: graphs["shots"]["files"].pop("reference"))
    with pytest.raises(PackError, match="no reference outputs for shots: rebuild"):
        choose_device(Pack.open(directory))


def test_one_nan_fails_although_outputs_are_subsampled():
    values = np.random.default_rng(0).standard_normal(100_000)
    reference = Reference.from_bytes(Reference.create({}, {"states": values}).to_bytes())
    assert reference.measure_error({"states": 1.25 * values}) == pytest.approx(0.25)
    values[1] = np.nan
    assert reference.measure_error({"states": values}) == math.inf


def test_doctor_verifies_devices_despite_cached_results(small_pack, cli, request):
    healthy = cli("doctor", "--models", directory := small_pack())
    assert healthy.exit_code == 0
    assert healthy.stdout.count("  ok\n") == len(Pack.open(directory).graphs)
    assert healthy.stdout.count("matches the reference outputs") >= 2
    assert "h264" in healthy.stdout
    request.getfixturevalue("faulty_openvino")
    faulty = cli("doctor", "--models", directory)
    assert faulty.exit_code == 1
    assert "FAILED: device cpu (openvino, int8) failed verification" in faulty.stdout
    assert "chosen: cpu (onnxruntime, int8)" in faulty.stdout


def test_corrupt_graph_is_reported_as_pack_error(small_pack, cli, sample):
    with next((directory := small_pack()).glob("shots.int8.*")).open("r+b") as graph:
        graph.seek(100_000)
        graph.write(b"flipped")
    doctor = cli("doctor", "--models", directory)
    assert doctor.exit_code == 1
    assert "SHA-256 mismatch" in doctor.stdout
    assert "SHA-256 mismatch" in cli("shots", sample, "--models", directory).stderr
