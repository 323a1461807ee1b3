"""Each stage's output for one title, scored against a user's labels."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.metrics import average_precision_score, roc_auc_score

from funnyscenes_edge.analysis.audio.steps import to_steps
from funnyscenes_edge.analysis.text.utterances import (
    extract_speech,
    mark_lines_with_laughs,
    split_words,
)
from funnyscenes_edge.analysis.video.metrics import (
    MatchCounts,
    label_scene_starts,
    match_cuts,
    match_scene_starts,
)
from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.errors import InputError, MediaError
from funnyscenes_edge.core.intervals import FrameSpan, Span, merge_spans
from funnyscenes_edge.core.settings import LABEL_KINDS, LAUGH_SOURCES
from funnyscenes_edge.formats.labels import (
    find_label_file,
    read_boundaries,
    read_spans,
    read_transcript,
)
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import analyze_audio
from funnyscenes_edge.pipeline.stages import dialogue, video
from funnyscenes_edge.pipeline.views import Fields, View, find_laughs
from funnyscenes_edge.pipeline.warnings import describe_damage, list_audio_warnings

_TOLERANCE_SECONDS = 0.5  # between an event and its label


def evaluate_title(path: Path, models: Models, **label_files: Path | None) -> View:
    """`label_files` are keyed by kind. Without any, those beside the title are used."""
    runner = StageRunner(path, models)
    if not any(label_files.values()):
        label_files = {kind: find_label_file(path, kind) for kind in LABEL_KINDS}
    if not (files := {kind: file for kind, file in label_files.items() if file}):
        raise InputError(
            f"no {path.stem}.KIND.csv is beside it, for any of {', '.join(LABEL_KINDS)}"
        )
    fields, warnings = Fields(), []
    if files.keys() & {"shots", "scenes"}:
        shots = (
            runner.run(video.shot_features, None)
            if "scenes" in files
            else runner.run(video.shot_list)
        )
        warnings += describe_damage("picture", shots.damage)
        if "shots" in files:
            cuts = [shot.first_frame for shot in shots.shots[1:]]
            fields["shots"] = _to_fields(
                match_cuts(cuts, _read_boundaries(files["shots"], shots.shots))
            )
    for kind, evaluate in _EVALUATORS.items():
        fields |= evaluate(runner, files[kind]) if kind in files else {}
    if files.keys() - {"shots", "scenes"}:
        warnings += list_audio_warnings(runner)
    return fields, warnings


def compute_event_metrics(found: Sequence[Span], labelled: Sequence[Span]) -> Fields:
    def count_unmatched(spans: Sequence[Span], others: Sequence[Span]) -> int:
        return sum(
            not any(span.overlaps(other, _TOLERANCE_SECONDS) for other in others) for span in spans
        )

    found, labelled = merge_spans(found), merge_spans(labelled)
    overlap = sum(span.measure_overlap(label) for span in found for label in labelled)
    duration = sum(span.duration for span in [*found, *labelled])
    missed, false = count_unmatched(labelled, found), count_unmatched(found, labelled)
    counts = MatchCounts(len(labelled), len(found), missed, false)
    return {**vars(counts), "f1_by_time": 2 * overlap / duration if duration else 1.0}


def compute_label_metrics(
    found: Sequence[bool] | Array, labelled: Sequence[bool] | Array
) -> Fields:
    actual, expected = np.asarray(found, bool), np.asarray(labelled, bool)
    masks = expected, actual, expected & ~actual, actual & ~expected
    return _to_fields(MatchCounts(*(int(mask.sum()) for mask in masks)))


def count_word_errors(expected: Sequence[str], actual: Sequence[str]) -> int:
    return int(Levenshtein.distance(expected, actual))


def _compute_auc(scores: Array, expected: Array) -> float | None:
    return float(roc_auc_score(expected, scores)) if 0 < expected.sum() < len(expected) else None


def _to_fields(counts: MatchCounts) -> Fields:
    return {**vars(counts), "f1": counts.f1}


def _read_boundaries(file: Path, shots: Sequence[FrameSpan]) -> list[range]:
    if (boundaries := read_boundaries(file)) and boundaries[-1].start > shots[-1].last_frame:
        raise InputError(f"the labels run past its last frame, {shots[-1].last_frame}")
    return boundaries


def _evaluate_scenes(runner: StageRunner, file: Path) -> Fields:
    shots = runner.run(video.shot_features, None).shots
    probabilities = runner.run(video.scene_probabilities, None)
    expected = label_scene_starts(shots, boundaries := _read_boundaries(file, shots))
    counts = match_scene_starts(probabilities, expected, len(boundaries))
    precision = (
        average_precision_score(expected[1:], probabilities[1:]) if expected[1:].any() else None
    )
    return {"scenes": _to_fields(counts) | {"average_precision": precision}}


def _evaluate_laughter(runner: StageRunner, file: Path) -> Fields:
    """Score the laughs, each laugh source's labels for the utterances, and the humor model, whose
    punchlines should be the lines that get a laugh."""
    labelled, events = merge_spans(read_spans(file)), analyze_audio(runner, None)
    in_laugh = np.zeros(len(events.laughter), bool)
    for span in labelled:
        in_laugh[to_steps(span)] = True
    auc = _compute_auc(events.laughter, in_laugh)
    fields = {"laughter": compute_event_metrics(events.laughs, labelled) | {"auc": auc}}
    if not (lines := runner.run(dialogue.utterances)):
        return fields
    expected = np.array(mark_lines_with_laughs(lines, labelled))
    for source in LAUGH_SOURCES:
        try:
            actual = mark_lines_with_laughs(lines, find_laughs(runner, source))
            fields[f"utterances by {source}"] = compute_label_metrics(actual, expected)
        except MediaError as reason:
            fields[f"utterances by {source}"] = {"declined": str(reason)}
    language = runner.run(dialogue.dialogue).language
    humor = runner.run(dialogue.humor, [line.text for line in lines], language)
    return fields | {"humor": {"lines": len(lines), "auc": _compute_auc(humor.punchline, expected)}}


def _evaluate_distress(runner: StageRunner, file: Path) -> Fields:
    found = analyze_audio(runner, None).distress_events
    return {"distress": compute_event_metrics(found, read_spans(file))}


def _evaluate_dialogue(runner: StageRunner, file: Path) -> Fields:
    expected = split_words(" ".join(map(extract_speech, read_transcript(file))))
    actual = split_words(
        " ".join(line.text for line in runner.run(dialogue.transcript, None, None).lines)
    )
    error_rate = count_word_errors(expected, actual) / max(1, len(expected))
    return {"dialogue": {"words": len(expected), "word_error_rate": error_rate}}


_EVALUATORS: Mapping[str, Callable[[StageRunner, Path], Fields]] = {
    "scenes": _evaluate_scenes,
    "laughter": _evaluate_laughter,
    "distress": _evaluate_distress,
    "dialogue": _evaluate_dialogue,
}
