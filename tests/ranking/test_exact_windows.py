from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ranking_inputs import FRAME_RATE, OPTIONS, make_audio, make_dialogue, make_inputs, select_clips

from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.results import ScoredLine
from funnyscenes_edge.ranking.exact_windows import WindowFitter

TITLE = Span(0, 60)


def find_windows(lines, joke_index, seconds, audio=None, cuts=()):
    utterances = [
        ScoredLine(line.start, line.end, line.text, 0.9 if index == joke_index else 0.05, False)
        for index, line in enumerate(lines)
    ]
    frame_times = np.arange(60 * FRAME_RATE + 1) / FRAME_RATE
    fitter = WindowFitter(
        frame_times, 1 / FRAME_RATE, cuts, utterances, audio or make_audio(60), TITLE
    )
    frame_count = seconds * FRAME_RATE
    return list(fitter.find_windows(TITLE, range(frame_count, frame_count + 1)))


@given(
    st.lists(st.tuples(st.floats(0.05, 1.5), st.floats(0.5, 3)), min_size=12, max_size=12),
    st.integers(1, 11),
    st.sampled_from([15, 30]),
)
def test_windows_are_exact_keep_the_joke_and_cut_no_sentence(timings, joke_index, seconds):
    times = list(accumulate(value for pair in timings for value in pair))
    lines = [Line(*pair, "A line.") for pair in zip(times[::2], times[1::2], strict=True)]
    for window in find_windows(lines, joke_index, seconds):
        assert window.last_frame + 1 - window.first_frame == seconds * FRAME_RATE
        assert window.contains(Span(lines[joke_index - 1].start, lines[joke_index].end))
        assert all(window.contains(line) for line in lines if line.overlaps(window))


def test_best_window_ends_a_beat_after_the_payoff_and_on_a_cut():
    lines = [*make_dialogue(1, 32), *make_dialogue(37, 58)]  # the payoff is at 31 to 33 s
    best, *_ = find_windows(lines, 10, 15, cuts=[round(33.6 * FRAME_RATE)])
    assert (best.start, best.end) == pytest.approx((18.6, 33.6))


def test_no_window_if_set_up_and_payoff_are_too_long():
    lines = [Line(10, 20, "The set-up."), Line(21, 27, "The payoff.")]
    assert not find_windows(lines, 1, 15)
    assert find_windows(lines, 1, 30)


def test_speech_without_subtitles_is_not_cut():
    lines, audio = [Line(20, 22, "The set-up."), Line(23, 25, "The payoff.")], make_audio(60)
    audio.speech[: 19 * 5] = 1
    assert find_windows(lines, 1, 15)[0].start < 19 <= find_windows(lines, 1, 15, audio)[0].start


@pytest.mark.parametrize("frame_rate", [25, 24000 / 1001, 30000 / 1001])
@pytest.mark.parametrize("min_length", [15, 14.9])
def test_scan_lists_clips_for_a_narrow_length_range(min_length, frame_rate):
    starts = accumulate(np.random.default_rng(0).uniform(2.4, 3.3, 60))
    lines = [Line(start, start + 2, "A line.") for start in starts]
    jokes = lines[10::10]
    inputs = make_inputs(200, lines, jokes=[joke.start for joke in jokes])
    inputs = replace(inputs, frame_times=(np.arange(200 * frame_rate) / frame_rate).round(3))
    scenes, _ = select_clips(inputs, options=replace(OPTIONS, min_length=min_length, max_length=15))
    times = np.arange(0, 185, 0.02)
    is_clear = np.all(
        [np.abs(times + shift - line.middle) > 1.12 for line in lines for shift in (0, 15)], axis=0
    )
    feasible = [joke for joke in jokes if (np.abs(times[is_clear] + 7.5 - joke.middle) < 7).any()]
    assert len(feasible) >= 2
    assert all(any(scene.contains(joke) for scene in scenes) for joke in feasible)
    for scene in scenes:
        frame_count = scene.last_frame + 1 - scene.first_frame
        assert round(min_length * frame_rate) <= frame_count <= round(15 * frame_rate)
        assert all(scene.contains(line) for line in lines if line.overlaps(scene))


def test_scan_cuts_an_exact_length_where_laughs_fill_every_pause():
    lines = [Line(start, start + 2, "A line.") for start in range(0, 96, 4)]
    audio = make_audio(100, [(line.end, line.end + 2) for line in lines])
    inputs = make_inputs(100, lines, audio=audio, has_audience=True)
    scenes, _ = select_clips(inputs, options=replace(OPTIONS, min_length=15, max_length=15))
    assert [scene.duration for scene in scenes[:1]] == pytest.approx([15])
