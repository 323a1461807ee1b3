import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.media.cues import normalize_cues

ROWS = st.lists(st.integers(1, 5), max_size=8).map(
    lambda sizes: [[f"r{row}w{word}" for word in range(size)] for row, size in enumerate(sizes)]
)


def normalize_texts(texts):
    cues = [Line(index, index + 1, text) for index, text in enumerate(texts)]
    return [cue.text for cue in normalize_cues(cues)]


@given(ROWS, st.integers(1, 4), st.booleans())
def test_scrolling_rows_count_once(rows, visible_row_count, grows_by_word):
    expected, screens = [" ".join(words) for words in rows], []
    for index, words in enumerate(rows):
        earlier = expected[max(0, index + 1 - visible_row_count) : index]
        for count in range(1 if grows_by_word else len(words), len(words) + 1):
            screens.append("\n".join([*earlier, " ".join(words[:count])]))
    assert normalize_texts(screens) == expected


def test_a_row_that_is_held_between_scrolls_counts_once():
    screens = ["one two", "one two", "one two\nthree", "three", "three\nfour", "four"]
    assert normalize_texts(screens) == ["one two", "three", "four"]


@pytest.mark.parametrize(
    "texts", [["No.", "No.", "No."], ["Go", "Good dog."], ["- Why?\n- No.", "- Why?\n- Because."]]
)
def test_repeated_speech_is_kept(texts):
    assert normalize_texts(texts) == texts
