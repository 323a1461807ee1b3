"""TransNetV2 (Souček and Lokoč, 2020), with configurable width."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from funnyscenes_export.architectures.change_profile import ChangeProfile

DILATIONS = (1, 2, 4, 8)
STAGE_COUNT = 3
LOOKUP_FRAMES = 101
SIMILARITY_FEATURES = 128
FINAL_PIXELS = 3 * 6
COLOUR_BINS = 8**3

PUBLISHED_SHAPE: dict[str, Any] = {"filters": 16, "hidden": 1024}
NARROW_SHAPE: dict[str, Any] = {"filters": 4, "hidden": 128, "change_profile": True}


class FactorizedConv3d(nn.Conv3d):
    """A purely spatial or purely temporal 3D convolution. Training uses the equivalent 2D
    convolution, which is several times faster in PyTorch."""

    def __init__(self, in_channels: int, out_channels: int, dilation: int | None = None) -> None:
        if dilation is None:
            super().__init__(in_channels, out_channels, (1, 3, 3), padding=(0, 1, 1), bias=False)
        else:
            padding = dilation, 0, 0
            super().__init__(
                in_channels, out_channels, (3, 1, 1), 1, padding, (dilation, 1, 1), bias=False
            )

    def forward(self, video: Tensor) -> Tensor:
        if not self.training:
            return super().forward(video)
        if self.kernel_size[0] == 1:
            return _apply_per_frame(
                partial(functional.conv2d, weight=self.weight[:, :, 0], padding=1), video
            )
        flattened = video.flatten(3).contiguous(memory_format=torch.channels_last)
        dilation = self.dilation[0]
        convolved = functional.conv2d(
            flattened, self.weight[..., 0], None, 1, (dilation, 0), (dilation, 1)
        )
        return convolved.view(*convolved.shape[:3], *video.shape[3:])


def _apply_per_frame(layer: Callable[[Tensor], Tensor], video: Tensor) -> Tensor:
    frames = layer(video.permute(0, 2, 3, 4, 1).flatten(0, 1).permute(0, 3, 1, 2))
    return frames.view(len(video), -1, *frames.shape[1:]).transpose(1, 2)


class DilatedCell(nn.Module):
    """Four separable convolutions with temporal dilations 1, 2, 4 and 8.

    Their spatial convolutions have the same input, so they are fused into one.
    """

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.spatial = FactorizedConv3d(channels, 8 * filters)
        self.temporal = nn.ModuleList(
            FactorizedConv3d(2 * filters, filters, dilation) for dilation in DILATIONS
        )
        self.norm = nn.BatchNorm3d(4 * filters, eps=1e-3)

    def forward(self, video: Tensor) -> Tensor:
        parts = self.spatial(video).chunk(len(DILATIONS), dim=1)
        branches = [conv(part) for conv, part in zip(self.temporal, parts, strict=True)]
        normalized: Tensor = self.norm(torch.cat(branches, dim=1))
        return normalized


class PairedCell(nn.Module):
    """A trained `DilatedCell`, reparameterized for int8 kernels.

    Split and Concat on few channels cost more than the convolutions. Dilations d and 2d therefore
    share one sparse 5-tap kernel that writes to all output channels.
    """

    @torch.no_grad()
    def __init__(self, cell: DilatedCell) -> None:
        super().__init__()
        width, norm = cell.norm.num_features, cell.norm
        self.pairs = nn.ModuleList()
        for pair, spatial_weight in enumerate(cell.spatial.weight.chunk(2)):
            step = DILATIONS[2 * pair]
            spatial = FactorizedConv3d(cell.spatial.in_channels, width)
            spatial.weight.copy_(spatial_weight)
            temporal = nn.Conv3d(width, width, (5, 1, 1), 1, (2 * step, 0, 0), (step, 1, 1))
            temporal.weight.zero_()
            for half, taps in enumerate((slice(1, 4), slice(0, 5, 2))):
                branch = 2 * pair + half
                block = temporal.weight.chunk(len(DILATIONS))[branch].chunk(2, dim=1)[half]
                block[:, :, taps] = cell.temporal.get_parameter(f"{branch}.weight")
            nn.init.zeros_(temporal.get_parameter("bias"))
            self.pairs.append(nn.Sequential(spatial, temporal))
        shift = norm.eval()(torch.zeros(1, width, 1, 1, 1)).flatten()
        scale = norm(torch.ones(1, width, 1, 1, 1)).flatten() - shift
        for pair in range(2):
            self.pairs.get_parameter(f"{pair}.1.weight").mul_(scale.view(-1, 1, 1, 1, 1))
        self.pairs.get_parameter("0.1.bias").copy_(shift)

    def forward(self, video: Tensor) -> Tensor:
        return torch.add(self.pairs[0](video), self.pairs[1](video))


def pair_dilations(model: TransNetV2) -> TransNetV2:
    for name, cell in list(model.named_modules()):
        if isinstance(cell, DilatedCell):
            model.set_submodule(name, PairedCell(cell))
    return model


class Stage(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.cells = nn.ModuleList(
            [DilatedCell(channels, filters), DilatedCell(4 * filters, filters)]
        )

    def forward(self, video: Tensor) -> Tensor:
        shortcut = self.cells[0](video).relu()
        video = self.cells[1](shortcut).relu() + shortcut
        if self.training:
            return _apply_per_frame(nn.AvgPool2d(2), video)
        return functional.avg_pool3d(video, (1, 2, 2))


class NeighbourSimilarity(nn.Module):
    """Encodes each frame's cosine similarity to the 50 frames on either side."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(LOOKUP_FRAMES, SIMILARITY_FEATURES)

    def forward(self, features: Tensor) -> Tensor:
        batch_size, frame_count, _ = features.shape
        normalized = functional.normalize(features, dim=2)
        padded = functional.pad(normalized @ normalized.transpose(1, 2), (LOOKUP_FRAMES // 2,) * 2)
        rows = torch.arange(frame_count, device=features.device)[:, None]
        columns = rows + torch.arange(LOOKUP_FRAMES, device=features.device)
        return functional.relu(self.linear(padded.gather(2, columns.expand(batch_size, -1, -1))))


class TransNetV2(nn.Module):
    def __init__(self, filters: int, hidden: int, change_profile: bool = False) -> None:
        super().__init__()
        widths = [4 * filters * 2**stage for stage in range(STAGE_COUNT)]
        self.stages = nn.ModuleList(
            Stage(channels, width // 4)
            for channels, width in zip([3, *widths[:-1]], widths, strict=True)
        )
        self.projection = nn.Linear(sum(widths), SIMILARITY_FEATURES)
        self.learned_similarity = NeighbourSimilarity()
        self.colour_similarity = NeighbourSimilarity()
        self.change = ChangeProfile(hidden) if change_profile else None
        features = 2 * SIMILARITY_FEATURES + widths[-1] * FINAL_PIXELS
        self.hidden = nn.Linear(features, hidden)
        self.dropout = nn.Dropout(0.1)
        self.cut = nn.Linear(hidden, 1)
        self.transition = nn.Linear(hidden, 1)
        nn.init.constant_(self.cut.bias, -3)  # initialize to the low prior of a cut

    def logits(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Return per-frame cut and transition logits for uint8 [B, T, 27, 48, 3]."""
        video = frames.permute(0, 4, 1, 2, 3).float() / 255
        pooled_features = []
        for stage in self.stages:
            video = stage(video)
            pooled_features.append(video.mean(dim=(3, 4)))
        histograms = _compute_colour_histograms(frames)
        features = [
            self.colour_similarity(histograms),
            self.learned_similarity(
                self.projection(torch.cat(pooled_features, dim=1).transpose(1, 2))
            ),
            video.permute(0, 2, 3, 4, 1).flatten(2),
        ]
        hidden = self.hidden(torch.cat(features, dim=2))
        if self.change:
            hidden = hidden + self.change(frames, histograms)
        hidden = self.dropout(hidden.relu())
        return self.cut(hidden).squeeze(2), self.transition(hidden).squeeze(2)

    def forward(self, frames: Tensor) -> dict[str, Tensor]:
        cut, transition = self.logits(frames)
        # The published model's decision rule uses only the first head.
        return {"cut": cut.sigmoid(), "transition": (transition if self.change else cut).sigmoid()}


def _compute_colour_histograms(frames: Tensor) -> Tensor:
    levels = (frames.flatten(2, 3).float() / 32).int()
    bins = (levels[..., 0] * 64 + levels[..., 1] * 8 + levels[..., 2]).long()
    counts = torch.zeros(*bins.shape[:2], COLOUR_BINS, device=frames.device)
    return counts.scatter_add(2, bins, torch.ones_like(bins, dtype=counts.dtype)) / bins.shape[2]
