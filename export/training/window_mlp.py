"""Trains paper A's boundary MLP, on the raw features of a window of shots."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from funnyscenes_edge.analysis.video.scenes import build_shot_windows
from funnyscenes_edge.core.arrays import Array
from funnyscenes_export.architectures.boundary import PAPER_HIDDEN, WindowMlp
from funnyscenes_export.errors import DataError
from funnyscenes_export.training.films import Film
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit

BATCH_SIZE = 128


def train_window_mlp(
    films: Sequence[Film],
    inputs: Sequence[str],
    run: TrainingRun,
    neighbours: int = 2,
    hidden: Sequence[int] = PAPER_HIDDEN,
) -> WindowMlp:
    """`inputs` are `picture`, `text` or both."""
    encoders = {name: films[0].sources.get(name) for name in inputs}
    if any(
        film.sources.get(name, "") != source for film in films for name, source in encoders.items()
    ):
        raise DataError(f"all feature files must come from the same encoders: {encoders}")
    widths = {name: films[0].features[name].shape[1] for name in encoders}
    cuts = [(film, shot) for film in films for shot in range(1, len(film.opens_scene))]

    def sample_batch(rng: Generator) -> tuple[dict[str, Array], Array]:
        sampled = [cuts[index] for index in rng.integers(len(cuts), size=BATCH_SIZE)]
        cut_windows = [
            build_shot_windows(film.features, np.array([shot]), neighbours, neighbours)
            for film, shot in sampled
        ]
        windows = {
            name: np.concatenate([window[name] for window in cut_windows]) for name in widths
        }
        return windows, np.array([film.opens_scene[shot] for film, shot in sampled], np.float32)

    torch.manual_seed(run.seed)
    model = WindowMlp(widths, neighbours, hidden)

    def compute_loss(batch: tuple[dict[str, Tensor], Tensor]) -> Tensor:
        windows, scene_starts = batch
        logits = model.logits(**{name: values.to(DEVICE) for name, values in windows.items()})
        return functional.cross_entropy(
            logits.float(), torch.stack([1 - scene_starts, scene_starts], 1).to(DEVICE)
        )

    shape = {"widths": widths, "neighbours": neighbours, "hidden": list(hidden)}
    fit(
        model,
        sample_batch,
        compute_loss,
        replace(run, notes={"shape": shape, "encoders": encoders}),
        1e-4,
    )
    return model.eval().cpu()
