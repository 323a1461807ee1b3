"""Paper A's pre-training: a DINO head with a triplet loss over shots and scenes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from torch import Tensor
from torch.nn import functional

from funnyscenes_edge.core.arrays import Array
from funnyscenes_export.architectures.xclip import DinoHead
from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.errors import DataError
from funnyscenes_export.hub import XCLIP
from funnyscenes_export.training.films import Film
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit

TRIPLETS_PER_FILM, EPOCHS, BATCH_SIZE, MARGIN = 420, 25, 140, 1.0
MAX_NEGATIVE_SCENE_DISTANCE = 3
# Unguided mining: (maximum positive distance, minimum negative distance), in shots.
UNGUIDED_DISTANCES = {"near-3": (3, 10), "near-2": (2, 15), "near-1": (1, 30)}
NMI_SCENE_COUNT = 100


def count_training_steps(films: Sequence[Film]) -> int:
    return EPOCHS * len(films) * TRIPLETS_PER_FILM // BATCH_SIZE


def compute_triplet_masks(film: Film, mining: str) -> tuple[Array, Array]:
    """Return the [anchor, shot] masks of valid positives and valid negatives."""
    shots = np.arange(len(film.opens_scene))
    shot_distance = np.abs(shots - shots[:, np.newaxis])
    if mining in UNGUIDED_DISTANCES:
        max_positive, min_negative = UNGUIDED_DISTANCES[mining]
        return (shot_distance > 0) & (shot_distance <= max_positive), shot_distance >= min_negative
    scene_distance = np.abs(film.scene_indices - film.scene_indices[:, np.newaxis])
    return (shot_distance > 0) & (scene_distance == 0), (scene_distance > 0) & (
        scene_distance <= MAX_NEGATIVE_SCENE_DISTANCE
    )


def train_dino(films: Sequence[Film], mining: str, run: TrainingRun) -> DinoHead:
    _require_xclip(films)
    mined = [(film, *compute_triplet_masks(film, mining)) for film in films]
    usable = [
        (film, positives, negatives, anchors)
        for film, positives, negatives in mined
        if len(anchors := np.flatnonzero(positives.any(axis=1) & negatives.any(axis=1)))
    ]
    if not usable:
        raise DataError(f"no title has enough shots and scenes for {mining} mining")

    def sample_batch(rng: Generator) -> Array:
        triplets = []
        for index in rng.integers(len(usable), size=BATCH_SIZE):
            film, positives, negatives, anchors = usable[index]
            anchor = rng.choice(anchors)
            shots = [
                anchor,
                *(rng.choice(np.flatnonzero(mask[anchor])) for mask in (positives, negatives)),
            ]
            triplets.append(film.views[shots, rng.integers(film.views.shape[1], size=3)])
        return np.stack(triplets)

    torch.manual_seed(run.seed)
    head = DinoHead()

    def compute_loss(triplets: Tensor) -> Tensor:
        anchor, positive, negative = head(triplets.to(DEVICE)).float().unbind(1)
        return functional.triplet_margin_loss(anchor, positive, negative, MARGIN)

    fit(head, sample_batch, compute_loss, run, learning_rate=1e-4)
    return head.eval().cpu()


def apply_head(head: DinoHead, film: Film) -> Film:
    with torch.no_grad():
        picture = head(torch.from_numpy(film.features["picture"])).numpy()
    return replace(film, features=film.features | {"picture": picture})


def apply_saved_head(films: list[Film], checkpoints: Path) -> list[Film]:
    """Apply the DINO head in `checkpoints`, if there is one, to each film's embeddings."""
    weights = Checkpoint(checkpoints / "dino_head.safetensors")
    if not weights.path.exists():
        return films
    head, source = weights.load_into(DinoHead()), f"{XCLIP.source} + {weights.source}"
    _require_xclip(films)
    return [
        replace(apply_head(head, film), sources=film.sources | {"picture": source})
        for film in films
    ]


def _require_xclip(films: Sequence[Film]) -> None:
    if any(film.sources.get("picture") != XCLIP.source for film in films):
        raise DataError("a DINO head requires raw X-CLIP features, from a pack without a DINO head")


def compute_scene_nmi(films: Sequence[Film], seed: int = 0) -> float:
    """Return the NMI between k-means clusters of shots and their scenes, over up to 100 scenes."""
    scenes = [
        film.features["picture"][film.scene_indices == scene]
        for film in films
        for scene in np.unique(film.scene_indices)
    ]
    sampled = [
        scenes[index]
        for index in np.random.default_rng(seed).permutation(len(scenes))[:NMI_SCENE_COUNT]
    ]
    shots = np.concatenate(sampled)
    clusters = KMeans(len(sampled), n_init=5, random_state=seed).fit_predict(
        shots / np.linalg.norm(shots, axis=1, keepdims=True)
    )
    labels = np.repeat(np.arange(len(sampled)), list(map(len, sampled)))
    return float(normalized_mutual_info_score(labels, clusters))
