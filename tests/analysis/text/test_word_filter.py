import pytest

from funnyscenes_edge.analysis.text.word_filter import find_listed_words, find_offensive_words
from funnyscenes_edge.core.intervals import Line


@pytest.mark.parametrize(
    ("cue", "kinds"),
    [
        ("What the FUCK's that?", ["profanity"]),
        ("♪ f***ing hell ♪", ["profanity"]),
        ("You retarded?", ["slur"]),
        ("Ёбаный стыд!", ["profanity"]),
        ("Shiitake in Scunthorpe, class: *cough* a cocktail.", []),
        ("Тебе два рубля, хлеба и не надо оскорблять страхуя.", []),
    ],
)
def test_offensive_words_are_whole_words(cue, kinds):
    assert [one.kind for one in find_offensive_words([Line(0, 1, cue)])] == kinds


def test_a_listed_phrase_is_found_across_cues_in_any_case():
    cues = [Line(0, 1, "Have an ACME"), Line(1, 2, "Cola's lid, Zoë. Acme colander.")]
    found = find_listed_words(cues, ["acme cola", "zo*", "lid zebra", "cme"])
    assert [(one.word, one.start) for one in found] == [("acme cola", 0), ("zoë", 1)]


@pytest.mark.parametrize(
    "cue",
    [
        "Pepsi Max: I don't like that",
        "*Pepsi Max*",
        "(Pepsi Max)",
        "Pep\N{SOFT HYPHEN}si _Max_",
        "Pepsi [laughs] Max's lid",
    ],
)
def test_a_listed_phrase_is_found_in_any_text_that_could_be_spoken(cue):
    assert find_listed_words([Line(0, 1, cue)], ["pepsi max"])
