import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.analysis.text.chunks import split_chunks
from funnyscenes_edge.analysis.text.humor import PassageOdds, score_humor
from funnyscenes_export.sample import SKETCHES


@given(st.integers(0, 200), st.integers(7, 32))
def test_each_line_is_scored_once_in_a_full_chunk(line_count, chunk_size):
    chunks = split_chunks(line_count, chunk_size)
    assert [index for _, scored in chunks for index in scored] == list(range(line_count))
    for lines, scored in chunks:
        assert len(lines) == min(chunk_size, line_count)
        assert set(scored) <= set(lines)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_a_passage_is_at_least_as_probable_as_its_lines_and_an_empty_one_is_not(values):
    odds = PassageOdds.from_probabilities(np.array(values))
    assert odds.compute_probability(1, 1) == 0
    assert max(values) - 1e-4 <= odds.compute_probability(0, len(values)) < 1


@pytest.mark.parametrize("language", ["en", "de"])
def test_lines_that_exceed_the_encoders_positions_are_all_scored(models, language):
    scores = score_humor([" ".join(SKETCHES[1].lines)] * 30, language, models)
    assert len(scores.punchline) == 30
    assert 0 < scores.punchline.min() <= scores.punchline.max() < 1
