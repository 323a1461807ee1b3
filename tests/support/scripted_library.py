"""A library of real files, scanned by the real scanner, storage and guardrail. Only the models are
replaced, by a script that says where the scenes and the screams are."""

import csv
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from funnyscenes_edge import Scanner, Settings
from funnyscenes_edge.analysis.audio.detection import Event
from funnyscenes_edge.analysis.text.humor import HumorScores, PassageOdds
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.results import Scene, ScoredLine, Signals, SourceInfo, TitleResult
from funnyscenes_edge.core.settings import Delivery
from funnyscenes_edge.delivery.checks import open_catalog
from funnyscenes_edge.execution.library_export import LazyModels
from funnyscenes_edge.execution.scan_job import run_job
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy, check_clip
from funnyscenes_edge.review.service import ReviewService
from funnyscenes_edge.storage.queries import CatalogQueries

FRAME_RATE, DURATION = 5, 100
CUE_STARTS = range(0, DURATION, 4)
CUE_SECONDS = 3


def load_all_scenes(output_directory):
    return list(CatalogQueries(open_catalog(output_directory)).iterate_all())


def read_title_number(path):
    return int(Path(path).read_bytes()[-4:])


@dataclass
class ScriptedLibrary:
    """Title N says "wNxT" in its cue at T seconds, unless `is_silent`."""

    root: Path
    video: bytes
    pack_directory: Path
    cli: object
    layout: tuple = ((8, 20), (24, 36), (60, 72))
    """The scenes of every title, in seconds, best first."""
    screams: tuple = ()
    analyzed: tuple = ((0, DURATION),)
    is_silent: bool = False

    def __post_init__(self):
        self.media, self.output_directory = self.root / "library", self.root / "results"

    def write_title(self, name, number):
        """All titles have the same size, and differ only in a trailing `free` box."""
        path = self.media / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.video + b"\0\0\0\x0cfree%04d" % number)
        return path

    def swap_files(self, first, second):
        temp_path = (self.media / first).rename(self.media / "temp")
        (self.media / second).rename(self.media / first)
        temp_path.rename(self.media / second)

    def scan(self, subdirectory="", delivery=None, **settings):
        # The script stands for the models, so a change to it must invalidate stored results.
        script = repr((self.layout, self.screams, self.analyzed))
        settings = Settings(skip_chapters=(script,), **settings)
        scanner = Scanner(settings, delivery=delivery, models=self.pack_directory, device="cpu")
        scanner.executor = self
        outcomes = scanner.scan(self.media / subdirectory, self.output_directory)
        assert [outcome.error for outcome in outcomes if outcome.error] == []
        return outcomes

    def run(self, jobs, on_progress):
        """The scanner's executor, in this process."""
        return (run_job(job, None, lambda *_: None) for job in jobs)

    def scan_title(self, runner):
        """Replaces `pipeline.scan.scan_title`."""
        path = runner.source.path
        number = read_title_number(path)
        cues = [
            Line(start, start + CUE_SECONDS, f"Line {start} of {number} says w{number}x{start}.")
            for start in ([] if self.is_silent else CUE_STARTS)
        ]
        lines = [ScoredLine(cue.start, cue.end, cue.text, 0.5, False) for cue in cues]
        evidence = TitleEvidence(
            frame_times=np.arange(DURATION * FRAME_RATE + 1) / FRAME_RATE,
            cuts=[start * FRAME_RATE for start in CUE_STARTS[1:]],
            cues=cues,
            lines=lines,
            humor=HumorScores(np.zeros(len(cues)), PassageOdds(np.zeros(len(cues))), {}, 0.5),
            distress=[Event(time, time + 1, 0.8, "screaming") for time in self.screams],
            analyzed=[Span(*span) for span in self.analyzed],
            unreadable=[],
        )
        scenes = []
        for index, (start, end) in enumerate(self.layout):
            scene = Scene(
                *(float(start), float(end), start * FRAME_RATE, end * FRAME_RATE - 1),
                score=round(0.9 - 0.1 * index - 0.0001 * number, 4),
                signals=Signals(laughter_mean=0.0, laughter_share=0.0, text_humor=0.8, brevity=0.8),
                laughs=0,
                lines=[line for line in lines if start <= line.middle < end],
            )
            policy = GuardrailPolicy.from_settings(runner.settings)
            scenes.append(scene.with_findings(*check_clip(scene, evidence, policy)))
        listed = [scene for scene in scenes if not scene.violations]
        source = SourceInfo(
            *(path, float(DURATION), Fraction(FRAME_RATE), None, "en"),
            width=160,
            height=90,
            audio_streams=runner.source.audio_streams,
        )
        analyzed = "".join(
            "9" if any(start <= time < end for start, end in self.analyzed) else "0"
            for time in np.linspace(0, DURATION, 240, endpoint=False)
        )
        result = TitleResult(
            status="ok",
            warnings=[],
            source=source,
            scenes=[replace(scene, rank=rank) for rank, scene in enumerate(listed, 1)],
            rejected=[scene for scene in scenes if scene.violations],
            overview={"analyzed": analyzed},
        )
        return result, evidence

    def open_service(self):
        service = ReviewService(self.output_directory, Delivery(), LazyModels(self.pack_directory))
        service.catalog.refresh()
        return service

    def find_scene(self, name, start):
        (reviewed,) = [
            reviewed
            for reviewed in load_all_scenes(self.output_directory)
            if (reviewed.source.path.name, reviewed.cut.start) == (name, start)
        ]
        return reviewed

    def export(self, *options):
        """Return the completed command, and the file, start and end of each exported scene."""
        completed = self.cli("export", self.output_directory, "--timeline", "csv", *options)
        path = self.output_directory / "exports/selects.csv"
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines() if path.exists() else [])
        return completed, [
            (
                Path(row["file"]).relative_to(self.media).as_posix(),
                float(row["start"]),
                float(row["end"]),
            )
            for row in rows
        ]
