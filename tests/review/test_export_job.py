import threading
from pathlib import Path

import pytest
from scenarios import wait_until

from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.review.export_job import ExportJob, ExportStatus


def test_a_running_export_excludes_another_and_stops_after_its_current_file():
    job, may_continue = ExportJob(), threading.Event()

    def write_files(_):
        may_continue.wait(30)
        yield from map(Path, "ab")

    job.start(write_files)
    with pytest.raises(StoreError, match="another export is running"):
        job.start(write_files)
    job.stop()
    may_continue.set()
    wait_until(lambda: not job.get_status().is_running, 30)
    assert job.get_status() == ExportStatus(False, [Path("a")], ["The export was stopped."])


def test_an_error_ends_the_export_with_its_message():
    def write_files(_):
        yield Path("a")
        raise StoreError("the disk is full")

    (job := ExportJob()).start(write_files)
    wait_until(lambda: not job.get_status().is_running, 30)
    assert job.get_status() == ExportStatus(False, [Path("a")], ["the disk is full"])
