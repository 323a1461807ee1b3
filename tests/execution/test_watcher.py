import errno
import os

import pytest
from constants import PROGRAM
from scenarios import check_watch_follows_a_share

from funnyscenes_edge import Delivery, Settings
from funnyscenes_edge.core.results import InputDigests
from funnyscenes_edge.execution.jobs import Job, Outcome
from funnyscenes_edge.execution.watcher import MAX_ATTEMPTS, DirectoryWatcher

posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")


def test_a_file_is_ready_once_it_is_stable_and_again_when_it_changes(tmp_path):
    clock, video = [0], tmp_path / "share/a.mp4"
    watch = DirectoryWatcher(
        [video.parent], settle_seconds=10, poll_seconds=1, now=lambda: clock[0]
    )

    def count_ready_after(seconds, error=None):
        watch.poll_ready()
        clock[0] += seconds
        ready = watch.poll_ready()
        for title in ready:
            watch.record_outcome(Outcome(title.path, error=error))
        return len(ready)

    assert (count_ready_after(60), list(watch.unreachable)) == (0, [video.parent])
    video.parent.mkdir()
    for size in (1, 2, 3):
        video.write_bytes(bytes(size))
        assert count_ready_after(9) == 0
    assert [count_ready_after(2), count_ready_after(1000)] == [1, 0]
    video.with_suffix(".en.srt").write_text("late")
    assert [count_ready_after(11), count_ready_after(1000)] == [1, 0]
    video.write_bytes(bytes(4))
    assert sum(count_ready_after(1000, error="damaged") for _ in range(9)) == MAX_ATTEMPTS


@posix_only
def test_watch_follows_a_share_until_it_is_stopped(start, tmp_path):
    check_watch_follows_a_share(start, tmp_path, PROGRAM)


def test_a_full_disk_never_uses_up_a_titles_attempts(library, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    clock, path = [0], library.write_title("a.mp4", 0)
    watcher = DirectoryWatcher([path.parent], 1, 1, now=lambda: clock[0])

    def scan_when_ready():
        clock[0] += 60
        (title,) = watcher.poll_ready()
        job = Job(title, library.output_directory, Settings(), Delivery(), InputDigests())
        (outcome,) = library.run([job], None)
        return outcome.error, watcher.record_outcome(outcome)

    watcher.poll_ready()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        for _ in range(2 * MAX_ATTEMPTS):
            error, will_retry = scan_when_ready()
            assert will_retry
            assert os.strerror(errno.ENOSPC) in error
    assert scan_when_ready() == (None, False)
