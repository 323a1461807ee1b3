from threading import Barrier

import pytest

from funnyscenes_edge import Settings
from funnyscenes_edge.core.cache import StageCache
from funnyscenes_edge.pipeline.runner import StageRunner, stage


def test_a_key_follows_declared_settings_through_inputs_and_nothing_else(sample, models):
    calls, cache = [], StageCache()

    @stage(1, settings=["top"])
    def doubled(context) -> int:
        return 2 * context.settings.top

    @stage(1, inputs=[doubled])
    def total(context, value, offset) -> float:
        calls.append((value, offset))
        return value + offset + context.settings.min_length

    def run(offset, **settings):
        return StageRunner(sample, models, Settings(**settings), cache).run(total, offset)

    assert [run(1, top=1, min_length=3), run(1, top=1), run(2, top=1), run(1, top=2)] == [
        13,
        13,
        14,
        15,
    ]
    assert calls == [(2, 1), (2, 2), (4, 1)]


def test_a_stage_cannot_run_a_slot_that_it_does_not_declare(sample, models):
    @stage(1, slots=["shots"])
    def slots(context) -> list[bool]:
        return [bool(context.models.get_chain(slot)) for slot in ("shots", "humor")]

    assert StageRunner(sample, models).run(slots) == [True, False]


def test_independent_inputs_run_concurrently_and_their_errors_propagate(sample, models):
    barrier = Barrier(2, timeout=30)

    @stage(1)
    def first(_) -> int:
        return barrier.wait()

    @stage(1)
    def second(_) -> int:
        return barrier.wait()

    @stage(1, inputs=[first, second])
    def quotient(_, a, b) -> float:
        return max(a, b) / min(a, b)

    with pytest.raises(ZeroDivisionError):
        StageRunner(sample, models).run(quotient)
