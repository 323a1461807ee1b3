import time
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.core.concurrency import parallel_map, run_in_background


@given(st.lists(st.sampled_from([0, 0.001, 0.003]), max_size=8), st.integers(1, 3))
def test_results_keep_their_order_however_long_each_takes(delays, stream_count):
    def work(number):
        time.sleep(delays[number])
        return number

    assert list(parallel_map(work, range(len(delays)), stream_count)) == list(range(len(delays)))


def test_no_more_is_fetched_than_the_streams_and_one_prefetch_take():
    items = count()
    assert list(islice(parallel_map(str, items, 2), 5)) == list("01234")
    assert next(items) <= 5 + 2 + 1


def test_a_failure_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda number: 1 / number, [1, 0, 2], 2))
    with pytest.raises(ZeroDivisionError), run_in_background(lambda: 1 / 0):
        pass
