"""Memory use of `watch` over 500 new files, and the time to rescan 1,000 unchanged titles.

python benchmarks/library.py DATA WORK
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from footage import run_ffmpeg

PROGRAM = Path(sys.executable).with_name("funnyscenes-edge")
WATCHED_FILE_COUNT, TITLE_COUNT = 500, 1000


def time_scan(directory, output_directory):
    start_time = time.perf_counter()
    subprocess.run(
        [PROGRAM, "scan", directory, "--out", output_directory], capture_output=True, check=True
    )
    return time.perf_counter() - start_time


def measure_watch_memory(clip, library, output_directory):
    short_clip = run_ffmpeg(
        "-ss", 5, "-i", clip, "-t", 1, "-s", "160x90", output=library.with_name("brief.mp4")
    )
    library.mkdir()
    for index in range(WATCHED_FILE_COUNT):  # a unique trailer defeats deduplication
        (library / f"{index}.mp4").write_bytes(
            short_clip.read_bytes() + b"\0\0\0\x0cfree%04d" % index
        )
    command = [PROGRAM, "watch", library, "--out", output_directory, "--settle", "1"]
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        for completed_count in range(1, WATCHED_FILE_COUNT + 1):
            process.stdout.readline()
            if completed_count % 100 in (10, 90):
                memory = sum(member.memory_info().rss for member in [process, *process.children()])
                print(f"after {completed_count} files: {memory / 1e9:.2f} GB", flush=True)
        process.terminate()


def main(data_directory, work_directory):
    library = work_directory / "library"
    output_directory = work_directory / "out"
    clip = data_directory / "live/scene_2_84.mp4"
    if not library.exists():
        measure_watch_memory(clip, library, output_directory)
        for index in range(WATCHED_FILE_COUNT, TITLE_COUNT):
            for suffix in (".mp4", ".srt"):
                shutil.copyfile(clip.with_suffix(suffix), library / f"{index}{suffix}")
    for name, scan_arguments in (
        ("one title", (library / "0.mp4", work_directory / "one")),
        ("all", (library, output_directory)),
    ):
        time_scan(*scan_arguments)
        print(f"rescan of {name}: {time_scan(*scan_arguments):.2f} s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
