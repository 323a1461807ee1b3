"""Merging feedback files into the decision log."""

import json
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_library import load_all_scenes

from funnyscenes_edge.core.serialization import to_builtins
from funnyscenes_edge.storage.decisions import Change, Vote, record_decision
from funnyscenes_edge.storage.feedback import create_reference, parse_feedback


@pytest.fixture
def write_feedback(library, tmp_path):
    """Writes a feedback file, later than the last one, on scenes that are keyed by start time."""
    library.write_title("a.mp4", 0)
    library.scan()
    references = {
        reviewed.cut.start: to_builtins(create_reference(reviewed))
        for reviewed in load_all_scenes(library.output_directory)
    }
    counter = count()

    def write(scenes, reviewer="Producer", package="first"):
        index = next(counter)
        document = {
            "feedback_format": 1,
            "package": package,
            "reviewer": reviewer,
            "saved_at": f"2027-01-01T00:00:{index:02}.000Z",
            "scenes": [{"reference": references[start], **scenes[start]} for start in scenes],
        }
        (path := tmp_path / f"{index}.json").write_text(json.dumps(document), "utf-8")
        return path

    return write


def run_import(library, path):
    return library.cli("import", path, "--results", library.output_directory)


def test_a_repeated_import_reverts_no_later_decision(library, write_feedback):
    comments = [{"id": "a", "time": 10.0, "text": "Too slow"}]
    path = write_feedback({8: {"verdict": "drop", "rating": 2, "comments": comments}})
    run_import(library, path)
    record_decision(library.find_scene("a.mp4", 8), Change("keep"))
    assert "(1 unchanged)" in run_import(library, path).stdout
    run_import(library, write_feedback({8: {"verdict": "drop", "rating": 3, "comments": comments}}))
    reviewed = library.find_scene("a.mp4", 8)
    assert (reviewed.verdict, reviewed.rating) == ("keep", 3)
    assert [comment.label for comment in reviewed.comments] == ["Producer: Too slow"]
    run_import(library, write_feedback({8: {"verdict": "drop"}}, package="second"))
    assert library.find_scene("a.mp4", 8).verdict == "drop"


def test_an_older_file_is_refused(library, write_feedback):
    older, newer = (write_feedback({8: {"verdict": verdict}}) for verdict in ("keep", "drop"))
    run_import(library, newer)
    completed = run_import(library, older)
    assert completed.exit_code == 1
    assert "saved later" in completed.stderr
    assert library.find_scene("a.mp4", 8).verdict == "drop"


def test_a_disagreement_is_reported_and_both_votes_are_kept(library, write_feedback):
    run_import(library, write_feedback({8: {"verdict": "keep", "rating": 5}}, "A"))
    completed = run_import(library, write_feedback({8: {"verdict": "drop"}}, "B"))
    assert completed.exit_code == 0
    assert 'at 00:00:08:00 changes from "keep" (A) to "drop"' in completed.stderr
    assert library.find_scene("a.mp4", 8).votes == (Vote("A", "keep", 5), Vote("B", "drop"))


def test_feedback_follows_a_rename_and_a_rescan(library, write_feedback):
    path = write_feedback(
        {8: {"verdict": "keep"}, 24: {"verdict": "drop"}, 60: {"verdict": "keep"}}
    )
    (library.media / "a.mp4").rename(library.media / "b.mp4")
    library.layout = (6, 20), (26, 38)
    library.scan()
    record_decision(library.find_scene("b.mp4", 26), Change(rating=4))
    assert run_import(library, path).exit_code == 0
    assert library.export("--top", 9)[1] == [("b.mp4", 8, 20), ("b.mp4", 60, 72)]
    assert "w0x64" in library.find_scene("b.mp4", 60).scene.lines[1].text


def test_a_keep_undoes_no_trim_and_overrules_no_violation(library, write_feedback):
    path = write_feedback({8: {"verdict": "keep"}, 24: {"verdict": "keep", "restored": True}})
    library.screams = (30,)
    library.scan()
    library.open_service().move_edge(library.find_scene("a.mp4", 8).scene.id, "in", "shot", True)
    warnings = run_import(library, path).stderr
    assert "00:00:08:00 now has another cut" in warnings
    assert "00:00:24:00 is now rejected: screaming" in warnings
    assert library.export("--kept")[1] == [("a.mp4", 12, 20)]


def test_feedback_does_not_apply_to_a_replaced_file(library, write_feedback):
    path = write_feedback({8: {"verdict": "keep"}})
    library.write_title("a.mp4", 1)
    library.scan()
    completed = run_import(library, path)
    assert completed.exit_code == 1
    assert "a.mp4: not imported" in completed.stderr
    assert library.find_scene("a.mp4", 8).verdict == "open"


def test_an_invalid_file_is_named_and_changes_nothing(library, write_feedback):
    path = write_feedback({8: {"verdict": "keep"}, 24: {"rating": 3}})
    text = path.read_text("utf-8")
    for original, replacement, cause in [
        ('"rating": 3', '"rating": 6', "$.scenes[1].rating"),
        ('"Producer"', '" "', "reviewer must not be empty"),
        ('"feedback_format": 1', '"feedback_format": 2', "newer release"),
        ('"feedback_format"', '"format"', "no feedback_format"),
        ('"text_humor"', '"other"', "signals lacks text_humor"),
        ('"end": 36.0', '"end": 3.0', "24 s to 3 s is invalid"),
        ('"end": 36.0', '"end": NaN', "malformed"),
    ]:
        path.write_text(text.replace(original, replacement), "utf-8")
        completed = run_import(library, path)
        assert completed.exit_code != 0
        assert f"{path.name}: " in completed.stderr
        assert cause in completed.stderr
    assert not list(library.output_directory.rglob("decisions"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(reviewer=st.text(min_size=1, max_size=80).filter(str.strip))
def test_a_name_is_read_in_any_unicode_encoding(encoding, reviewer):
    document = {"feedback_format": 1, "package": "", "reviewer": reviewer, "scenes": []}
    text = json.dumps(document | {"saved_at": "2027-01-01T00:00:00.000Z"}, ensure_ascii=False)
    assert parse_feedback(text.encode(encoding)).reviewer == reviewer
