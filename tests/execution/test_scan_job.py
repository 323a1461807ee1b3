import os
import shutil

import pytest
from media_files import (
    funny_title,
    results_in,
    sketch_cues,
    write_subtitles,
)
from scripted_library import load_all_scenes

from funnyscenes_edge import Settings, Weights
from funnyscenes_edge.core.results import InputDigests
from funnyscenes_edge.core.settings import Delivery
from funnyscenes_edge.execution.jobs import Job
from funnyscenes_edge.execution.scan_job import run_job
from funnyscenes_edge.execution.workers import Worker
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.storage.decisions import Change, record_decision
from funnyscenes_edge.storage.discovery import find_titles


@pytest.fixture
def graphs_run(models, tmp_path, monkeypatch):
    """Scans one file in this process, and tells which graphs that took."""
    ran, run = set(), Graph.__call__
    monkeypatch.setattr(
        Graph, "__call__", lambda graph, **inputs: ran.add(graph.name) or run(graph, **inputs)
    )

    def scan(path, **settings):
        ran.clear()
        (title,) = find_titles([path])
        job = Job(
            title, tmp_path / "out", Settings(**settings), Delivery(), InputDigests(title.state)
        )
        assert run_job(job, models, lambda *_: None).result.scenes
        return set(ran)

    return scan


def read_ratings(out):
    return {
        reviewed.source.path.name: reviewed.rating
        for reviewed in load_all_scenes(out)
        if reviewed.rating
    }


def test_each_change_redoes_only_what_depends_on_it(graphs_run, tmp_path):
    path = funny_title(tmp_path / "a.mp4", cuts=[200])
    everything = graphs_run(path)
    assert everything >= {"sound_encoder", "shots", "shot_picture", "boundary", "humor"}
    assert not graphs_run(path, top=3, weights=Weights(0, 0, 1, 0, 30), reject_words=("zebra",))
    os.utime(path)
    assert not graphs_run(path)
    write_subtitles(path.with_suffix(".srt"), sketch_cues()[:-1])
    assert graphs_run(path) == {"humor", "sentence"}
    assert graphs_run(funny_title(path, cuts=[300])) == everything


def test_a_moved_title_keeps_its_cache_and_ratings(graphs_run, tmp_path):
    path = funny_title(tmp_path / "a.mp4")
    graphs_run(path)
    record_decision(load_all_scenes(tmp_path / "out")[0], Change(rating=4))
    for suffix in (".mp4", ".srt"):
        shutil.copyfile(path.with_suffix(suffix), tmp_path / f"b{suffix}")
        path.with_suffix(suffix).unlink()
    assert not graphs_run(tmp_path / "b.mp4")
    assert read_ratings(tmp_path / "out") == {"b.mp4": 4}
    assert list(results_in(tmp_path / "out")) == ["b.mp4"]


def test_a_rescan_starts_no_worker_and_ignores_exported_clips(cli, tmp_path, monkeypatch):
    funny_title(tmp_path / "library/a.mp4")
    (tmp_path / "library/loop").symlink_to(tmp_path / "library")
    arguments = "scan", tmp_path / "library", "--out", tmp_path / "library/out", "--clips"
    first = cli(*arguments)
    assert list(tmp_path.rglob("clips/*.mp4"))
    monkeypatch.setattr(Worker, "run", pytest.fail)
    again = cli(*arguments)
    assert (again.exit_code, again.stdout) == (0, first.stdout)
    assert "1 title (1 unchanged)" in again.stderr
