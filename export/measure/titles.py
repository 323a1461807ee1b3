"""Shots and scenes in the labelled films, and whole scans of the live-action clips."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sklearn.metrics import roc_auc_score

from funnyscenes_edge.analysis.text.utterances import extract_lines, split_words
from funnyscenes_edge.core.cache import StageCache
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.settings import Settings, Tracks
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.pipeline.evaluation import count_word_errors, evaluate_title
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_edge.pipeline.stages import dialogue
from funnyscenes_export.measure.common import Figures, read_csv


def measure_video(data: Path, models: Models) -> Figures:
    for name, kind in (("tv_news", "shots"), ("ngc_promo", "shots"), ("big_buck_bunny", "scenes")):
        film = data / "films" / name
        fields, _ = evaluate_title(film / f"{name}.mp4", models, **{kind: film / f"{kind}.csv"})
        yield from ((f"{name} {kind}: {figure}", value) for figure, value in fields[kind].items())


def measure_live_clips(data: Path, models: Models) -> Figures:
    """Scan each clip with its subtitles and without."""
    best_scores: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    error_count = word_count = 0
    for row in read_csv(data / "live" / "labels.csv"):
        path, cache = data / "live" / row["file"], StageCache()
        runners = {
            name: StageRunner(path, models, Settings(tracks=Tracks(subtitles=choice)), cache)
            for name, choice in (("with", "auto"), ("without", "none"))
        }
        if row["kind"] == "sitcom":
            expected = _to_words(extract_lines(read_subtitles(path.with_suffix(".srt"))))
            actual = _to_words(runners["without"].run(dialogue.dialogue).lines)
            error_count += count_word_errors(expected, actual)
            word_count += len(expected)
        if row["funny"] == "0" or (row["funny"] == "1" and row["kind"] == "sitcom"):
            for name, runner in runners.items():
                score = max((scene.score for scene in scan_title(runner)[0].scenes), default=0.0)
                best_scores[name].append((row["funny"] == "1", score))
    for name, pairs in best_scores.items():
        auc = roc_auc_score(*zip(*pairs, strict=True))
        yield f"sitcoms against not funny, {name} subtitles: AUC", auc
    yield "word error rate on the sitcom clips", error_count / word_count


def _to_words(lines: Iterable[Line]) -> list[str]:
    return split_words(" ".join(line.text for line in lines))
