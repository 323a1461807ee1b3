"""Worker isolation, and recovery from interruptions."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from media_files import (
    funny_title,
    results_in,
)
from scenarios import read_rankings, wait_until
from scripted_library import load_all_scenes

from funnyscenes_edge.delivery.checks import open_catalog
from funnyscenes_edge.storage.decisions import Change, record_decision

posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")


def read_ratings(out):
    return {
        reviewed.source.path.name: reviewed.rating
        for reviewed in load_all_scenes(out)
        if reviewed.rating
    }


@posix_only
def test_a_scan_that_is_killed_repeatedly_loses_nothing(start, cli, tmp_path):
    library, out, rng = tmp_path / "library", tmp_path / "out", random.Random(0)
    funny_title(library / "0.mp4")
    cli("scan", library, "--out", out)
    record_decision(load_all_scenes(out)[0], Change(rating=5))
    for number in range(1, 5):
        funny_title(library / f"{number}.mp4", cuts=[50 * number])

    def state():
        return [(directory, sorted(names)) for directory, _, names in os.walk(out)]

    for kill in range(14):
        before, scan = state(), start("scan", library, "--out", out, "--clips")
        wait_until(lambda before=before, scan=scan: state() != before or scan.poll() is not None)
        time.sleep(rng.uniform(0, 0.5) ** 2)
        workers = psutil.Process(scan.pid).children() if scan.poll() is None else []
        scan.send_signal(signal.SIGINT if kill % 4 == 3 else signal.SIGKILL)
        assert "Traceback" not in scan.communicate()[1]
        wait_until(lambda workers=workers: not any(map(is_alive, workers)))
        assert not open_catalog(out).list_problems()
        assert read_ratings(out) == {"0.mp4": 5}
    # Two at once finish the job.
    scans = [start("scan", library, "--out", out, "--clips") for _ in range(2)]
    assert [(scan.communicate(), scan.returncode)[1] for scan in scans] == [0, 0]
    cli("scan", library, "--out", tmp_path / "undisturbed", "--clips", "--jobs", 2)
    assert read_rankings(out) == read_rankings(tmp_path / "undisturbed")
    for clip in (tmp_path / "undisturbed").rglob("*.mp4/clips/*.mp4"):
        assert (out / clip.relative_to(tmp_path / "undisturbed")).stat().st_size == pytest.approx(
            clip.stat().st_size, rel=0.05
        )


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@posix_only
@pytest.mark.parametrize(("signal_name", "cause"), [("SIGSEGV", "crashed"), ("SIGSTOP", "stalled")])
def test_a_crash_or_hang_fails_one_title(start, tmp_path, signal_name, cause):
    for name in "ab":
        funny_title(tmp_path / f"{name}.mp4", cuts=[ord(name)])
    scan = start("scan", tmp_path, "--out", tmp_path / "out", "--stall-timeout", 30)
    (worker,) = wait_until(psutil.Process(scan.pid).children)
    wait_until(lambda: "--as-worker" in worker.cmdline())
    worker.send_signal(getattr(signal, signal_name))
    assert f"a.mp4: the worker process {cause}" in scan.communicate()[1]
    assert scan.returncode == 1
    assert [Path(relative_path).name for relative_path in results_in(tmp_path / "out")] == ["b.mp4"]


def test_a_worker_that_dies_at_startup_fails_one_title(cli, tmp_path, monkeypatch):
    def kill_first_process(*arguments, **options):
        monkeypatch.setattr(subprocess, "Popen", popen)
        process = popen(*arguments, **options)
        process.kill()
        process.wait()
        return process

    titles = [funny_title(tmp_path / f"{name}.mp4", cuts=[ord(name)]) for name in "ab"]
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", kill_first_process)
    completed = cli("scan", *titles, "--out", tmp_path / "out")
    assert completed.exit_code == 1
    assert "a.mp4: the worker process crashed" in completed.stderr
    assert list(results_in(tmp_path / "out")) == ["b.mp4"]


@posix_only
def test_small_titles_that_share_a_worker_are_retried_after_its_crash(start, cli, tmp_path):
    library = tmp_path / "library"
    for number in range(10):
        funny_title(library / f"{number}.mp4", cuts=[100 + number])
    scan = start("scan", library, "--out", tmp_path / "out")
    wait_until(lambda: list((tmp_path / "out").rglob("scenes.json")))
    psutil.Process(scan.pid).children()[0].kill()
    assert (scan.communicate(), scan.returncode)[1] == 0
    cli("scan", *sorted(library.glob("[09].mp4")), "--out", tmp_path / "alone")
    combine_options = results_in(tmp_path / "out")
    assert len(combine_options) == 10
    for name, alone in results_in(tmp_path / "alone").items():
        assert combine_options[f"library/{name}"]["scenes"] == alone["scenes"] != []


def test_a_full_disk_is_reported_and_corrupts_nothing(cli, pack_directory, tmp_path):
    isolated = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*isolated, "true"]):
        pytest.skip("this needs permission to create Linux namespaces")
    path = funny_title(tmp_path / "a.mp4")
    (tmp_path / "out").mkdir()
    options = f"--out out --clips --models {pack_directory}"
    scan = f"{sys.executable} -m funnyscenes_edge scan a.mp4 {options}"
    script = (
        f"mount -t tmpfs -o size=72k none out; {scan}; echo first $?; "
        f"mount -o remount,size=9m out; {scan}; echo second $?; cp -r out kept"
    )
    completed = subprocess.run(
        [*isolated, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "No space left on device" in completed.stderr
    assert "first 1" in completed.stdout
    assert "second 0" in completed.stdout
    assert not list((tmp_path / "kept").rglob("*.unfinished"))
    assert results_in(tmp_path / "kept")[path.name]["scenes"][0]["clip"]


def test_a_scan_on_one_machine_imports_neither_dask_nor_a_web_server(run_python, tmp_path):
    code = (
        "import sys; from funnyscenes_edge.cli import main\n"
        "try: main(['scan', sys.argv[1]])\nexcept SystemExit: print(*sys.modules)"
    )
    imported = set(run_python("-c", code, tmp_path).split())
    assert "funnyscenes_edge.scanner" in imported
    assert not {"distributed", "dask", "flask", "sklearn", "openvino", "scipy"} & imported
