"""Inputs and checks that tests of both the installed and the frozen program use."""

import csv
import json
import socket
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from constants import PROGRAM
from media_files import (
    funny_title,
    panning,
    results_in,
    tone,
    write_media,
)


def read_rankings(out):
    return {
        relative_path: (result["status"], result["scenes"])
        for relative_path, result in results_in(out).items()
    }


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def check_watch_follows_a_share(start, tmp_path, program):
    share, settings = tmp_path / "share", tmp_path / "watch.toml"
    funny_title(share / "a.mp4")
    settings.write_text(
        'out = "results"\nsettle = 0.5\nPoll = 0.1\ntimeline = ["edl"]\njson = true\n', "utf-8-sig"
    )
    watch = start("watch", share, "--config", settings, program=program)

    def read_log_entry():
        entry = json.loads(watch.stdout.readline())
        return Path(entry["file"]).name, entry["status"]

    assert read_log_entry() == ("a.mp4", "ok")
    share.rename(tmp_path / "away")
    assert read_log_entry() == ("share", "unreachable")
    write_media(tmp_path / "away/late.mp4", panning(9), tone(1, 0))
    (tmp_path / "away").rename(share)
    assert [read_log_entry(), read_log_entry()] == [("share", "reachable"), ("late.mp4", "ok")]
    wait_until(lambda: "late.mp4" in (tmp_path / "results/index.html").read_text("utf-8"))
    assert (tmp_path / "results/share/a.mp4/timeline.edl").exists()
    watch.terminate()
    assert (watch.communicate()[0], watch.returncode) == ("", 0)


def create_farm(start, directory, program=PROGRAM):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert (
        start("farm", "init", directory, "--address", f"127.0.0.1:{port}", program=program).wait()
        == 0
    )
    return port


def wait_for_stderr(process, words):
    output_lines = []
    for line in process.stderr:
        if words in line:
            return process
        output_lines.append(line)
    return pytest.fail(f"it ended without saying {words!r}: {''.join(output_lines)}")


def check_farm_ranks_as_a_local_scan(start, cli, tmp_path, program):
    """One of two workers is killed in the middle of a title."""
    farm, library = tmp_path / "farm", tmp_path / "library"
    for number in range(3):
        funny_title(library / f"{number}.mp4", 22 + number, cuts=[100 + number])
    (library / "empty.mp4").touch()
    create_farm(start, farm, program)
    wait_for_stderr(start("farm", "scheduler", farm, program=program), "Scheduling")
    scan = wait_for_stderr(
        start("scan", library, "--out", tmp_path / "out", "--farm", farm, program=program),
        "No worker",
    )
    first_worker = psutil.Process(start("farm", "worker", farm, program=program).pid)
    wait_until(lambda: list((tmp_path / "out").glob(".analyses/*/audio_levels-*")))
    assert not results_in(tmp_path / "out")
    for process in [first_worker, *first_worker.children(recursive=True)]:
        process.kill()
    start("farm", "worker", farm, program=program)
    stdout, stderr = scan.communicate()
    local = cli("scan", library, "--out", tmp_path / "local")
    assert (scan.returncode, local.exit_code) == (1, 1)
    assert "empty.mp4: the file is empty" in stderr
    assert sorted(stdout.splitlines()) == sorted(local.stdout.splitlines())
    assert len(read_rankings(tmp_path / "out")) == 3
    assert read_rankings(tmp_path / "out") == read_rankings(tmp_path / "local")


HEADER = "File", "Laughter Mean", "laughter_share", "TEXT HUMOR", "seconds"


def write_taste(path, column, count=120, delimiter=",", mark="."):
    """Curators who care for words and brevity, and not at all for laughter."""
    random = np.random.default_rng(0)
    signals = np.column_stack(
        [random.uniform(0, 0.4, (count, 2)), random.random(count), random.uniform(10, 120, count)]
    )
    merit = signals[:, 2] + np.exp(-signals[:, 3] / 30) + random.normal(0, 0.03, count)
    marks = (
        (3 * merit + 1).round()
        if column == "rating"
        else 1 + (-merit).reshape(-1, 12).argsort().argsort().ravel()
    )
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([["Promo ratings"], [], [*HEADER, column]])
        for index, (row, given_mark) in enumerate(zip(signals, marks, strict=True)):
            writer.writerow(
                [
                    f"{index // 12}.mp4",
                    *(f"{n:.4f}".replace(".", mark) for n in row),
                    int(given_mark),
                ]
            )
    return path


def ranking(scenes, within):
    return [
        (scene.first_frame, scene.last_frame, pytest.approx(scene.score, abs=within))
        for scene in scenes
    ]


SCC = """Scenarist_SCC V1.0

{0}:00:00;21\t94ae 9420 9470 c8e9 20f4 68e5 f2e5 942c 942f

{0}:00:02;14\t942c
"""
