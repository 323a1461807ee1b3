import pytest

from funnyscenes_edge.analysis.text.utterances import (
    extract_lines,
    extract_speech,
    mark_lines_with_laughs,
)
from funnyscenes_edge.core.intervals import Line, Span


@pytest.mark.parametrize(
    ("cue", "speech"),
    [
        ("[audience laughing]", ""),
        ("(sighs) Fine.", "Fine."),
        ("- Ready?\n- No.", "Ready? No."),
        ("MR. OAKES: Sit down.", "Sit down."),
        ("Joan (on phone): It's me.", "It's me."),
        ("MacLEOD: Who is there?", "Who is there?"),
        ("IVY, NED & JO:\nNobody.", "Nobody."),
        ("all: Surprise!", "Surprise!"),
        ("Man on radio: Stay inside.", "Stay inside."),
        ("GUARD ONE: Halt.", "Halt."),
        ("Hello. IVY: Go away.", "Hello. Go away."),
        ("IVY: GO AWAY.", "GO AWAY."),
        ("Listen: the goat stays.", "Listen: the goat stays."),
        ("Rule One: Never panic.", "Rule One: Never panic."),
        ("Bananas: nature's telephone.", "Bananas: nature's telephone."),
        ("REMEMBER: NO GOATS.", "REMEMBER: NO GOATS."),
        ("That's all: nothing else.", "That's all: nothing else."),
        ("♪ la la la ♪", ""),
        ("♪♪ la la ♪♪ Sorry.", "Sorry."),
        ("♪ one row\n♪ another row", ""),
        ("♪ one row\nanother row ♪", ""),
        ("- ♪ la la la\n- Stop singing.", "Stop singing."),
        ("♪♪\nGood evening.", "Good evening."),
        ("# la la la #", ""),
        ("#La la la\nla la #", ""),
        ("¶ la la la ¶", ""),
        ("We're #1 in C# and #goats.", "We're #1 in C# and #goats."),
        ("Meet me at 10:30.", "Meet me at 10:30."),
        ("Here is the thing: I lied.", "Here is the thing: I lied."),
        ("What the f*** is this s***?", "What the f*** is this s***?"),
        ("[смех] Ну и ну.", "Ну и ну."),
    ],
)
def test_spoken_text(cue, speech):
    assert extract_speech(cue) == speech


def test_a_laugh_belongs_to_the_line_before_it():
    lines = [Line(0, 2, "a"), Line(4, 8, "b"), Line(8, 12, "c"), Line(12, 14, "d")]
    assert mark_lines_with_laughs(lines, [Span(2.5, 5), Span(10.5, 11.8)]) == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("cue", "expected"),
    [
        ("SHE SOBS", []),
        ("APPLAUSE", []),
        ("TYRES SCREECH, HORN BLARES", []),
        ("- KETTLE WHISTLES\n- Tea is ready.", ["Tea is ready."]),
        ("DOOR SLAMS\nWho was that?", ["Who was that?"]),
        ("GET DOWN!", ["GET DOWN!"]),
        ("GIVE ME THAT", ["GIVE ME THAT"]),
        ("PUT THE LADDER\nBACK THERE!", ["PUT THE LADDER BACK THERE!"]),
        ("He works for the\nFBI", ["He works for the FBI"]),
        ("他在 NASA 工作", ["他在 NASA 工作"]),
    ],
)
def test_uppercase_labels_are_not_speech_in_mixed_case_subtitles(cue, expected):
    dialogue = [Line(index, index + 1, "Good morning.") for index in range(8)]
    lines = extract_lines([*dialogue, Line(8, 9, cue)])
    assert [line.text for line in lines[8:]] == expected


@pytest.mark.parametrize("ending", [".", ""])
def test_uppercase_dialogue_stays_speech(ending):
    texts = ["Captions by the studio", "THE TRAIN LEAVES", *[f"AT NOON{ending}"] * 6]
    cues = [Line(index, index + 1, text) for index, text in enumerate(texts)]
    assert extract_lines(cues) == cues
