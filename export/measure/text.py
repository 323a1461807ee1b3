"""The humor model on held-out text: laughter labels, rated films and Russian plays."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from funnyscenes_edge.analysis.text.humor import FLAG_KINDS, HumorScores, score_humor
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.inference.models import Models
from funnyscenes_export.architectures.line_classifier import PASSAGE_TARGETS
from funnyscenes_export.measure.common import Figures, read_json_lines
from funnyscenes_export.training.passages import Passage, load_passages, parse_passage

LINES_PER_SET = 8000  # whole titles, in the file's order, up to about this many lines
LINE_SETS = ("friends", "bbt", "seinfeld", "ted_en", "ted_ru", "standup_en")
PUNCHLINE_SETS = ("urfunny", "mhd_sample")
MAX_LENGTH_RATIO = 1.25


def load_test_passages(path: Path) -> list[Passage]:
    passages = [passage for passage in load_passages(path) if passage.split == "test"]
    line_totals = np.cumsum([len(passage.texts) for passage in passages])
    return passages[: np.searchsorted(line_totals, LINES_PER_SET) + 1]


def measure_humor(data: Path, models: Models) -> Figures:
    yield from _measure_films(read_json_lines(data / "rated" / "whole_films.jsonl.gz"), models)
    plays = load_passages(data / "rated" / "play_passages.jsonl.gz")
    plays = [passage for passage in plays if (passage.split, passage.language) == ("dev", "ru")]
    scores = _score_passages(plays, models)
    yield "Russian plays, dev split: AUC", _compute_auc(plays, "funny", _get_funny(scores))
    for name in (*LINE_SETS, *PUNCHLINE_SETS):
        passages = load_test_passages(data / "text" / f"{name}.jsonl.gz")
        laughs, predicted = _get_punchlines(passages, _score_passages(passages, models))
        yield f"{name}: line AUC", roc_auc_score(laughs, predicted)
        if name in PUNCHLINE_SETS:
            is_funny = predicted > np.median(predicted)
            yield (
                f"{name}: balanced accuracy at the median",
                balanced_accuracy_score(laughs, is_funny),
            )


def compute_matched_auc(scores: Floats, is_positive: Floats, lengths: Floats) -> float:
    """Return the AUC over the pairs whose `lengths` are within `MAX_LENGTH_RATIO`."""
    positive, negative = is_positive == 1, is_positive == 0
    ratios = lengths[positive, np.newaxis] / lengths[negative]
    wins = np.sign(scores[positive, np.newaxis] - scores[negative]) / 2 + 0.5
    return float(wins[np.maximum(ratios, 1 / ratios) <= MAX_LENGTH_RATIO].mean())


def _measure_films(films: Sequence[dict[str, Any]], models: Models) -> Figures:
    passages, scores, matched_aucs = [], [], []
    for film in films:
        defaults = {"title": film["title"], "split": "test"}
        passages += (in_film := [parse_passage(defaults | row) for row in film["passages"]])
        scores += (film_scores := _score_passages(in_film, models))
        if "Comedy" in film["genres"]:
            word_counts = np.array([len(" ".join(item.texts).split()) for item in in_film], float)
            is_funny = np.array([item.targets[0] for item in in_film])
            matched_aucs.append(compute_matched_auc(_get_funny(film_scores), is_funny, word_counts))
    yield "films: length-matched AUC within a comedy", fmean(matched_aucs)
    yield "films: passage AUC", _compute_auc(passages, "funny", _get_funny(scores))
    yield "films: punchline AUC", roc_auc_score(*_get_punchlines(passages, scores))
    for kind in FLAG_KINDS:
        flags = [item.flags[kind].compute_probability(0, len(item.punchline)) for item in scores]
        yield f"films: {kind} AUC", _compute_auc(passages, kind, np.array(flags))


def _score_passages(passages: Sequence[Passage], models: Models) -> list[HumorScores]:
    return [score_humor(passage.texts, passage.language, models) for passage in passages]


def _get_funny(scores: Sequence[HumorScores]) -> Floats:
    return np.array([item.funny.compute_probability(0, len(item.punchline)) for item in scores])


def _get_punchlines(
    passages: Sequence[Passage], scores: Sequence[HumorScores]
) -> tuple[Floats, Floats]:
    """Return the labels and the scores of the labelled lines."""
    labels = np.concatenate([passage.line_targets[:, 0] for passage in passages])
    is_known = ~np.isnan(labels)
    return labels[is_known], np.concatenate([item.punchline for item in scores])[is_known]


def _compute_auc(passages: Sequence[Passage], target: str, scores: Floats) -> float:
    expected = [passage.targets[PASSAGE_TARGETS.index(target)] for passage in passages]
    return float(roc_auc_score(expected, scores))
