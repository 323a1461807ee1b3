"""Decisions belong to a file's content and to a range of frames, whatever happens to either."""

import os
import shutil

import pytest
from media_files import results_in
from scripted_library import load_all_scenes

from funnyscenes_edge import Delivery
from funnyscenes_edge.storage.database import Database
from funnyscenes_edge.storage.decisions import Change, record_decision


@pytest.fixture
def decided(library):
    """Title 0 has a kept scene at 8 s, where title 1 has a dropped one."""
    for number, name in enumerate(["s1/a.mp4", "s1/b.mp4"]):
        library.write_title(name, number)
    library.scan()
    record_decision(library.find_scene("a.mp4", 8), Change("keep", rating=4))
    record_decision(library.find_scene("b.mp4", 8), Change("drop"))
    return library


def test_decisions_follow_the_content_when_names_are_swapped(decided):
    decided.swap_files("s1/a.mp4", "s1/b.mp4")
    completed, exported = decided.export("--kept")
    assert (completed.exit_code, exported) == (1, [])
    decided.scan(delivery=Delivery(timelines=("csv",)))
    assert decided.export("--kept")[1] == [("s1/b.mp4", 8, 20)]
    timeline = (decided.output_directory / "library/s1/a.mp4/timeline.csv").read_text("utf-8")
    assert "-120-179," in timeline
    assert "-40-99," not in timeline


def test_decisions_pass_to_a_copy_when_the_original_is_deleted(decided):
    shutil.copytree(decided.media / "s1", decided.media / "copy")
    decided.scan("copy")
    assert len(decided.export("--kept")[1]) == 1
    shutil.rmtree(decided.media / "s1")
    assert decided.export("--kept")[1] == [("copy/a.mp4", 8, 20)]
    assert decided.export("--clips")[0].exit_code == 0


def test_the_latest_scan_of_any_copy_sets_the_guardrail(decided):
    decided.scan("s1", reject_words=("w0x8",))
    shutil.copytree(decided.media / "s1", decided.media / "copy")
    decided.scan("copy")
    assert len(decided.export("--kept")[1]) == 1
    assert all(outcome.unchanged for outcome in decided.scan("s1", reject_words=("w0x8",)))
    shutil.rmtree(decided.media / "s1")
    assert decided.export("--kept")[1] == []


def test_a_file_has_one_result_whichever_root_is_scanned(decided):
    assert all(outcome.unchanged for outcome in decided.scan("s1"))
    decided.scan("s1", top=3)
    assert sorted(results_in(decided.output_directory)) == ["library/s1/a.mp4", "library/s1/b.mp4"]


@pytest.mark.parametrize("option", ["--clips", "--reel=1", "--timeline=edl"])
def test_a_file_replaced_by_one_of_equal_size_and_mtime_is_refused(decided, option):
    stat = (decided.media / "s1/a.mp4").stat()
    os.utime(decided.write_title("s1/a.mp4", 2), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    completed = decided.cli("export", decided.output_directory, "--kept", option)
    assert (completed.exit_code, completed.stdout) == (1, "")
    assert "a.mp4: the file has changed since it was scanned" in completed.stderr
    decided.scan()
    assert "has decisions on a file that has been replaced" in decided.export("--kept")[0].stderr


def test_a_file_that_was_only_touched_is_exported(decided):
    os.utime(decided.media / "s1/a.mp4")
    assert decided.export("--kept")[1] == [("s1/a.mp4", 8, 20)]


def test_trims_and_renames_work_without_any_cache(decided):
    for name in (".analyses", ".titles"):
        shutil.rmtree(decided.output_directory / name, ignore_errors=True)
    Database(decided.output_directory).path.write_bytes(b"not a database" * 100)
    decided.open_service().move_edge(decided.find_scene("a.mp4", 8).scene.id, "in", "shot", True)
    (decided.media / "s1/a.mp4").rename(decided.media / "c.mp4")
    decided.scan()
    assert decided.export("--kept")[1] == [("c.mp4", 12, 20)]
    assert sorted(results_in(decided.output_directory)) == ["library/c.mp4", "library/s1/b.mp4"]


def test_a_result_without_its_evidence_is_scanned_again(decided):
    (decided.output_directory / "library/s1/a.mp4/evidence.bin").unlink()
    assert [outcome.unchanged for outcome in decided.scan()] == [False, True]


@pytest.mark.parametrize("layout", [((8, 44),), ((22, 40), (2, 18)), ((80, 90),)])
def test_a_kept_range_survives_any_new_scene_boundaries(decided, layout):
    record_decision(decided.find_scene("a.mp4", 24), Change("drop"))
    decided.layout = layout
    decided.scan()
    assert decided.export("--kept")[1] == [("s1/a.mp4", 8, 20)]
    assert decided.find_scene("a.mp4", 8).rating == 4


def test_both_halves_of_a_dropped_scene_stay_dropped(decided):
    decided.layout = (8, 14), (14, 20)
    decided.scan()
    for start in (8, 14):
        record_decision(decided.find_scene("b.mp4", start), Change(rating=2))
        assert decided.find_scene("b.mp4", start).verdict == "drop"


def test_an_unreadable_decision_is_reported_and_the_others_apply(decided):
    record_decision(decided.find_scene("a.mp4", 24), Change("keep"))
    damaged = max((decided.output_directory / "library/s1/a.mp4/decisions").iterdir())
    original = damaged.read_bytes()
    damaged.write_bytes(original[:50])
    Database(decided.output_directory).path.unlink()
    completed, exported = decided.export("--kept")
    assert (completed.exit_code, exported) == (1, [("s1/a.mp4", 8, 20)])
    assert damaged.name in completed.stderr
    assert len(load_all_scenes(decided.output_directory)) == 6
    damaged.write_bytes(original)
    assert len(decided.export("--kept")[1]) == 2
