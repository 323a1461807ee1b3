"""Nothing is exported unless it passes the guardrail, or a curator has overruled the objection."""

import shutil

import pytest
from media_files import frame_numbers
from scripted_library import FRAME_RATE

from funnyscenes_edge import Delivery
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.storage.decisions import Change, record_decision


@pytest.fixture
def kept(library):
    """One title, with the scene from 24 to 36 s kept."""
    library.write_title("a.mp4", 0)
    library.scan()
    record_decision(library.find_scene("a.mp4", 24), Change("keep"))
    return library


def move_out_point(library, later=True):
    scene_id = library.find_scene("a.mp4", 24).scene.id
    return library.open_service().move_edge(scene_id, "out", "shot", later)


def read_clip_range(library):
    (clip,) = (library.output_directory / "exports").glob("*.mp4")
    frames = list(frame_numbers(clip))
    return frames[0] / FRAME_RATE, (frames[-1] + 1) / FRAME_RATE


def test_a_new_word_list_applies_to_a_kept_scene_that_has_left_the_list(kept):
    kept.layout = ((60, 72),)
    kept.scan()
    assert kept.export("--kept")[1] == [("a.mp4", 24, 36)]
    kept.scan(reject_words=("w0x28",))
    completed, exported = kept.export("--kept")
    assert (completed.exit_code, exported) == (1, [])
    assert '"w0x28" at 28.0 s' in completed.stderr


def test_a_trim_into_a_scream_is_rejected_until_it_is_undone(kept):
    kept.screams = (39,)
    kept.scan()
    assert move_out_point(kept).is_rejected
    assert kept.export("--kept")[1] == []
    assert not move_out_point(kept, later=False).is_rejected
    assert kept.export("--kept")[1] == [("a.mp4", 24, 36)]


def test_a_handle_with_a_listed_word_is_omitted(kept):
    kept.scan(reject_words=("w0x36",))
    completed, _ = kept.export("--kept", "--handles", 2)
    assert completed.exit_code == 1
    assert 'without a handle: "w0x36"' in completed.stderr
    assert read_clip_range(kept) == (22, 36)


def test_a_restoration_covers_only_the_objections_that_were_shown(kept):
    kept.screams = (30,)
    kept.scan()
    scene_id, service = kept.find_scene("a.mp4", 24).scene.id, kept.open_service()
    service.decide(scene_id, Change(restored=True), ["screaming at 30.0 s"])
    kept.screams = (30.4,)  # another model places the same scream a little later
    kept.scan()
    assert kept.export("--kept")[1] == [("a.mp4", 24, 36)]
    kept.scan(reject_words=("w0x24",))
    assert kept.export("--kept")[1] == []
    with pytest.raises(StoreError, match=r"other objections now.*w0x24"):
        service.decide(scene_id, Change(restored=True), ["screaming at 30.4 s"])


def test_audio_that_was_not_analyzed_needs_the_pack(kept, tmp_path):
    kept.analyzed = (6, 38), (58, 74)
    kept.scan()
    assert move_out_point(kept).unanalyzed
    completed, exported = kept.export("--kept", "--models", tmp_path / "absent")
    assert (completed.exit_code, exported) == (1, [])
    assert "not analyzed at 38.0 s" in completed.stderr
    assert kept.export("--kept")[1] == [("a.mp4", 24, 40)]
    assert kept.export("--kept", "--models", tmp_path / "absent")[1] == [("a.mp4", 24, 40)]


def test_time_added_by_a_trim_and_by_handles_has_captions(kept):
    assert move_out_point(kept).scene.lines[-1].start == 36
    assert kept.export("--kept", "--handles", 2)[0].exit_code == 0
    assert read_clip_range(kept) == (22, 42)
    (subtitles,) = (kept.output_directory / "exports").glob("*.srt")
    cues = read_subtitles(subtitles)
    assert [cue.text.split()[1] for cue in cues] == ["20", "24", "28", "32", "36", "40"]


def test_outdated_timelines_are_removed(kept):
    exports = kept.output_directory / "exports"

    def export_timelines(formats, *options):
        kept.cli("export", kept.output_directory, "--timeline", formats, *options)
        return sorted(path.name for path in exports.glob("selects*"))

    assert export_timelines("edl,csv", "--top", 3) == ["selects.csv", "selects.edl"]
    for name in ("selects_25.edl", "selects_final.edl"):
        shutil.copy(exports / "selects.edl", exports / name)
    assert "selects.edl" in export_timelines("otio", "--top", 3)
    assert export_timelines("edl", "--kept") == ["selects.csv", "selects.edl", "selects_final.edl"]
    kept.scan(reject_words=("w0x28",))
    assert export_timelines("edl,csv", "--kept") == ["selects_final.edl"]


def test_a_scan_exports_again_only_after_a_decision(kept):
    delivery = Delivery(timelines=("edl",))
    assert [kept.scan(delivery=delivery)[0].unchanged for _ in range(2)] == [False, True]
    record_decision(kept.find_scene("a.mp4", 8), Change("drop"))
    assert [kept.scan(delivery=delivery)[0].unchanged for _ in range(2)] == [False, True]


def test_low_ratings_rank_below_unrated_scenes_and_silent_scenes_are_distinct(library):
    library.is_silent, library.layout = True, ((8, 20),)
    for number in range(3):
        library.write_title(f"{number}.mp4", number)
    library.scan()
    record_decision(library.find_scene("0.mp4", 8), Change(rating=1))
    record_decision(library.find_scene("2.mp4", 8), Change(rating=3))
    assert [name for name, *_ in library.export("--top", 3)[1]] == ["2.mp4", "1.mp4", "0.mp4"]
