import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.analysis.text.passages import split_passages
from funnyscenes_edge.analysis.text.search_terms import extract_terms
from funnyscenes_edge.core.intervals import Line


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cafe", "CAFÉS"),
        ("dont", "Don’t"),
        ("don't", "don´t"),
        ('"next recruit"', "«Next\nrecruits!»"),
        ("chris", "Chris's"),
        ("amour", "l’amour"),
        ("strasse", "Straße"),
        ("lodz", "Łódź"),
        ("istanbul", "İstanbul"),
        ("wedding", "wed\N{SOFT HYPHEN}ding"),
        ("pie eating", "pie-eating"),
        ("ежик", "Ёжика"),
        ("замок", "за\N{COMBINING ACUTE ACCENT}мок"),
        ("рыжая кошка", "рыжую кошку"),
        ("結 婚", "結婚"),
    ],
)
def test_spelling_variants_have_equal_terms(query, text):
    assert extract_terms(query) == extract_terms(text) != []


def test_short_i_is_a_letter_of_its_own():
    assert extract_terms("йод") != extract_terms("иод")


@given(st.text())
def test_terms_do_not_depend_on_the_unicode_form_and_have_no_query_syntax(text):
    terms = extract_terms(unicodedata.normalize("NFC", text))
    assert terms == extract_terms(unicodedata.normalize("NFD", text))
    assert all(term.isalnum() for term in terms)


@given(st.lists(st.tuples(st.floats(0, 12), st.integers(1, 14), st.sampled_from(".,"))))
def test_passages_partition_the_cues_and_never_span_a_long_pause(specifications):
    cues, time = [], 0.0
    for pause, word_count, mark in specifications:
        cues.append(
            Line(time + pause, time := time + pause + 2, " ".join(["go"] * word_count) + mark)
        )
    passages = split_passages(cues)
    assert [line for passage in passages for line in passage.lines] == cues
    for passage in passages:
        assert len(passage.text.split()) < 50
        assert " ".join(passage.split_segments()) == passage.text
        assert all(line.start - previous.end <= 6 for previous, line in pairwise(passage.lines))
