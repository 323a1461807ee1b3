"""Exports each model, and compares PyTorch with ONNX Runtime and with OpenVINO."""

from dataclasses import replace

import numpy as np
import onnx
import paper_checkpoints
import pytest
import torch
from media_files import panning, samples_of, write_media

from funnyscenes_edge.inference.models import Graph, Models
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_edge.pipeline.stages import audio, video
from funnyscenes_export import pack
from funnyscenes_export.convert import to_onnx
from funnyscenes_export.errors import ParityError
from funnyscenes_export.parity import check_parity
from funnyscenes_export.spec import ExportSpec, run_model
from funnyscenes_export.specs import fill_slots

SLOT_BY_MODEL = {
    "transnetv2": "shots",
    "xclip_dino": "shot_picture",
    "blip2_text": "shot_text",
    "boundary_mlp": "boundary",
    "resnet18_laughter": "laughter",
    "colbert": "humor",
    "panns": "second_distress",
    "whisper": "speech",
}


@pytest.fixture(scope="module")
def paper_slots(tmp_path_factory):
    return fill_slots(paper_checkpoints.write_all(tmp_path_factory.mktemp("paper")))


@pytest.fixture(scope="module")
def cache_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs")


def assert_parity(spec, cache_directory):
    batch_sizes = {len(next(iter(inputs.values()))) for inputs in spec.example_inputs()}
    assert len(batch_sizes) > 1
    files = pack.build_graph(spec, cache_directory, ["fp32", "int8"]).files
    assert files["int8"].precision == "int8"
    for engine in ("onnxruntime", "openvino"):
        assert files["fp32"].parity[engine]["largest_error"] <= 1e-3
        int8_metrics = files["int8"].parity[engine]
        assert int8_metrics["largest_error"] > 0
        if spec.thresholds:
            assert int8_metrics["agreement_but_for_toss_ups"] >= 0.99
        else:
            assert int8_metrics["lowest_cosine"] >= 0.99


@pytest.mark.parametrize("model", SLOT_BY_MODEL)
def test_parity(model, paper_slots, cache_directory):
    for spec in paper_slots[SLOT_BY_MODEL[model]]:
        assert_parity(spec, cache_directory)


@pytest.mark.full_size
@pytest.mark.parametrize("model", ["blip2_text", "boundary_mlp"])
def test_parity_at_full_size(model, tmp_path, cache_directory):
    (spec,) = fill_slots(paper_checkpoints.write_all(tmp_path, True))[SLOT_BY_MODEL[model]]
    assert_parity(spec, cache_directory)


@pytest.mark.parametrize("slot", ["shots", "voice"])
def test_parity_in_half_precision(slot, cache_directory):
    fp16_file = pack.build_graph(fill_slots()[slot][0], cache_directory, ["fp16"]).files["fp16"]
    assert fp16_file.precision == "fp16"
    assert 0 < fp16_file.parity["onnxruntime"]["largest_error"] < 0.05
    # Unlike the CPU engine, this rounds every intermediate value.
    assert 0 < fp16_file.parity["pytorch"]["largest_error"] < 0.1
    assert 1 < fp16_file.parity["pytorch"]["largest_value"] < 65_504


def test_float16_overflow_stops_export(tmp_path):
    class Normalize(torch.nn.Module):
        def forward(self, values):
            return {"embedding": values / (values * values).sum(dim=1, keepdim=True).sqrt()}

    examples = [{"values": np.full((row_count, 64), 40, np.float32)} for row_count in (2, 1)]
    spec = ExportSpec("normalize", "test", "none", Normalize, lambda: examples)
    with pytest.raises(ParityError, match=r"normalize .* overflows: sum returns inf"):
        pack.build_graph(spec, tmp_path, ["fp16"])


def test_scan_runs_every_paper_model(paper_slots, cache_directory, sample, tmp_path, monkeypatch):
    scan_slots = {slot: specs for slot, specs in paper_slots.items() if slot != "subjects"}
    pack.build_pack(scan_slots, tmp_path / "pack", cache_directory, ["int8"])
    models, ran, run = Models.open(tmp_path / "pack"), set(), Graph.__call__
    monkeypatch.setattr(
        Graph, "__call__", lambda graph, **inputs: ran.add(graph.name) or run(graph, **inputs)
    )
    path = write_media(
        tmp_path / "a.mp4", panning(300, [100, 200]), samples_of(sample)[: 12 * 16_000]
    )
    path.with_suffix(".srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nIs this seat taken?\n")
    runner = StageRunner(path, models)
    assert scan_title(runner)[0].duration == pytest.approx(12)
    analysis, events = runner.run(video.shot_features, None), runner.run(audio.audio_events, None)
    assert [shot.first_frame for shot in analysis.shots] == [0, 100, 200]
    assert analysis.features[0].embedding.shape == (4096,)
    assert len(events.laughter) == len(events.distress) == len(events.speech)
    # The title has English subtitles, so it is neither transcribed nor scored as another language.
    # Search embeddings are computed after ranking.
    unused = {"speech_decoder", "speech_cache", "multilingual_humor", "sentence"}
    assert ran >= set(models.pack.graphs) - unused


def corrupt_graph(graph):
    copy = onnx.ModelProto.FromString(graph.SerializeToString())
    largest = max(copy.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    values = np.random.default_rng(0).permutation(onnx.numpy_helper.to_array(largest).ravel())
    largest.raw_data = values.tobytes()
    return copy


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_corrupted_graph_fails_parity(precision):
    spec = fill_slots()["voice"][-1]
    model, examples = spec.model(), spec.example_inputs()
    graph, expected = to_onnx(model, examples), [run_model(model, inputs) for inputs in examples]
    check_parity(spec, graph.SerializeToString(), precision, examples, expected)
    with pytest.raises(ParityError, match="differs from its PyTorch model"):
        check_parity(spec, corrupt_graph(graph).SerializeToString(), precision, examples, expected)


def test_pack_is_not_written_on_parity_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(pack, "to_onnx", lambda *arguments: corrupt_graph(to_onnx(*arguments)))
    with pytest.raises(ParityError):
        pack.build_pack(fill_slots(), tmp_path / "pack", tmp_path / "work", ["int8"])
    assert not (tmp_path / "pack").exists()


def test_cached_graph_is_not_exported_again(tmp_path):
    spec = fill_slots()["boundary"][0]
    built = pack.build_graph(spec, tmp_path, ["int8"])
    cached = pack.build_graph(replace(spec, model=pytest.fail), tmp_path, ["int8"])
    assert cached.files == built.files
