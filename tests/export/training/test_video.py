import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from transformers import VideoMAEConfig, VideoMAEModel

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.source import probe_media
from funnyscenes_export import pack
from funnyscenes_export.cli import main
from funnyscenes_export.sample import SKETCHES, iter_sample_shots
from funnyscenes_export.specs import fill_slots
from funnyscenes_export.training.dino import (
    apply_saved_head,
    compute_scene_nmi,
    compute_triplet_masks,
)
from funnyscenes_export.training.films import Film, load_films
from funnyscenes_export.training.footage import load_footage
from funnyscenes_export.training.similarity_mlp import compute_average_precision
from funnyscenes_export.training.splices import plan_edits, render
from funnyscenes_export.training.videomae import VideoMae


def run_toolchain(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_cut_labels_match_frame_differences():
    rng = np.random.default_rng(0)
    footage = load_footage([], 30, rng)
    plan = {key: torch.from_numpy(array) for key, array in plan_edits(footage, 8, rng).items()}
    frame_differences = (
        render(torch.from_numpy(footage.frames), plan).float().diff(dim=1).abs().mean((2, 3, 4))
    )
    is_hard_cut = plan["mix"].diff(dim=1).abs() == 1
    assert (plan["cut"][:, :-1][is_hard_cut] == 1).all()
    assert (
        frame_differences[is_hard_cut].median()
        > 5 * frame_differences[plan["transition"][:, :-1] == 0].median()
    )


def test_retrained_shot_model_calibrates_and_exports(sample, tmp_path):
    run_toolchain("train", "shots", sample, "--out", tmp_path, "--steps", 2)
    assert fill_slots(tmp_path)["shots"][0].ranges is None
    run_toolchain("calibrate", "shots", sample, "--out", tmp_path)
    spec = fill_slots(tmp_path)["shots"][0]
    assert spec.ranges == tmp_path / "shots.ranges.safetensors"
    assert (
        pack.build_graph(spec, tmp_path / "work", ["int8"]).source
        != fill_slots()["shots"][0].source
    )


def test_boundary_head_trains_from_labelled_features(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("seen", "unseen"):
        scene = np.sort(rng.integers(30, size=300))
        np.savez(
            tmp_path / f"{name}.npz",
            shots=50 * np.arange(300)[:, None] + [0, 49],
            opens_scene=np.diff(scene, prepend=-1) > 0,
            embedding=rng.normal(size=(30, 64))[scene] + rng.normal(0, 0.7, (300, 64)),
            hue=rng.random((300, 180)),
        )
    run_toolchain(
        "train", "boundary", tmp_path, "--out", tmp_path, "--steps", 100, "--hold-out", "unseen"
    )
    (unseen,) = load_films(tmp_path, ["unseen"])[1]
    assert compute_average_precision(fill_slots(tmp_path)["boundary"][0].model(), unseen) > 0.9


@pytest.mark.parametrize(
    ("mining", "positives", "negatives"),
    [
        ("guided", [21, 22, 23], [*range(8, 20), *range(24, 36)]),
        ("near-3", [17, 18, 19, 21, 22, 23], [*range(11), *range(30, 52)]),
        ("near-2", [18, 19, 21, 22], [*range(6), *range(35, 52)]),
        ("near-1", [19, 21], [50, 51]),
    ],
)
def test_triplet_mining_matches_paper_a(mining, positives, negatives):
    film = Film("a", {}, np.arange(52) % 4 == 0, np.zeros(0), {})
    assert [
        np.flatnonzero(array[20]).tolist() for array in compute_triplet_masks(film, mining)
    ] == [
        positives,
        negatives,
    ]


def test_paper_a_models_train_from_labelled_title(sample, pack_directory, tmp_path):
    title, boundary_index = shutil.copy(sample, tmp_path), len(SKETCHES[0].lines)
    frame = list(iter_sample_shots())[boundary_index].first_frame
    (tmp_path / "scenes.csv").write_text(f"first_frame,last_frame\n0,{frame - 1}\n{frame},9000\n")
    shutil.copy(sample.with_suffix(".en.srt"), tmp_path / "sample.captions.srt")
    features, output_directory = tmp_path / "features", tmp_path / "checkpoints"
    run_toolchain("features", title, "--out", features, "--views", 1, "--models", pack_directory)
    run_toolchain("train", "dino", features, "--out", output_directory, "--steps", 20)
    run_toolchain(
        "train",
        "boundary",
        features,
        "--out",
        output_directory,
        "--paper",
        "--text",
        "--hidden",
        32,
        32,
        32,
        "--steps",
        200,
    )
    slots = fill_slots(output_directory)
    (boundary,) = slots["boundary"]
    assert boundary.trained_on == {
        slots[slot][0].name: slots[slot][0].source for slot in ("shot_picture", "shot_text")
    }
    (film,) = apply_saved_head(load_films(features)[0], output_directory)
    assert film.features["text"].std(axis=0).mean() > 0.01
    assert not np.allclose(film.views[:, 0], film.views[:, 1], atol=0.01)
    assert compute_scene_nmi([film]) == compute_average_precision(boundary.model(), film) == 1


def test_videomae_embedding_depends_on_span(sample, tmp_path):
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 16,
    }
    VideoMAEModel(VideoMAEConfig(patch_size=56, **sizes)).save_pretrained(tmp_path)
    first, repeated, other = VideoMae(str(tmp_path)).embed(
        probe_media(sample), [Span(0, 9), Span(0, 9), Span(30, 39)]
    )
    assert np.array_equal(first, repeated)
    assert not np.allclose(first, other, atol=0.01)
