"""A table of speed ratios, from one run. Requires ffmpeg, the [dev] extra, and the peers:

pip install scenedetect faster-whisper piper-tts
python benchmarks/speed.py DATA WORK [--released PROGRAM] [--executable PROGRAM] [PART...]

The first run writes 15 GB of inputs to WORK. `--released` names the command of release 0.1.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import footage
import psutil
from soundtrack import synthesize_soundtrack

from funnyscenes_edge.analysis.text.utterances import split_words
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.pipeline.evaluation import count_word_errors
from funnyscenes_export.measure.common import read_json_lines
from funnyscenes_export.measure.whole_films import holds_punchline

OURS = sys.executable, "-m", "funnyscenes_edge"
PEERS = sys.executable, Path(__file__).with_name("peers.py")


@dataclass(frozen=True)
class Timing:
    seconds: float
    input_seconds: float
    gigabytes: float
    output: str

    @property
    def speed(self):
        return self.input_seconds / self.seconds


def time_command(input_seconds, *command, core_count=None):
    """Memory is the peak of the program and its workers together."""
    with tempfile.TemporaryFile("w+") as output:
        start_time, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL)
        if core_count:
            process.cpu_affinity(process.cpu_affinity()[:core_count])
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = process, *process.children(recursive=True)
                peak = max(peak, sum(item.memory_info().rss for item in processes))
                process.wait(0.25)
        seconds = time.perf_counter() - start_time
        if process.returncode:
            sys.exit(f"exit status {process.returncode}: {' '.join(map(str, command))}")
        output.seek(0)
        return Timing(seconds, input_seconds, peak / 1e9, output.read())


def print_row(name, timing, baselines=None, note=""):
    ratios = [f"{timing.speed / item.speed:.2f}x {key}" for key, item in (baselines or {}).items()]
    cells = f"{timing.input_seconds / 60:.1f} min", f"{timing.seconds:.1f} s"
    cells += f"{timing.gigabytes:.2f} GB", ", ".join(ratios), note
    print("|", " | ".join((name, *cells)), "|", flush=True)


class Benchmark:
    def __init__(self, data, work, released, executable):
        self.data, self.work, self.released, self.executable = data, work, released, executable
        self.clips = footage.encode_hd_clips(data, work)
        self.excerpt = footage.join_clips(self.clips, 300, work / "excerpt.mp4", seed=1)
        self.episode = footage.join_clips(self.clips, 22 * 60, work / "episode.mp4")
        self.film = read_json_lines(data / "rated" / "whole_films.jsonl.gz")[0]
        speech = synthesize_soundtrack(self.film, work / "speech.wav")
        duration = probe_media(speech).duration
        self.feature = footage.join_clips(self.clips, duration, work / "feature.mp4", 0, speech)
        self.masters = [
            footage.transcode_looped(self.excerpt, options, work / name)
            for name, options in (("prores.mov", footage.PRORES), ("uhd.mp4", footage.UHD))
        ]

    def time_scan(self, path, *options, program=OURS, seconds=None, core_count=None):
        """The output directory is emptied first, so that nothing stored is used."""
        shutil.rmtree(output_directory := self.work / "out", ignore_errors=True)
        command = *program, "scan", path, "--out", output_directory, *options
        return time_command(seconds or probe_media(path).duration, *command, core_count=core_count)

    def read_scenes(self):
        (path,) = (self.work / "out").rglob("scenes.json")
        return json.loads(path.read_bytes())["scenes"]

    def time_scenedetect(self, path):
        command = sys.executable, "-m", "scenedetect", "-q", "-i", path, "detect-adaptive"
        timing = time_command(probe_media(path).duration, *command)
        print_row(f"PySceneDetect, {path.name}", timing)
        return {"PySceneDetect": timing}

    @cached_property
    def baselines(self):
        return self.time_scenedetect(self.excerpt)

    def time_feature(self, name, *arguments):
        timing = self.time_scan(*arguments)
        clips = [Span(scene["start"], scene["end"]) for scene in self.read_scenes()]
        funny_count = sum(holds_punchline(self.film, clip) for clip in clips)
        print_row(name, timing, self.baselines, f"{funny_count} of {len(clips)} funny")

    def time_episode(self, name, *options):
        timing = self.time_scan(self.episode, *options)
        laugh_counts = [scene["laughs"] for scene in self.read_scenes()]
        note = f"{sum(map(bool, laugh_counts))} of {len(laugh_counts)} with a laugh"
        print_row(name, timing, self.baselines, note)

    def run_feature(self):
        self.time_feature("feature with subtitles", self.feature)

    def run_transcribed(self):
        self.time_feature("feature without subtitles", footage.link_without_subtitles(self.feature))

    def run_episode(self):
        self.time_episode("episode")

    def run_exhaustive(self):
        self.time_feature("feature, --exhaustive", self.feature, "--exhaustive")
        self.time_episode("episode, --exhaustive", "--exhaustive")

    def run_masters(self):
        for path in self.masters:
            baselines = self.time_scenedetect(path)
            print_row(f"{path.name}, --top 1", self.time_scan(path, "--top", 1), baselines)

    def run_cores(self):
        print_row("excerpt, one core", single := self.time_scan(self.excerpt, core_count=1))
        name = f"excerpt, {os.process_cpu_count()} cores"
        print_row(name, self.time_scan(self.excerpt), {"one core": single})

    def run_dialogue(self):
        from ctranslate2.converters import TransformersConverter

        if not (model := self.work / "whisper-base").exists():
            converter = TransformersConverter("openai/whisper-base", copy_files=["tokenizer.json"])
            converter.convert(model, quantization="int8")
        path = footage.link_without_subtitles(self.excerpt)
        seconds, cues = probe_media(path).duration, read_subtitles(self.excerpt.with_suffix(".srt"))
        expected = split_words(" ".join(cue.text for cue in cues))

        def format_error_rate(text):
            return f"WER {count_word_errors(expected, split_words(text)) / len(expected):.1%}"

        peer = time_command(seconds, *PEERS, "whisper", path, model, 1)
        print_row("faster-whisper, greedy", peer, note=format_error_rate(peer.output))
        ours = time_command(seconds, *OURS, "dialogue", path, "--json")
        text = " ".join(line["text"] for line in json.loads(ours.output)["lines"])
        print_row("dialogue", ours, {"faster-whisper": peer}, format_error_rate(text))

    def run_start_up(self):
        """Each time is the best of three, so the compiled graphs are cached."""

        def time_warm_scan(*program):
            clip = self.data / "live" / "scene_2_84.mp4"
            timings = [self.time_scan(clip, program=program) for _ in range(3)]
            return min(timings, key=lambda timing: timing.seconds)

        baselines = {"release 0.1": time_warm_scan(self.released)} if self.released else {}
        print_row("one 360p clip", time_warm_scan(*OURS), baselines)
        if self.executable:
            print_row("one 360p clip, executable", time_warm_scan(self.executable))

    def run_short_clips(self):
        directory, joined = footage.cut_short_clips(self.data, 100, 5, self.work)
        print_row("100 clips in one file", single := self.time_scan(joined, "--exhaustive"))
        timing = self.time_scan(directory, seconds=single.input_seconds)
        print_row("100 clips", timing, {"one file": single})

    def run_shots(self):
        timing = time_command(probe_media(self.excerpt).duration, *OURS, "shots", self.excerpt)
        print_row("shots", timing, self.baselines)

    def run_paper(self):
        path = footage.join_clips(self.clips, 60, self.work / "minute.mp4", seed=1)
        timing = time_command(probe_media(path).duration, *PEERS, "paper", path)
        print_row("paper A in PyTorch", timing, self.baselines)


DEFAULT_PARTS = "start_up", "feature", "transcribed", "episode", "dialogue", "masters", "cores"
OPTIONAL_PARTS = "exhaustive", "short_clips", "shots", "paper"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", choices=DEFAULT_PARTS + OPTIONAL_PARTS)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--executable", type=Path)
    arguments = vars(parser.parse_intermixed_args())
    parts = arguments.pop("parts") or DEFAULT_PARTS
    benchmark = Benchmark(**arguments)
    print("| Run | Input | Time | Peak memory | Speed | Quality |")
    print("|---" * 6 + "|")
    for part in parts:
        getattr(benchmark, f"run_{part}")()
