"""Trains the papers' audio models from scratch: the laughter ResNet18 and a small PANNs."""

from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from scipy.signal import resample_poly
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_export.architectures import laughter_resnet
from funnyscenes_export.architectures.panns import MobileNetV1
from funnyscenes_export.architectures.sound_head import DISTRESS_KIND_TARGETS, TARGETS
from funnyscenes_export.training.audio_clips import Clip
from funnyscenes_export.training.loop import DEVICE, TrainingRun, fit
from funnyscenes_export.training.mixes import UNKNOWN, Mixer

RESNET_FILTERS = (16, 32, 32, 32)
_MIX_STEPS, _BATCH_SIZE, _PATCHES_PER_MIX = 30, 8, 4


def train_resnet(clips: list[Clip], run: TrainingRun) -> None:
    torch.manual_seed(run.seed)
    model, mixer = laughter_resnet.LaughterResNet(RESNET_FILTERS), Mixer(clips)

    def compute_loss(batch: list[Tensor]) -> Tensor:
        samples, targets = (tensor.to(DEVICE) for tensor in batch)
        laughs = targets[..., TARGETS.index("laughter")]
        # Oversample laughter: most steps are negative, and each patch is expensive.
        steps = torch.multinomial((laughs > 0) * 4 + 1.0, _PATCHES_PER_MIX)
        # Randomize the dB reference, since a title's peak is rarely within one mix.
        peak = model.mel(samples).amax(dim=(1, 2), keepdim=True)
        patches = model.extract_patches(samples, peak * 10 ** (2 * torch.rand_like(peak) ** 2))
        sampled_patches = patches[torch.arange(len(steps))[:, None], steps].flatten(0, 1)
        return _compute_masked_loss(
            model.classify(sampled_patches[:, None]), laughs.gather(1, steps).flatten()
        )

    run = replace(run, notes={"shape": {"filters": RESNET_FILTERS}})
    fit(model, lambda rng: _sample_batch(mixer, laughter_resnet.RATE, rng), compute_loss, run, 3e-3)


def train_panns(clips: list[Clip], run: TrainingRun) -> None:
    torch.manual_seed(run.seed)
    model, mixer = MobileNetV1(SAMPLE_RATE), Mixer(clips)
    torch.nn.init.constant_(model.fc_audioset.bias, -3)

    def compute_loss(batch: list[Tensor]) -> Tensor:
        samples, targets = (tensor.to(DEVICE) for tensor in batch)
        outputs, distress_index = model(samples), TARGETS.index("distress")
        kind_loss = _compute_masked_loss(
            outputs["distress_kind"], targets[..., DISTRESS_KIND_TARGETS]
        )
        return _compute_masked_loss(outputs["distress"], targets[..., distress_index]) + kind_loss

    fit(model, lambda rng: _sample_batch(mixer, SAMPLE_RATE, rng), compute_loss, run, 5e-4)


def _sample_batch(mixer: Mixer, sample_rate: int, rng: Generator) -> list[Array]:
    samples, targets = zip(
        *(mixer.draw_mix(_MIX_STEPS, rng) for _ in range(_BATCH_SIZE)), strict=True
    )
    return [resample_poly(np.stack(samples), sample_rate, SAMPLE_RATE, axis=1), np.stack(targets)]


def _compute_masked_loss(probabilities: Tensor, expected: Tensor) -> Tensor:
    is_known = (expected != UNKNOWN).float()
    with torch.autocast(DEVICE.type, enabled=False):
        return binary_cross_entropy(
            probabilities.float().clamp(1e-4, 1 - 1e-4), expected * is_known, is_known
        )
