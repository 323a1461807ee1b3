"""Frame-difference features at several temporal offsets, added to the narrow TransNetV2.

Learning these features from pixels needs long training. Given as inputs, they let a few small
convolutions separate cuts from flashes, pans and dissolves.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

FRAME_OFFSETS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36)
_FEATURES_PER_OFFSET = 7
_NOISE_FLOOR = 2e-5  # mean squared difference due to compression noise


class ChangeProfile(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.read = nn.Conv1d(_FEATURES_PER_OFFSET * len(FRAME_OFFSETS) + 2, width, 5, padding=2)
        self.context = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
            for dilation in (1, 2, 4, 8)
        )

    def forward(self, frames: Tensor, histograms: Tensor) -> Tensor:
        with torch.autocast(frames.device.type, enabled=False):
            hidden = self.read(_compute_difference_features(frames, histograms).transpose(1, 2))
            for conv in self.context:
                hidden = hidden + conv(hidden.relu())
        features: Tensor = hidden.transpose(1, 2)
        return features


def _compute_difference_features(frames: Tensor, histograms: Tensor) -> Tensor:
    """Return [B, T, features] that compare pairs of frames at each of `FRAME_OFFSETS`."""
    batch_size, frame_count = frames.shape[:2]
    pixels = frames.flatten(0, 1).permute(0, 3, 1, 2).float() / 255
    downsampled = functional.avg_pool2d(pixels[:, :, 1:25], 2)
    grey = downsampled.mean(dim=1)
    edges = torch.cat(
        [(grey[:, 1:] - grey[:, :-1]).flatten(1), (grey[..., 1:] - grey[..., :-1]).flatten(1)], 1
    )
    centred = downsampled - downsampled.mean(dim=(2, 3), keepdim=True)
    quadrants = downsampled.reshape(batch_size, frame_count, 3, 2, 6, 2, 12).permute(
        0, 3, 5, 1, 2, 4, 6
    )

    offsets = torch.tensor(FRAME_OFFSETS, device=frames.device)
    starts = torch.arange(frame_count, device=frames.device)[:, None] - (offsets - 1) // 2
    first, middle, last = (
        indices.clamp(0, frame_count - 1)
        for indices in (starts, starts + offsets // 2, starts + offsets)
    )

    def gather_pairs(distances: Tensor, source: Tensor = first, target: Tensor = last) -> Tensor:
        return distances.flatten(-2)[..., source * frame_count + target]

    def compute_dissimilarity(vectors: Tensor, epsilon: float) -> Tensor:
        vectors = vectors.reshape(batch_size, frame_count, -1)
        normalized = vectors / (vectors.square().sum(dim=2, keepdim=True) + epsilon).sqrt()
        return (gather_pairs(_compute_squared_distances(normalized)) + 2e-3).log() / 2 + 1

    quadrant_distances = _compute_squared_distances(
        quadrants.reshape(batch_size, 4, frame_count, -1)
    ) / (3 * 6 * 12)
    frame_distances = quadrant_distances.mean(dim=1)
    endpoint_distances = gather_pairs(frame_distances)
    # The middle frame of a dissolve is the mean of its first and last frames.
    blend_residual = (
        gather_pairs(frame_distances, target=middle) + gather_pairs(frame_distances, middle)
    ) / 2 - endpoint_distances / 4
    features = [
        (endpoint_distances + _NOISE_FLOOR).log() / 3 + 2,
        (gather_pairs(quadrant_distances).amin(dim=1) + _NOISE_FLOOR).log() / 3 + 2,
        ((blend_residual.relu() + _NOISE_FLOOR) / (endpoint_distances + 4 * _NOISE_FLOOR)).log()
        + 1.4,
        (gather_pairs(frame_distances, target=middle) + _NOISE_FLOOR).log()
        - (gather_pairs(frame_distances, middle) + _NOISE_FLOOR).log(),
        compute_dissimilarity(centred, 0.02),
        compute_dissimilarity(edges, 0.005),
        compute_dissimilarity(histograms, 0.0),
        (centred.square().mean(dim=(1, 2, 3)).view(batch_size, frame_count, 1) + _NOISE_FLOOR).log()
        / 2
        + 2,
        2 * downsampled.mean(dim=(1, 2, 3)).view(batch_size, frame_count, 1) - 1,
    ]
    return torch.cat(features, dim=2)


def _compute_squared_distances(vectors: Tensor) -> Tensor:
    """Return the pairwise squared distances, [..., T, T], of `vectors`, [..., T, D]."""
    squared_norms = vectors.square().sum(dim=-1)
    return (
        squared_norms[..., None]
        + squared_norms[..., None, :]
        - 2 * vectors @ vectors.transpose(-1, -2)
    ).relu()
