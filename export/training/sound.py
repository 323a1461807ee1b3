"""Trains the laughter, distress and speech head on the pack's own audio encoder."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.atomic_files import replace_atomically
from funnyscenes_edge.inference.models import Graph, Models
from funnyscenes_export.architectures.sound_head import TARGETS, SoundHead
from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.training.audio_clips import Clip
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit, mixed_precision
from funnyscenes_export.training.mixes import UNKNOWN, Mixer

SEGMENT_STEPS = 50  # 10 s. A mix is one or two segments long, as the runtime's windows are.
MIXES_PER_SHARD = 100
BATCH_SIZE = 48
HARD_NEGATIVES_PER_BATCH, HARD_NEGATIVE_SHARE = 8, 0.08
MINING_STEP_SHARE = 0.2

log = logging.getLogger(__name__)


def train_sound(clips: list[Clip], models: Models, run: TrainingRun, mix_count: int) -> None:
    """Encoding costs far more than the head, so mixes are encoded once and kept on disk until the
    run ends."""
    encoder, directory = models.get_chain("voice")[0], run.output.with_suffix(".mixes")
    shards = encode_mixes(Mixer(clips), encoder, mix_count, run.seed, directory)
    source = models.pack.graphs[encoder.name].source
    fit_head(shards, replace(run, notes={"encoder": source, "mixes": mix_count}))
    shutil.rmtree(directory)


def fit_head(shards: Sequence[Path], run: TrainingRun) -> SoundHead:
    """Train a short-lived head to mine hard negatives, then the final head with those repeated."""
    taps, targets = (
        torch.from_numpy(np.concatenate([np.load(shard)[name] for shard in shards])).to(DEVICE)
        for name in ("taps", "targets")
    )
    shape = {"width": 256, "has_audience": True}
    if run.start_from:
        shape = Checkpoint(run.start_from).notes.get("shape", {})

    def train_head(run: TrainingRun, hard_negatives: Array) -> SoundHead:
        torch.manual_seed(run.seed)
        head = SoundHead(**shape)  # type: ignore[arg-type]

        def sample_batch(rng: np.random.Generator) -> Array:
            rows = rng.integers(len(taps), size=BATCH_SIZE)
            rows[:HARD_NEGATIVES_PER_BATCH] = rng.choice(hard_negatives, HARD_NEGATIVES_PER_BATCH)
            return rows

        def compute_loss(rows: Tensor) -> Tensor:
            logits = head.compute_logits(taps[rows].float()).float()
            expected = targets[rows][..., : len(head.targets)]
            is_known = (expected != UNKNOWN).float()
            return cross_entropy(logits, expected * is_known, is_known)

        fit(head, sample_batch, compute_loss, run, learning_rate=1e-3, weight_decay=0.2)
        return head.eval()

    mining_run = replace(
        run,
        output=shards[0].with_name("mining.safetensors"),
        steps=max(1, round(MINING_STEP_SHARE * run.steps)),
        minutes=MINING_STEP_SHARE * run.minutes,
    )
    hard_negatives = _mine_hard_negatives(
        train_head(mining_run, np.arange(len(taps))), taps, targets
    )
    minutes, notes = run.minutes * (1 - MINING_STEP_SHARE), {**run.notes, "shape": shape}
    return train_head(replace(run, minutes=minutes, notes=notes), hard_negatives)


def encode_mixes(
    mixer: Mixer, encoder: Graph, mix_count: int, seed: int, directory: Path
) -> list[Path]:
    """Write the encoder's taps and the targets of random mixes. Existing shards are kept."""
    shards = []
    for first_mix in range(0, mix_count, MIXES_PER_SHARD):
        shards.append(path := directory / f"{seed}-{first_mix}.npz")
        if not path.exists():
            end = min(mix_count, first_mix + MIXES_PER_SHARD)
            _encode_shard(
                mixer, encoder, end - first_mix, np.random.default_rng([seed, first_mix]), path
            )
            log.info("encoded %d of %d mixes", end, mix_count)
    return shards


def _encode_shard(
    mixer: Mixer, encoder: Graph, mix_count: int, rng: np.random.Generator, path: Path
) -> None:
    taps: list[Array] = []
    targets: list[Array] = []
    for segment_count in rng.integers(1, 3, mix_count).tolist():
        samples, mix_targets = mixer.draw_mix(segment_count * SEGMENT_STEPS, rng)
        encoded = encoder(samples=samples[np.newaxis])["taps"][0].astype(np.float16)
        taps += np.split(encoded, segment_count, axis=1)
        targets += np.split(mix_targets, segment_count)
    with replace_atomically(path) as temp_path, temp_path.open("wb") as file:
        np.savez(file, taps=np.stack(taps), targets=np.stack(targets))


@torch.no_grad()
def _mine_hard_negatives(head: SoundHead, taps: Tensor, targets: Tensor) -> Array:
    """Return the segments with the strongest false alarms of laughter or distress."""
    columns = [TARGETS.index("laughter"), TARGETS.index("distress")]
    with mixed_precision():
        logits = torch.cat(
            [head.compute_logits(batch.float()) for batch in torch.split(taps, BATCH_SIZE)]
        )
    is_negative = (targets[..., columns] == 0).all(dim=1)
    alarms = (logits[..., columns].float().sigmoid().amax(dim=1) * is_negative).amax(dim=1)
    return alarms.topk(max(1, round(HARD_NEGATIVE_SHARE * len(taps)))).indices.cpu().numpy()
