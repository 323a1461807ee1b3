"""The lists that a scan makes of rated films, each a blank video with its subtitles."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import av
import numpy as np
import pysubs2

from funnyscenes_edge.analysis.text.humor import FLAG_KINDS
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import Scene, TitleResult
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_export.measure.common import Figures, read_json_lines

FRAME_RATE = 4
Film = dict[str, Any]


def measure_lists(data: Path, models: Models) -> Figures:
    films = read_json_lines(data / "rated" / "whole_films.jsonl.gz")
    with tempfile.TemporaryDirectory() as directory:
        paths = (write_blank_title(film, Path(directory, "film.mp4")) for film in films)
        results = [scan_title(StageRunner(path, models))[0] for path in paths]
    return summarize_lists(films, results)


def write_subtitles(film: Film, path: Path) -> None:
    subtitles = pysubs2.SSAFile()
    for cue in film["cues"]:
        start, end = (round(1000 * cue[name]) for name in ("start", "end"))
        subtitles.append(pysubs2.SSAEvent(start, end, cue["text"].replace("\n", r"\N")))
    subtitles.save(str(path))


def write_blank_title(film: Film, path: Path) -> Path:
    write_subtitles(film, path.with_suffix(".srt"))
    frame = av.VideoFrame.from_ndarray(np.zeros((18, 32, 3), np.uint8)).reformat(format="yuv420p")
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", FRAME_RATE, {"preset": "ultrafast", "g": "40", "threads": "1"}
        )
        stream.cctx.width, stream.cctx.height = frame.width, frame.height
        for frame.pts in range(FRAME_RATE * int(max(cue["end"] for cue in film["cues"]) + 5)):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def summarize_lists(films: Sequence[Film], results: Sequence[TitleResult]) -> Figures:
    pairs = list(zip(films, results, strict=True))
    for group, is_comedy in (("comedies", True), ("other films", False)):
        in_group = [pair for pair in pairs if ("Comedy" in pair[0]["genres"]) == is_comedy]
        clips = [(film, scene) for film, result in in_group for scene in result.scenes]
        yield f"{group}: clips", len(clips)
        yield f"{group}: clips a film", len(clips) / len(in_group)
        if clips:
            yield (
                f"{group}: share with a punchline",
                fmean(holds_punchline(*clip) for clip in clips),
            )
            yield f"{group}: mean length", fmean(scene.duration for _, scene in clips)
    listed = [(film, scene) for film, result in pairs for scene in result.scenes]
    rejected = [(film, scene) for film, result in pairs for scene in result.rejected]
    flagged = [scene for film, scene in listed if _get_passage(film, scene)["flags"]]
    clean = [scene for film, scene in listed + rejected if not _get_passage(film, scene)["flags"]]
    yield "rejected clips", len(rejected)
    yield "listed clips from a flagged passage", len(flagged)
    if flagged and clean:
        yield "share of those without a flag", fmean(not _is_marked(scene) for scene in flagged)
        yield "share of clean clips flagged or rejected", fmean(map(_is_marked, clean))


def holds_punchline(film: Film, scene: Span) -> bool:
    return any(
        scene.start <= fmean(passage["times"][index]) < scene.end
        for passage in film["passages"]
        if passage["rating"] >= 2
        for index in passage["punchlines"]
    )


def _get_passage(film: Film, scene: Scene) -> dict[str, Any]:
    """Return the passage that overlaps `scene` the most."""
    passages: list[dict[str, Any]] = film["passages"]
    return max(
        passages, key=lambda row: min(row["end"], scene.end) - max(row["start"], scene.start)
    )


def _is_marked(scene: Scene) -> bool:
    """Profanity is not among the rated flags, so it does not count."""
    return bool(scene.violations) or any(flag.kind in (*FLAG_KINDS, "slur") for flag in scene.flags)
