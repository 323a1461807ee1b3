"""The resource plan on machines of every size."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.core import resources


@given(st.integers(1, 128))
def test_the_plan_fills_the_cores_without_oversubscribing_them(core_count):
    with patch("os.process_cpu_count", return_value=core_count):
        plan = resources.plan_resources("cpu")
        merged = plan.merge_workers()
    assert core_count - plan.worker_count < plan.worker_count * plan.core_count <= core_count
    assert (merged.worker_count, merged.core_count) == (1, plan.worker_count * plan.core_count)
    for item in (plan, merged):
        assert item.core_count / 3 <= item.stream_count <= item.core_count
        assert item.core_count / 8 < item.video_range_count <= item.core_count
