import pytest

from funnyscenes_edge.pipeline.evaluation import count_word_errors


@pytest.mark.parametrize(
    ("said", "heard", "errors"),
    [("abc", "abc", 0), ("kitten", "sitting", 3), ("ab", "", 2), ("", "ab", 2)],
)
def test_word_errors(said, heard, errors):
    assert count_word_errors(list(said), list(heard)) == errors
