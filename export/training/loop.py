"""The shared training loop: seeded, resumable, and on a GPU if one is available."""

import logging
import math
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from funnyscenes_edge.core.resources import count_usable_cores
from funnyscenes_export.checkpoints import Checkpoint, get_trainable_state, save_checkpoint

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
REPORT_COUNT = 10
WARMUP_FRACTION = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingRun:
    output: Path
    steps: int
    seed: int = 0
    minutes: float = math.inf
    """Time limit. The schedule is compressed to fit, which makes the run nondeterministic."""
    start_from: Path | None = None
    """Checkpoint to initialize the weights from."""
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def resume_path(self) -> Path:
        return self.output.with_suffix(".resume")


class _BatchDataset[Batch](Dataset[Batch]):
    """Batch n depends only on the seed and n, so a resumed run gets the same batches."""

    def __init__(self, sample_batch: Callable[[np.random.Generator], Batch], seed: int) -> None:
        self.sample_batch, self.seed = sample_batch, seed

    def __getitem__(self, step: int) -> Batch:
        return self.sample_batch(np.random.default_rng([self.seed, step]))


def fit(
    model: nn.Module,
    sample_batch: Callable[[np.random.Generator], Any],
    compute_loss: Callable[[Any], Tensor],
    run: TrainingRun,
    learning_rate: float,
    weight_decay: float = 0.05,
    report: Callable[[], None] = lambda: None,
) -> None:
    """Train `model` and save it to `run.output`. `report` is called up to `REPORT_COUNT` times."""
    if run.start_from:
        Checkpoint(run.start_from).load_into(model)
    trainable = [tensor for tensor in model.to(DEVICE).parameters() if tensor.requires_grad]
    optimizer = torch.optim.AdamW(trainable, learning_rate, weight_decay=weight_decay, fused=True)
    first_step, elapsed = _load_resume_state(run, model, optimizer)
    on_gpu = DEVICE.type == "cuda"
    # `sample_batch` is a closure and cannot be pickled, so workers require fork.
    worker_count = count_usable_cores() // 2 if on_gpu and sys.platform == "linux" else 0
    batches = DataLoader(
        _BatchDataset(sample_batch, run.seed),
        batch_size=None,
        sampler=range(first_step, run.steps),
        num_workers=worker_count,
        multiprocessing_context="fork" if worker_count else None,
        pin_memory=on_gpu,
    )
    start_time, losses = time.monotonic() - elapsed, []

    def get_progress(steps_done: int) -> float:
        fraction = max(steps_done / run.steps, (time.monotonic() - start_time) / 60 / run.minutes)
        return min(1.0, fraction)

    step, last_report = first_step, int(REPORT_COUNT * get_progress(first_step))
    model.train()
    for step, batch in enumerate(batches, first_step + 1):
        torch.manual_seed(run.seed * run.steps + step)
        optimizer.param_groups[0]["lr"] = learning_rate * _compute_learning_rate_factor(
            get_progress(step)
        )
        with mixed_precision():
            loss = compute_loss(batch)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(trainable, 1.0)
        optimizer.step()
        losses.append(loss.detach())
        if (report_index := int(REPORT_COUNT * get_progress(step))) == last_report:
            continue
        model.eval()
        with torch.no_grad():
            report()
        model.train()
        log.info("step %d: loss %.4f", step, torch.stack(losses).mean().item())
        _save_resume_state(run, model, optimizer, (step, time.monotonic() - start_time))
        last_report, losses = report_index, []
        if report_index == REPORT_COUNT:
            break
    save_checkpoint(model, run.output, {**run.notes, "steps": step, "seed": run.seed})
    run.resume_path.unlink(missing_ok=True)


def get_step(rng: np.random.Generator) -> int:
    """Return the training step that `rng` was seeded for."""
    return int(np.ravel(rng.bit_generator.seed_seq.entropy)[-1])  # type: ignore[attr-defined]


def mixed_precision() -> torch.autocast:
    """Autocast to bfloat16 if the hardware supports it; emulation is slower than float32."""
    is_supported = DEVICE.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_supported)


def _compute_learning_rate_factor(progress: float) -> float:
    return min(1.0, progress / WARMUP_FRACTION) * (1 + math.cos(math.pi * progress)) / 2


def _save_resume_state(
    run: TrainingRun,
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    position: tuple[int, float],
) -> None:
    run.resume_path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = run.resume_path.with_suffix(".unfinished")
    torch.save([get_trainable_state(model), optimizer.state_dict(), position], temp_path)
    temp_path.replace(run.resume_path)


def _load_resume_state(
    run: TrainingRun, model: nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[int, float]:
    """Restore saved state, if any, and return (completed steps, elapsed seconds)."""
    if not run.resume_path.exists():
        return 0, 0.0
    weights, optimizer_state, (step, elapsed) = torch.load(
        run.resume_path, DEVICE, weights_only=True
    )
    model.load_state_dict(weights, strict=False)
    optimizer.load_state_dict(optimizer_state)
    log.info("resuming after step %d", step)
    return step, elapsed
