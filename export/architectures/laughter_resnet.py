"""The ResNet18 laughter detector of Gillick et al. (2021), with its checkpoints' layer names."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_export.architectures.spectrogram import MelPower

RATE, FFT_SIZE, HOP_LENGTH, MEL_COUNT = 8000, 2048, 186, 128
PATCH_FRAMES = 44
_MIN_POWER, _RANGE_DB = 1e-5, 80.0


class ResidualBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, stride, 1)
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, 1, 1)
        self.bn2 = nn.BatchNorm2d(out_channels)
        self.shortcut = nn.Sequential()
        if stride != 1 or in_channels != out_channels:
            self.shortcut.append(nn.Conv2d(in_channels, out_channels, 1, stride, bias=False))
            self.shortcut.append(nn.BatchNorm2d(out_channels))

    def forward(self, image: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(image)).relu()))
        return functional.relu(residual + self.shortcut(image))


def _make_stage(in_channels: int, out_channels: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        ResidualBlock(in_channels, out_channels, stride),
        ResidualBlock(out_channels, out_channels, 1),
    )


class PeakMelPower(nn.Module):
    """Peak mel power, the detector's dB reference. The runtime uses the maximum over a title."""

    def __init__(self) -> None:
        super().__init__()
        self.mel = MelPower(RATE, FFT_SIZE, HOP_LENGTH, MEL_COUNT)

    def forward(self, samples: Tensor) -> dict[str, Tensor]:
        return {"peak": self.mel(samples).amax(dim=(1, 2))}


class LaughterResNet(nn.Module):
    def __init__(self, filters: Sequence[int] = (128, 64, 32, 32)) -> None:
        super().__init__()
        self.mel = MelPower(RATE, FFT_SIZE, HOP_LENGTH, MEL_COUNT)
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64)
        self.block1 = _make_stage(64, filters[0], 1)
        self.block2 = _make_stage(filters[0], filters[1], 2)
        self.block3 = _make_stage(filters[1], filters[2], 2)
        self.block4 = _make_stage(filters[2], filters[3], 2)
        self.bn2, self.linear1 = nn.BatchNorm1d(4 * filters[3]), nn.Linear(4 * filters[3], 32)
        self.bn3, self.linear2 = nn.BatchNorm1d(32), nn.Linear(32, 1)

    def compute_decibels(self, samples: Tensor, peak: Tensor) -> Tensor:
        """Return [B, frames, mels]. As in the original, the amplitude dB formula is applied to
        power."""
        ratio: Tensor = self.mel(samples).clamp(min=_MIN_POWER) / peak.clamp(min=_MIN_POWER)
        return (20 * ratio.log10()).clamp(min=-_RANGE_DB).transpose(1, 2)

    def classify(self, patches: Tensor) -> Tensor:
        """Map [N, 1, 44, 128] patches to N laughter probabilities."""
        image = self.bn1(self.conv1(patches)).relu()
        image = self.block4(self.block3(self.block2(self.block1(image))))
        hidden = self.bn3(self.linear1(self.bn2(functional.avg_pool2d(image, 4).flatten(1))))
        return torch.sigmoid(self.linear2(hidden.relu()))[:, 0]

    def extract_patches(self, samples: Tensor, peak: Tensor) -> Tensor:
        """Extract one patch centred on each step. The original extracts one per frame."""
        decibels, step_samples = self.compute_decibels(samples, peak), RATE // STEPS_PER_SECOND
        centre_frames = (
            torch.arange(samples.shape[1] // step_samples) * step_samples + step_samples // 2
        ) // HOP_LENGTH
        frame_indices = centre_frames[:, None] + torch.arange(PATCH_FRAMES) - PATCH_FRAMES // 2
        return decibels[:, frame_indices.clamp(0, decibels.shape[1] - 1)]

    def forward(self, samples: Tensor, peak: Tensor) -> dict[str, Tensor]:
        laughter = self.classify(
            self.extract_patches(samples, peak).reshape(-1, 1, PATCH_FRAMES, MEL_COUNT)
        )
        return {"laughter": laughter.reshape(samples.shape[0], -1)}
