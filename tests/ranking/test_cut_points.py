import pytest
from hypothesis import given
from hypothesis import strategies as st
from ranking_inputs import FRAME_RATE, make_audio, make_inputs, make_video

from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.ranking.cut_points import find_cut_points


def find_times(duration, lines, **fields):
    inputs = make_inputs(duration, lines, **fields)
    return find_cut_points(inputs, inputs.extent).times


@given(
    st.lists(st.tuples(st.floats(0, 20), st.floats(0.5, 8)), max_size=10),
    st.sets(st.integers(1, 299)),
)
def test_no_point_falls_inside_a_line(pauses_and_durations, cuts):
    lines, time = [], 0.0
    for pause, duration in pauses_and_durations:
        time += pause + duration
        lines.append(Line(time - duration, time, "Said."))
    times = find_times(300, lines, video=make_video(sorted(cuts)))
    assert (times[0], times[-1]) == (0, 300)
    for line in lines:
        assert not any(
            line.start + 1 / FRAME_RATE < time < line.end - 1 / FRAME_RATE for time in times
        )


@pytest.mark.parametrize("first", ["I only came in here", "I came to see Mr.", "I only came..."])
def test_a_sentence_across_two_cues_is_not_split(first):
    lines = [Line(2, 4, first), Line(4.5, 6, "to use the phone.")]
    assert not any(2 < time < 6 for time in find_times(12, lines, video=make_video([4])))


def test_a_cue_without_a_full_stop_does_not_continue_into_the_next_scene():
    lines = [Line(2, 9.8, "so I left"), Line(10.2, 14, "Hi.")]
    assert 10 not in find_times(20, lines, video=make_video([10]))
    assert 10 in find_times(20, lines, video=make_video([10], [10]))


@pytest.mark.parametrize("delay", [0.1, 0.8, 2, 2.9])
def test_no_point_separates_a_line_from_the_laugh_that_it_earns(delay):
    lines = [Line(2, 4, "Two ducks."), Line(12, 14, "Next.")]
    inputs = make_inputs(20, lines, audio=make_audio(20, [(4 + delay, 9)]), video=make_video([5]))
    assert inputs.evidence.lines[0].laugh
    assert not any(2 < time < 9 for time in find_cut_points(inputs, inputs.extent).times)
