import math
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ranking_inputs import OPTIONS, make_audio, make_dialogue, make_inputs, make_video, select_clips

from funnyscenes_edge.analysis.audio.detection import Event
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy, check_clip
from funnyscenes_edge.ranking.selection import ClipSelector

DIALOGUE = make_dialogue(0, 600)


def test_the_score_is_paper_as_weighted_sum():
    lines = [Line(1, 3, "Set-up."), Line(5, 7, "Payoff.")]
    inputs = make_inputs(10, lines, [5], audio=make_audio(10, [(8, 9)]), has_audience=True)
    (scene,), _ = select_clips(inputs)
    brevity, humor = math.exp(-10 / 60), 3.001 / 4.001
    assert scene.signals == pytest.approx(
        {"laughter_mean": 0.1, "laughter_share": 0.1, "text_humor": humor, "brevity": brevity}
    )
    assert scene.score == pytest.approx(2 * 0.25 * 0.1 / 0.35 + 0.4 * humor + 0.1 * brevity)


def test_two_funny_scenes_give_two_clips_with_a_set_up_and_a_beat():
    scenes, rejected = select_clips(make_inputs(600, DIALOGUE, jokes=[99, 390, 399]))
    assert ([scene.rank for scene in scenes], rejected) == ([1, 2], [])
    for scene, (first_joke, last_joke) in zip(scenes, [(390, 399), (99, 99)], strict=True):
        assert scene.start < first_joke - 3
        assert 0.5 <= scene.end - (last_joke + 2) <= 1
        assert 15 <= scene.duration <= 45


def test_a_clip_runs_through_a_silence_to_the_answer():
    lines = [
        Line(10, 12, "Nice shop."),
        Line(13, 15, "Is it always empty?"),
        Line(38, 39, "A trim."),
    ]
    (scene,), _ = select_clips(make_inputs(100, lines, jokes=[10]))
    assert not 15 <= scene.end < 39


@pytest.mark.parametrize(("has_audience", "count"), [(True, 1), (False, 0)])
def test_only_an_audiences_laugh_makes_a_clip_funny(has_audience, count):
    audio = make_audio(400, [(200, 203), (210, 214), (220, 223)], audience=has_audience)
    scenes, _ = select_clips(make_inputs(400, audio=audio, has_audience=has_audience))
    assert [scene.laughs for scene in scenes] == [3] * count


@given(
    st.sets(st.sampled_from(range(0, 600, 3)), max_size=20),
    st.sets(st.sampled_from(range(30, 600, 30)), max_size=8),
    st.lists(st.integers(0, 598), max_size=6),
    st.integers(5, 20),
    st.integers(25, 120),
)
def test_listed_clips_obey_every_limit(jokes, scene_starts, screams, min_length, max_length):
    boundaries = [time - 0.4 for time in sorted(scene_starts)]
    audio = make_audio(600, distress=[Event(time, time + 1, 0.9, "screaming") for time in screams])
    inputs = make_inputs(
        600, DIALOGUE, jokes, audio=audio, video=make_video(boundaries, boundaries)
    )
    options = replace(OPTIONS, min_length=min_length, max_length=max_length)
    scenes, rejected = select_clips(inputs, 5, options=options)
    assert [scene.score for scene in scenes] == sorted(
        (scene.score for scene in scenes), reverse=True
    )
    assert len(scenes) <= 5
    assert bool(scenes or rejected) == bool(jokes)
    for before, after in pairwise(sorted(scenes + rejected, key=lambda scene: scene.start)):
        assert before.last_frame < after.first_frame
    for scene in scenes:
        assert min_length - 1e-3 <= scene.duration <= max_length + 1e-3
        assert any(scene.start <= time + 1 < scene.end for time in jokes)
        assert not any(scene.start + 0.01 < time < scene.end - 0.01 for time in boundaries)
        assert not check_clip(scene, inputs.evidence, GuardrailPolicy())[0]


def test_only_top_candidates_are_refined_and_rejected_clips_decode_no_video():
    known = make_inputs(600, DIALOGUE, jokes=[93, 96, 99, 297, 300, 501])
    heard = make_audio(600, distress=[Event(95, 97, 0.9, "crying")])
    audio_spans, video_spans = [], []
    selector = ClipSelector(
        known,
        lambda span: audio_spans.append(span) or heard,
        lambda span: video_spans.append(span) or make_video([284.6], [284.6]),
        OPTIONS,
        GuardrailPolicy(),
    )
    (scene,), (rejected,) = selector.select_top_k([known.extent], 1)
    assert (scene.start, rejected.detail) == (284.6, "crying at 95.0 s")
    assert [span.middle // 100 for span in video_spans] == [2]
    assert not any(span.overlaps(Span(400, 600)) for span in audio_spans)


@pytest.mark.parametrize(
    ("scream_time", "is_kept"), [(1, True), (10, True), (30, False), (34, False)]
)
def test_a_clip_is_shortened_if_that_keeps_its_joke(scream_time, is_kept):
    audio = make_audio(36, distress=[Event(scream_time, scream_time + 1, 0.9, "screaming")])
    scenes, rejected = select_clips(make_inputs(36, make_dialogue(0, 36), [33], audio=audio))
    assert (len(scenes), len(rejected)) == (is_kept, not is_kept)
    assert all(scream_time + 3 <= scene.start < 29 and scene.end > 35 for scene in scenes)
