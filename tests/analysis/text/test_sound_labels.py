from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from funnyscenes_edge.analysis.audio.detection import AudioEvents, Laugh
from funnyscenes_edge.analysis.text.sound_labels import (
    add_sound_labels,
    find_labelled_distress,
    find_labelled_laughs,
)
from funnyscenes_edge.core.intervals import Line

AUDIENCE, CHARACTER = ["audience"], ["character"]
TEXTS_BY_EXPECTED_EVENTS = [
    (
        ["crying"],
        """[Joyce sobbing] | SHE SOBS | JOYCE SOBS | [laughter turns to sobbing] | (sobbing) No.
        | [Joy weeps] | [Wolf sobbing] | [bursts into tears] | [laughing through tears] | (SOBBlNG)
        | [baby cries in car] | [sirens and wailing] | [siren wails then girl cries] | *whimpers*
        | [sobs] No. [crying] | [всхлипывает] | [ребёнок плачет] | (elle pleure) | (solloza)
        | (schluchzt) | [girl and dog whimper]""",
    ),
    (
        ["screaming"],
        """[woman screaming, tires screeching] | [tyres squeal and man screams] | [cries out]
        | [dog barks, screaming] | [man in car screams] | [woman screams at dog] | [howls in agony]
        | [laughs, then screams] | [laughter turns to screams] | [boy screams, men laugh]
        | [screaming, evil laughter] | [panicked shouting] | [женщина кричит] | (il hurle)
        | (gritos) | (schreit)""",
    ),
    (["moaning"], "[groans in pain] | [Moana moans] | [стонет] | (gémissements) | (stöhnt)"),
    (["crying", "screaming"], "[screaming and sobbing]"),
    (
        AUDIENCE,
        """(AUDIENCE LAUGHING) | [laugh track] | [crowd laughs] | (Laughter) | LAUGHTER AND APPLAUSE
        | [audience groans and laughs] | [laughter from the audience] | [scattered laughter]
        | [смех] | [смех в зале] | (Rires) | (Risas) | (Risos) | (Risate) | (Gelächter)""",
    ),
    (
        CHARACTER,
        """[laughs] | [he chuckles] | [both laughing] | [women giggling] | [children's laughter]
        | [screaming with laughter] | [tears of laughter, giggling] | [shrieks and giggles]
        | [chatter and laughter] | [distant laughter] | [audience laughing on TV]
        | [crowd murmurs, man laughs] | [смеётся] | (lacht)""",
    ),
    (
        [],
        """[Moana] | [Hurley] | [Sobel] | [McLaughlin] | [crystal chimes] | [schreibt] | [плакат]
        | [siren wailing] | [wailing sirens] | [wind moans and wails] | [tyres scream]
        | [cry of a gull] | [baby bird cries] | [dog barks then whimpers] | [крики чаек]
        | [cry of joy] | [battle cry] | [screams excitedly] | [fans screaming] | [fake crying]
        | [screaming and cheering] | [screams with effort] | [кричит от радости] | [paper tears]
        | [yelps] | [groans] | [grunts] | [yelps in pain] | [shouting] | [laughs maniacally]
        | [laughter stops] | ["Cry Wolf" on jukebox] | (you made me cry) | []
        | Stop laughing and stop crying. | STOP CRYING | QUIT LAUGHING | DON'T CRY | SHE CRIES.""",
    ),
]


def find_event_names(cues):
    laughs = ["audience" if laugh.audience else "character" for laugh in find_labelled_laughs(cues)]
    return laughs + sorted(event.kind for event in find_labelled_distress(cues))


def make_cues(*texts):
    return [Line(10 * index, 10 * index + 2, text) for index, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (text.strip(), expected)
        for expected, texts in TEXTS_BY_EXPECTED_EVENTS
        for text in texts.split("|")
    ],
)
def test_label_gives_expected_events(text, expected):
    assert find_event_names(make_cues(text)) == expected


def test_unbracketed_label_beside_mixed_case_dialogue_gives_event():
    cues = make_cues("Where is he?", "- AUNT MAUD WEEPS OUTSIDE\n- Leave her alone.")
    assert find_event_names(cues) == ["crying"]


def test_uppercase_dialogue_gives_no_event():
    cues = make_cues("THE NEIGHBOURS HEARD SCREAMING", "ALL NIGHT LONG.", "SHE CRIES\nAT WEDDINGS.")
    assert find_event_names(cues) == []


def test_distress_score_follows_severity():
    cues = make_cues(
        "[screaming in pain]", "[sobbing]", "[screams]", "[whimpers]", "[whimpers softly]"
    )
    scores = [event.score for event in find_labelled_distress(cues)]
    assert scores == sorted(set(scores), reverse=True)
    assert len(scores) == len(cues)
    assert scores[1] >= 0.9


def test_overlapping_laughs_merge_and_keep_audience():
    cues = [Line(0, 2, "[he laughs]"), Line(1, 3, "[audience laughs]"), Line(9, 10, "[giggles]")]
    laughs = find_labelled_laughs(cues)
    assert [(laugh.start, laugh.end, laugh.audience) for laugh in laughs] == [
        (0, 3, True),
        (9, 10, False),
    ]


def test_inline_laugh_is_located_by_its_position_in_the_cue():
    first, second = find_labelled_laughs(
        [Line(0, 6, "[laughs] Good one."), Line(10, 16, "Good one. [laughs]")]
    )
    assert (first.start, first.end, second.start, second.end) == (0, 1.5, 14.5, 16)


def test_add_sound_labels_skips_detected_laughs_and_raises_curves():
    detected = Laugh(0.5, 2, 0.9, "laughter")
    curve = np.zeros(150, np.float32)
    sound = replace(AudioEvents.silent(), laughter=curve, distress=curve, laughs=[detected])
    cues = make_cues("[laughter]", "[laughs]", "[whimpers]", "[sobs after the audio ends]")
    result = add_sound_labels(sound, cues)
    assert [laugh.start for laugh in result.laughs] == [0.5, 10]
    (event,) = result.distress_events
    assert np.flatnonzero(result.distress).tolist() == list(range(100, 110))
    assert result.distress.max() == pytest.approx(event.score)
    assert not curve.any()


WORDS = ["sobs", "softly", "loudly", "screams", "in", "pain", "laughter", "then", "and", ",", "dog"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=6))
def test_label_is_laugh_or_distress_with_score_in_range(words):
    cues = make_cues(f"[{' '.join(words)}]")
    events = find_labelled_distress(cues)
    assert all(0.5 <= event.score <= 1 for event in events)
    assert not (events and find_labelled_laughs(cues))
