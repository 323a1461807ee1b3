import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.core.arrays import slide_windows


@given(st.lists(st.integers(0, 40)), st.integers(1, 20), st.integers(0, 10))
def test_windows_are_independent_of_block_sizes(block_sizes, step, overlap):
    stream = np.arange(sum(block_sizes))
    windows = list(
        slide_windows(np.split(stream, np.cumsum(block_sizes, dtype=int)), step + overlap, step)
    )
    for index, window in enumerate(windows):
        assert window.tolist() == stream[index * step :][: step + overlap].tolist()
    assert {value for window in windows for value in window} == set(stream)
