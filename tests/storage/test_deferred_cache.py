"""Analysis that runs while a title is hashed."""

from threading import Event

import pytest

from funnyscenes_edge.storage.deferred_cache import DeferredStageCache
from funnyscenes_edge.storage.stage_cache import DiskStageCache


def test_entries_written_before_the_hash_is_known_reach_the_disk(tmp_path):
    DiskStageCache(tmp_path, "content").write("stored", "key", 1)
    may_finish = Event()

    def compute_hash(_):
        assert may_finish.wait(10)
        return "content"

    with DeferredStageCache(compute_hash, lambda name: DiskStageCache(tmp_path, name)) as cache:
        cache.write("early", "key", 2)
        assert (cache.read("stored", "key", int), cache.read("early", "key", int)) == (None, 2)
        may_finish.set()
        assert cache.wait_for_hash(lambda _: None) == "content"
        assert cache.read("stored", "key", int) == 1
    assert DiskStageCache(tmp_path, "content").read("early", "key", int) == 2


def test_a_failed_analysis_cancels_the_hash(tmp_path):
    def compute_hash(report_progress):
        while True:
            report_progress(0.0)

    with (
        pytest.raises(ValueError, match="analysis failed"),
        DeferredStageCache(compute_hash, lambda name: DiskStageCache(tmp_path, name)),
    ):
        raise ValueError("analysis failed")
    assert list(tmp_path.iterdir()) == []
