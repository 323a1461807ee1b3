"""Trains the narrow TransNetV2 on synthetic splices."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from funnyscenes_export.architectures.transnet import NARROW_SHAPE, TransNetV2
from funnyscenes_export.training.footage import load_footage
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit
from funnyscenes_export.training.splices import plan_edits, render

TEXTURE_COUNT = 500
BATCH_NORM_WARMUP_STEPS = 150
LOSS_FRAMES = slice(6, -6)  # frames at the edges of a window lack context


def train_shots(paths: Iterable[Path], run: TrainingRun, batch_size: int = 2) -> None:
    footage = load_footage(paths, TEXTURE_COUNT, np.random.default_rng(run.seed))
    frame_bank = torch.from_numpy(footage.frames).to(DEVICE)
    torch.manual_seed(run.seed)
    torch.backends.cudnn.benchmark = True
    model = TransNetV2(**run.notes.get("shape", NARROW_SHAPE))
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm3d)]

    def compute_loss(plan: dict[str, Tensor]) -> Tensor:
        # Batch statistics are noisy at this batch size, so freeze them after the warm-up.
        for norm in norms:
            norm.train(int(norm.num_batches_tracked or 0) < BATCH_NORM_WARMUP_STEPS)
        plan = {key: values.to(DEVICE, non_blocking=True) for key, values in plan.items()}
        with torch.autocast(DEVICE.type, enabled=False):
            frames = render(frame_bank, plan)
        cut, transition = (logits[:, LOSS_FRAMES].float() for logits in model.logits(frames))
        is_cut = plan["cut"][:, LOSS_FRAMES]
        return cross_entropy(cut, is_cut, weight=1 + is_cut) + 0.3 * cross_entropy(
            transition, plan["transition"][:, LOSS_FRAMES]
        )

    fit(model, partial(plan_edits, footage, batch_size), compute_loss, run, learning_rate=1e-3)
