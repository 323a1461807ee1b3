"""Trains the scene boundary head on the shot features of labelled films."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from funnyscenes_edge.analysis.video.scenes import build_shot_windows
from funnyscenes_edge.core.arrays import Array
from funnyscenes_export.architectures.boundary import (
    CONTEXT_SHOT_COUNT,
    SimilarityMlp,
    WindowMlp,
    compute_window_features,
)
from funnyscenes_export.spec import run_model
from funnyscenes_export.training.films import Film
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit

EXCERPT_LENGTHS = (3, 6, 12, 24)
BOUNDARY_WEIGHT = 2.5  # positive class weight; puts the best threshold at 0.5
MONTAGES_PER_FILM, SCENES_PER_MONTAGE, MONTAGE_SCENE_LENGTHS = 0.3, 60, (1, 2, 3, 4, 6, 8, 12)
BATCH_SIZE = 512


def build_examples(film: Film, rng: Generator) -> tuple[Tensor, Tensor]:
    """Return features and labels for every cut: forward and reversed, with full context and masked
    to a short excerpt."""
    features, labels = [], []
    for shots, scene_starts in (
        (film.features, film.opens_scene),
        (
            {name: values[::-1] for name, values in film.features.items()},
            np.roll(film.opens_scene[::-1], 1),
        ),
    ):
        cuts = np.arange(1, len(scene_starts))
        full_window = build_shot_windows(shots, cuts, SimilarityMlp.before, SimilarityMlp.after)
        length = rng.choice(EXCERPT_LENGTHS, (len(cuts), 1))
        first = CONTEXT_SHOT_COUNT - rng.integers(1, length)
        excerpt_mask = (np.arange(2 * CONTEXT_SHOT_COUNT) >= first) & (
            np.arange(2 * CONTEXT_SHOT_COUNT) < first + length
        )
        for present in (full_window["present"], full_window["present"] * excerpt_mask):
            window = full_window | {"present": present}
            features.append(
                compute_window_features(
                    *(torch.from_numpy(window[name]) for name in SimilarityMlp.inputs)
                )
            )
            labels.append(torch.from_numpy(scene_starts[cuts]))
    return torch.cat(features), torch.cat(labels)


def train_similarity_mlp(films: Sequence[Film], run: TrainingRun) -> SimilarityMlp:
    rng = np.random.default_rng(run.seed)
    return fit_boundary(
        [build_examples(film, rng) for film in [*films, *build_montages(films, rng)]], run
    )


def build_montages(films: Sequence[Film], rng: Generator) -> list[Film]:
    """Concatenate short runs of shots from unrelated scenes. The labelled films have long scenes,
    and therefore few examples of closely spaced boundaries."""
    montages = []
    for _ in range(round(MONTAGES_PER_FILM * len(films))):
        width = films[int(rng.integers(len(films)))].views.shape[2]
        compatible = [film for film in films if film.views.shape[2] == width]
        segments = []
        for index in rng.integers(len(compatible), size=SCENES_PER_MONTAGE):
            film = compatible[index]
            scene = np.flatnonzero(film.scene_indices == rng.choice(film.scene_indices))
            length = min(len(scene), int(rng.choice(MONTAGE_SCENE_LENGTHS)))
            shots = scene[rng.integers(len(scene) - length + 1) :][:length]
            segments.append(
                {name: film.features[name][shots] for name in ("picture", "hues", "seconds")}
            )
        features = {
            name: np.concatenate([segment[name] for segment in segments]) for name in segments[0]
        }
        scene_starts = np.concatenate(
            [np.arange(len(segment["seconds"])) == 0 for segment in segments]
        )
        montages.append(
            Film(
                "reel", features, scene_starts.astype(np.float32), features["picture"][:, None], {}
            )
        )
    return montages


def compute_average_precision(model: SimilarityMlp | WindowMlp, film: Film) -> float | None:
    """Return the average precision of a boundary model on one film."""
    windows = build_shot_windows(
        film.features, np.arange(1, len(film.opens_scene)), model.before, model.after
    )
    probabilities = run_model(model, {name: windows[name] for name in model.inputs})["opens_scene"]
    expected = film.opens_scene[1:] >= 0.5
    return float(average_precision_score(expected, probabilities)) if expected.any() else None


def fit_boundary(by_film: Sequence[tuple[Tensor, Tensor]], run: TrainingRun) -> SimilarityMlp:
    features, labels = (torch.cat(parts).to(DEVICE) for parts in zip(*by_film, strict=True))
    # Downweight long documentaries, which would otherwise dominate the shorter dramas.
    sample_weights = np.concatenate(
        [np.full(len(film_labels), len(film_labels) ** -0.7) for _, film_labels in by_film]
    )
    cumulative = np.cumsum(sample_weights) / sample_weights.sum()
    torch.manual_seed(run.seed)
    model = SimilarityMlp()

    def compute_loss(rows: Tensor) -> Tensor:
        logits = model.compute_member_logits(features[rows]).float()
        targets = labels[rows, None].expand_as(logits)
        return cross_entropy(logits, targets, pos_weight=torch.tensor(BOUNDARY_WEIGHT))

    def sample_batch(rng: Generator) -> Array:
        return np.searchsorted(cumulative[:-1], rng.random(BATCH_SIZE))

    fit(model, sample_batch, compute_loss, run, learning_rate=3e-3, weight_decay=0.3)
    return model.eval().cpu()
