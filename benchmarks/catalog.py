"""Review and export times, and peak memory, on a synthetic library of stored results (Linux).

python benchmarks/catalog.py WORK [TITLES]

Each title has 10 scenes of 12 lines of random words, and every tenth has a kept scene.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from funnyscenes_edge.core.results import Scene, ScoredLine, Signals, SourceInfo, TitleResult
from funnyscenes_edge.storage.database import Database
from funnyscenes_edge.storage.decisions import Change, ReviewedScene, record_decision
from funnyscenes_edge.storage.results import StoredResult, assign_scene_ids, write_result

PROGRAM = [sys.executable, "-m", "funnyscenes_edge"]


def create_scene(rng, words, rank):
    start = 100.0 * rank
    lines = [
        ScoredLine(time, time + 2, " ".join(rng.choices(words, k=7)), rng.random(), False)
        for time in (start + 2.5 * index for index in range(12))
    ]
    names = "laughter_mean", "laughter_share", "text_humor", "brevity"
    signals = Signals({name: rng.random() for name in names})
    frames = 2500 * rank, 2500 * rank + 749
    return Scene(
        start,
        start + 30,
        *frames,
        rank=rank,
        score=rng.random(),
        signals=signals,
        laughs=2,
        lines=lines,
    )


def write_library(output_directory, title_count):
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(5000)]
    for index in range(title_count):
        name, content = f"show{index // 100}/episode{index}.mkv", rng.randbytes(16).hex()
        result = TitleResult(
            status="ok",
            warnings=[],
            source=SourceInfo(
                Path("/media", name), 1320.0, Fraction(25), None, "en", content=content
            ),
            scenes=[create_scene(rng, words, rank) for rank in range(1, 11)],
            rejected=[],
            overview=dict.fromkeys(["laughter", "humor", "distress"], "0123456789" * 24),
        )
        title = StoredResult(output_directory / name, assign_scene_ids(result))
        write_result(title.directory, title.result)
        (title.directory / "posters").mkdir()
        if index % 10 == 0:
            record_decision(ReviewedScene(title, title.result.scenes[0]), Change("keep"))


def report(label, process, start_time, end_time=None, cpu_seconds=None):
    """Wait for `process`. Times that are not given are taken when it exits."""
    _, _, usage = os.wait4(process.pid, 0)
    seconds = (end_time or time.perf_counter()) - start_time
    cpu_seconds = cpu_seconds or usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.2f} s, {cpu_seconds:.2f} s of CPU, {usage.ru_maxrss / 1000:.0f} MB")


def measure_export(label, output_directory):
    start_time = time.perf_counter()
    command = [*PROGRAM, "export", output_directory, "--top", "20", "--timeline", "edl"]
    report(label, subprocess.Popen(command, stdout=subprocess.DEVNULL), start_time)


def measure_review(page, output_directory):
    start_time = time.perf_counter()
    command = [*PROGRAM, "review", output_directory, "--no-browser"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    address = process.stdout.readline().strip()
    page.goto(address, wait_until="commit")
    scene_id = page.locator("article").first.get_attribute("data-scene")
    end_time, durations = time.perf_counter(), []
    cpu_seconds = sum(psutil.Process(process.pid).cpu_times()[:2])
    page.goto("about:blank")
    for rating in [1, 2, 3, 4, 5, 0] * 3:
        request_time = time.perf_counter()
        assert page.request.post(f"{address}scenes/{scene_id}/decide", data={"rating": rating}).ok
        durations.append(time.perf_counter() - request_time)
    process.terminate()
    report("first screen, from starting review", process, start_time, end_time, cpu_seconds)
    print(f"decision: median {1000 * statistics.median(durations):.0f} ms")


def main(work, title_count=10_000):
    output_directory = Path(work, f"results{title_count}")
    if not output_directory.exists():
        write_library(output_directory, int(title_count))
    Database(output_directory).path.unlink(missing_ok=True)
    measure_export("export --top 20, building the catalog", output_directory)
    measure_export("export --top 20", output_directory)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        measure_review(browser.new_page(), output_directory)
    for path in (output_directory / "index.html", Database(output_directory).path):
        print(f"{path.suffix}: {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
