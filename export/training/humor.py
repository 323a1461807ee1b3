"""Trains and calibrates a humor model's adapters and head."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from funnyscenes_edge.analysis.text.chunks import ChunkEncoder
from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.inference.tokens import TextTokenizer
from funnyscenes_export import hub
from funnyscenes_export.architectures.humor import HumorModel, build_humor_model
from funnyscenes_export.architectures.line_classifier import PASSAGE_TARGETS
from funnyscenes_export.checkpoints import Checkpoint, save_checkpoint
from funnyscenes_export.errors import CheckpointError
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit, mixed_precision
from funnyscenes_export.training.passages import Passage
from funnyscenes_export.training.text_batches import ChunkSampler, Corpus

BATCH_SIZE = 32 if DEVICE.type == "cuda" else 12
PASSAGE_LOSS_WEIGHTS = (1.0, 0.5, 0.3, 0.5, 0.5, 0.4, 0.4, 0.5)  # for PASSAGE_TARGETS
LEARNING_RATE = 1e-3
LINE_LOSS_WEIGHT = 0.25
MIN_CALIBRATION_POSITIVES = 20

log = logging.getLogger(__name__)


def choose_architecture(multilingual: bool, paper: bool, start_from: Path | None) -> dict[str, Any]:
    """Return the notes that describe the model. Weights to train further bring their own."""
    if start_from:
        notes = Checkpoint(start_from).notes
        if notes.get("encoder") not in hub.TEXT_ENCODERS:
            raise CheckpointError(f"{start_from} does not name a supported text encoder")
        return notes
    if paper:
        return {"encoder": hub.BERT.source, "apart": True}
    if multilingual:
        return {"encoder": hub.MINILM.source, "layers": 12, "frozen_layers": 8}
    return {"encoder": hub.ROBERTA.source, "layers": 8, "frozen_layers": 4}


def train_humor(corpora: Sequence[Corpus], encoder_directory: Path, run: TrainingRun) -> None:
    """`run.notes` name the architecture, as `build_humor_model` reads them."""
    torch.manual_seed(run.seed)
    model = build_humor_model(encoder_directory, run.notes)
    sampler = make_sampler(corpora, encoder_directory / "tokenizer.json", type(model))
    rated = [corpus for corpus in corpora if corpus.supervision == "ratings"]
    languages = {passage.language for corpus in corpora for passage in corpus.train}
    notes = {
        **run.notes,
        "languages": sorted(languages.union(run.notes.get("languages", ()))),
        "has_flags": bool(rated) and "apart" not in run.notes,
    }

    def compute_loss(parts: list[dict[str, Tensor]]) -> Tensor:
        return torch.stack([_compute_loss(model, part) for part in parts]).mean()

    def report() -> None:
        for name, passages in _group_dev_passages(rated).items():
            logits, targets = _predict_passages(model, sampler, passages)
            aucs = (
                f"{target} {roc_auc_score(expected, scores):.3f}"
                for target, expected, scores in zip(
                    PASSAGE_TARGETS, targets.T, logits.T, strict=False
                )
                if 0 < expected.mean() < 1
            )
            log.info("%s dev AUC: %s", name, ", ".join(aucs))

    fit(model, sampler, compute_loss, replace(run, notes=notes), LEARNING_RATE, report=report)
    dev = [passage for corpus in rated for passage in corpus.dev]
    if dev:
        calibration = _fit_calibration(*_predict_passages(model.eval(), sampler, dev))
        save_checkpoint(
            model, run.output, Checkpoint(run.output).notes | {"calibration": calibration}
        )


def make_sampler(
    corpora: Sequence[Corpus],
    tokenizer: Path,
    model: type[HumorModel],
    batch_size: int = BATCH_SIZE,
) -> ChunkSampler:
    encoder = ChunkEncoder(TextTokenizer(tokenizer.read_bytes()))
    return ChunkSampler(corpora, encoder, model.chunk_lines, model.max_lines, batch_size)


def _compute_logits(model: HumorModel, batch: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """Return the logits of each line, and of each chunk: its lines' odds add up."""
    tokens, line = (torch.as_tensor(batch[name], device=DEVICE) for name in ("tokens", "line"))
    line_logits = model.compute_logits(tokens, line)[0].float()
    is_padding = torch.arange(model.max_lines, device=DEVICE) > line.amax(dim=1, keepdim=True)
    return line_logits, line_logits[..., 1:].masked_fill(is_padding[..., None], -1e4).logsumexp(1)


def _compute_loss(model: HumorModel, batch: Mapping[str, Tensor]) -> Tensor:
    def sum_losses(logits: Tensor, name: str, weights: Tensor) -> Tensor:
        expected = batch[name].to(DEVICE)[..., : logits.shape[-1]]
        weights = ~expected.isnan() * weights[: logits.shape[-1]]
        return cross_entropy(logits, expected.nan_to_num(), weights, reduction="sum")

    line_logits, passage_logits = _compute_logits(model, batch)
    line_logits = line_logits.clone()
    line_logits[..., 0] += batch["offset"].to(DEVICE)[:, None]
    weights = torch.tensor([1.0, *PASSAGE_LOSS_WEIGHTS], device=DEVICE)
    line_loss = LINE_LOSS_WEIGHT * sum_losses(line_logits, "line_targets", weights)
    return (line_loss + sum_losses(passage_logits, "targets", weights[1:])) / len(line_logits)


def _group_dev_passages(corpora: Sequence[Corpus]) -> dict[str, list[Passage]]:
    groups: dict[str, list[Passage]] = {}
    for corpus in corpora:
        for passage in corpus.dev:
            groups.setdefault(f"{corpus.name} ({passage.language})", []).append(passage)
    return groups


@torch.no_grad()
def _predict_passages(
    model: HumorModel, sampler: ChunkSampler, passages: Sequence[Passage]
) -> tuple[Array, Array]:
    """Return the logits and the targets of `passages`."""
    batches = map(sampler.encode_chunks, batched(map(sampler.fit_to_chunk, passages), BATCH_SIZE))
    with mixed_precision():
        logits = torch.cat([_compute_logits(model, batch)[1] for batch in batches])
    return logits.cpu().numpy(), np.stack([passage.targets for passage in passages])


def _fit_calibration(logits: Array, targets: Array) -> dict[str, list[float]]:
    """Return Platt's scale and bias for each target that has enough positive examples."""
    calibration = {}
    for name, scores, expected in zip(PASSAGE_TARGETS, logits.T, targets.T, strict=False):
        if MIN_CALIBRATION_POSITIVES <= expected.sum() < len(expected):
            fitted = LogisticRegression().fit(scores[:, np.newaxis], expected)
            if (scale := float(fitted.coef_[0, 0])) > 0:
                calibration[name] = [round(scale, 4), round(float(fitted.intercept_[0]), 4)]
    return calibration
