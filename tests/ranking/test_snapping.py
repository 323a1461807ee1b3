from hypothesis import given
from hypothesis import strategies as st
from ranking_inputs import make_audio, make_dialogue, make_inputs, make_video

from funnyscenes_edge.analysis.audio.detection import Event
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy, check_clip
from funnyscenes_edge.ranking.snapping import snap_range

POLICY = GuardrailPolicy()
LINES = make_dialogue(0, 120)


@given(st.floats(0, 110), st.floats(0.01, 40), st.sampled_from([0, 10]))
def test_a_scene_keeps_the_lines_of_its_range_and_cuts_none(start, duration, min_length):
    span = Span(start, min(120, start + duration))
    scene = snap_range(make_inputs(120, LINES), span, min_length, POLICY)
    for line in LINES:
        is_inside = scene.contains(line.pad(-0.021))
        assert is_inside or scene.measure_overlap(line) < 0.021
        assert is_inside or span.measure_overlap(line) <= 0.1
    assert min_length <= scene.duration <= max(min_length, span.duration) + 6


def test_ends_move_to_nearby_shot_cuts():
    inputs = make_inputs(120, LINES[:10], video=make_video(cuts=[40, 61]))
    scene = snap_range(inputs, Span(41, 60), 0, POLICY)
    assert (scene.first_frame, scene.last_frame) == (1000, 1524)


def test_an_end_moves_past_the_laugh_that_its_last_line_earns():
    inputs = make_inputs(120, LINES[:10], audio=make_audio(120, laughs=[(29, 33)]))
    scene = snap_range(inputs, Span(18, 30), 0, POLICY)
    assert 33 <= scene.end < 35
    assert scene.laughs == 1


def test_a_hit_is_extended_away_from_a_scream_but_an_explicit_range_is_not_moved():
    audio = make_audio(120, distress=[Event(56, 57, 0.9, "screaming")])
    inputs = make_inputs(120, LINES, audio=audio)
    extended = snap_range(inputs, Span(63, 65), 10, POLICY)
    assert extended.contains(Span(63, 65))
    assert check_clip(extended, inputs.evidence, POLICY)[0] == []
    assert snap_range(inputs, Span(54, 65), 0, POLICY).contains(Span(54, 65))


def test_a_title_under_the_minimum_length_is_taken_whole():
    scene = snap_range(make_inputs(6, LINES[:2]), Span(3, 5), 10, POLICY)
    assert (scene.start, scene.end) == (0, 6)
