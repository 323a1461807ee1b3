from dataclasses import replace

import pytest
from ranking_inputs import make_audio, make_dialogue, make_inputs

from funnyscenes_edge.analysis.audio.detection import Event
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy, check_clip

CLIP = Span(10, 30)


def check(policy, distress=(), **fields):
    audio = make_audio(60, distress=distress)
    inputs = make_inputs(60, make_dialogue(0, 60), audio=audio, **fields)
    return check_clip(CLIP, inputs.evidence, policy)


@pytest.mark.parametrize(("time", "is_rejected"), [(15, True), (31, True), (33, False)])
def test_distress_in_a_clip_or_just_outside_rejects_it(time, is_rejected):
    violations, _ = check(GuardrailPolicy(), [Event(time, time + 1, 0.9, "screaming")])
    assert [item.detail for item in violations] == [f"screaming at {time}.0 s"] * is_rejected


@pytest.mark.parametrize(
    ("level", "reasons", "flag_kinds"),
    [
        ("strict", ["distress", "distress", "words", "cruelty", "sexual", "stereotype"], []),
        ("standard", ["distress", "words", "cruelty"], ["sexual", "stereotype"]),
        ("flag", ["words"], ["distress", "cruelty", "sexual", "stereotype"]),
    ],
)
def test_each_level_lists_all_of_its_violations_and_flags_the_rest(level, reasons, flag_kinds):
    distress = [Event(12, 14, 0.9, "crying"), Event(20, 21, 0.4, "moaning")]
    flags = {"cruelty": {18: 9}, "sexual": {21: 9}, "violence": {45: 9}, "stereotype": {24: 0.6}}
    violations, found = check(GuardrailPolicy(level, ("at 27",)), distress, flags=flags)
    assert [item.reason for item in violations] == reasons
    assert [item.kind for item in found] == flag_kinds


def test_a_content_violation_names_its_line_and_confidence():
    (violation,), _ = check(GuardrailPolicy(), flags={"cruelty": {15: 1, 18: 8}})
    assert (violation.start, violation.end, violation.detail) == (18, 20, '"Line at 18." at 18.0 s')
    assert violation.confidence == pytest.approx(0.9, abs=0.001)


def test_unanalyzed_audio_is_unchecked():
    evidence = replace(make_inputs(60).evidence, analyzed=[Span(0, 18)])
    (violation,), _ = check_clip(CLIP, evidence, GuardrailPolicy())
    assert (violation.reason, violation.start, violation.end) == ("unchecked", 18, 30)
