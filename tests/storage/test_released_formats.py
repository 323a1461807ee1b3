"""Results, decisions and a profile that release 0.1.0 wrote for the generated sample."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from funnyscenes_edge.core.serialization import to_builtins
from funnyscenes_edge.core.settings import Delivery, Weights
from funnyscenes_edge.execution.library_export import LazyModels
from funnyscenes_edge.formats.preferences import read_profile
from funnyscenes_edge.review.service import ReviewService
from funnyscenes_edge.storage.decisions import load_reviewed_scenes
from funnyscenes_edge.storage.results import RESULT_NAME, StoredResult, read_result, write_result
from funnyscenes_edge.storage.stage_cache import hash_content

FIXTURES = Path(__file__).with_name("fixtures") / "0.1.0"
RESULT_DIRECTORY = FIXTURES / "results/library/sample.mp4"


def restrict_to_keys(actual, expected):
    """Remove from `actual` the keys that `expected` lacks, at any depth."""
    if isinstance(expected, dict):
        return {key: restrict_to_keys(actual[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [restrict_to_keys(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def test_every_field_of_a_released_result_is_read():
    expected = json.loads((RESULT_DIRECTORY / RESULT_NAME).read_bytes())
    assert restrict_to_keys(to_builtins(read_result(RESULT_DIRECTORY)), expected) == expected


def test_every_kind_of_released_decision_is_applied():
    scenes = load_reviewed_scenes(StoredResult(RESULT_DIRECTORY, read_result(RESULT_DIRECTORY)))
    assert [
        (
            scene.cut.first_frame,
            scene.cut.last_frame,
            scene.verdict,
            scene.rating,
            scene.is_rejected,
        )
        for scene in scenes
    ] == [
        (539, 650, "keep", 5, False),
        (844, 1003, "drop", 0, False),
        (721, 843, "keep", 0, False),
        (1004, 1169, "open", 0, True),
    ]
    assert scenes[2].restored_by == "curator, 2027-01-07T11:27:23+00:00"


def test_a_released_profile_is_read():
    assert read_profile(FIXTURES / "profile.json") == Weights(0, 0, 0.5, 0.5, 30)


@pytest.fixture
def released_results(sample, tmp_path):
    """The fixture, pointed at the sample as this machine's encoder writes it."""
    directory = shutil.copytree(RESULT_DIRECTORY, tmp_path / "results/library/sample.mp4")
    result, content = read_result(directory), hash_content(sample, lambda _: None)
    for path in directory.glob("decisions/*.json"):
        path.write_bytes(
            path.read_bytes().replace(result.source.content.encode(), content.encode())
        )
    source = replace(result.source, path=sample, size=sample.stat().st_size, content=content)
    write_result(directory, replace(result, source=source))
    return tmp_path / "results"


def export_kept_frames(cli, output_directory, *options):
    completed = cli("export", output_directory, "--kept", "--timeline", "csv", *options)
    rows = csv.DictReader(
        (output_directory / "exports/selects.csv").read_text("utf-8").splitlines()
    )
    return completed.exit_code, [(int(row["first_frame"]), int(row["last_frame"])) for row in rows]


def test_released_results_are_trimmed_and_exported_without_models(cli, released_results, tmp_path):
    service = ReviewService(released_results, Delivery(), LazyModels())
    service.move_edge("9ef00a7795-538-650", "out", "frame", later=False)
    exported = export_kept_frames(cli, released_results, "--clips", "--models", tmp_path / "absent")
    assert exported == (0, [(539, 649), (721, 843)])


def test_a_released_scene_that_is_extended_is_analyzed_first(cli, released_results, tmp_path):
    service = ReviewService(released_results, Delivery(), LazyModels())
    assert service.move_edge("9ef00a7795-538-650", "out", "frame", later=True).unanalyzed
    exported = export_kept_frames(cli, released_results, "--models", tmp_path / "absent")
    assert exported == (1, [(721, 843)])
    assert export_kept_frames(cli, released_results) == (0, [(539, 651), (721, 843)])
