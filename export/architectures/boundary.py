"""Scene boundary classifiers: paper A's MLP on embeddings, and an MLP on shot similarities."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

PAPER_HIDDEN = (8192, 4096, 1024)
SCALES = (1, 2, 4, 8, 16)
CONTEXT_SHOT_COUNT = SCALES[-1]
_ADJACENT_SHOT_COUNT = 3
_MASKED_SIMILARITY = -4.0  # below any valid similarity, in standard deviations


class WindowMlp(nn.Module):
    """Classifies a window of 2N + 1 shots from their `picture` and/or `text` embeddings."""

    def __init__(
        self, widths: Mapping[str, int], neighbours: int, hidden: Sequence[int] = PAPER_HIDDEN
    ) -> None:
        super().__init__()
        self.inputs, self.before, self.after = tuple(sorted(widths)), neighbours, neighbours
        width = (2 * neighbours + 1) * sum(widths.values())
        self.layers = nn.Sequential()
        for size in hidden:
            self.layers.extend([nn.Linear(width, size), nn.ReLU(), nn.Dropout(0.5)])
            width = size
        self.layers.append(nn.Linear(width, 2))

    def logits(self, **windows: Tensor) -> Tensor:
        """Layer-normalize each modality before concatenation, so that neither dominates."""
        normalized = [
            functional.layer_norm(windows[name], windows[name].shape[2:]) for name in self.inputs
        ]
        logits: Tensor = self.layers(torch.cat(normalized, dim=2).flatten(1))
        return logits

    def forward(self, **windows: Tensor) -> dict[str, Tensor]:
        return {"opens_scene": self.logits(**windows).softmax(dim=1)[:, 1]}


class SimilarityMlp(nn.Module):
    """Classifies a cut from the `CONTEXT_SHOT_COUNT` shots on each side.

    Its features are pairwise similarities, standardized within the window, so it is independent of
    the image encoder and of shots outside the window.
    """

    inputs = ("picture", "hues", "seconds", "present")
    before, after = CONTEXT_SHOT_COUNT, CONTEXT_SHOT_COUNT - 1

    def __init__(self, members: int = 8, hidden: int = 48) -> None:
        super().__init__()
        width = (
            3 * (8 * len(SCALES) + 5 * 2 * _ADJACENT_SHOT_COUNT)
            + 2 * _ADJACENT_SHOT_COUNT
            + 4 * len(SCALES)
        )
        self.normalize = nn.BatchNorm1d(width, affine=False)
        # An ensemble of small networks reduces variance on the small labelled set.
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Dropout(0.15),
                nn.Linear(width, hidden),
                nn.GELU(),
                nn.Dropout(0.3),
                nn.Linear(hidden, 1),
            )
            for _ in range(members)
        )

    def compute_member_logits(self, features: Tensor) -> Tensor:
        normalized = self.normalize(features)
        return torch.cat([member(normalized) for member in self.members], dim=1)

    def forward(
        self, picture: Tensor, hues: Tensor, seconds: Tensor, present: Tensor
    ) -> dict[str, Tensor]:
        window = picture, hues, seconds, present
        # Test-time augmentation: the label is invariant under time reversal.
        bidirectional = compute_window_features(
            *(torch.cat([tensor, tensor.flip(1)]) for tensor in window)
        )
        return {
            "opens_scene": self.compute_member_logits(bidirectional)
            .mean(dim=1)
            .view(2, -1)
            .mean(dim=0)
            .sigmoid()
        }


def compute_window_features(
    picture: Tensor, hues: Tensor, seconds: Tensor, present: Tensor
) -> Tensor:
    pair_mask = present[:, None] * present[:, :, None] * (1 - torch.eye(2 * CONTEXT_SHOT_COUNT))
    hue_similarity = _compute_cosine_matrix(hues.sqrt())
    similarities = torch.stack(
        [
            _standardize(_compute_cosine_matrix(picture), pair_mask),
            _standardize(hue_similarity, pair_mask),
            2 * hue_similarity.clamp(0.0, 0.999).atanh() - 2,
        ],
        dim=1,
    )
    pair_mask = pair_mask[:, None]
    masked = torch.where(
        pair_mask > 0,
        similarities.clamp(_MASKED_SIMILARITY, -_MASKED_SIMILARITY),
        _MASKED_SIMILARITY,
    )
    adjacent = slice(
        CONTEXT_SHOT_COUNT - _ADJACENT_SHOT_COUNT, CONTEXT_SHOT_COUNT + _ADJACENT_SHOT_COUNT
    )
    log_durations = (seconds + 0.2).log()
    features = [log_durations[:, adjacent]]
    for scale in SCALES:
        before = slice(CONTEXT_SHOT_COUNT - scale, CONTEXT_SHOT_COUNT)
        after = slice(CONTEXT_SHOT_COUNT, CONTEXT_SHOT_COUNT + scale)
        cross_block = masked[:, :, before, after]
        features += [
            cross_block.amax(dim=(2, 3)),
            _compute_masked_mean(cross_block.amax(dim=3), present[:, None, before], 2),
            _compute_masked_mean(cross_block.amax(dim=2), present[:, None, after], 2),
            cross_block[:, :, -1].amax(dim=2),
            cross_block[:, :, :, 0].amax(dim=2),
        ]
        for rows, columns in ((before, after), (before, before), (after, after)):
            features.append(
                _compute_masked_mean(
                    masked[:, :, rows, columns], pair_mask[:, :, rows, columns], (2, 3)
                )
            )
        for side in (before, after):
            features.append(present[:, side].mean(dim=1, keepdim=True))
            features.append(
                _compute_masked_mean(log_durations[:, None, side], present[:, None, side], 2)
            )
    # Features of the adjacent cuts, and each adjacent shot's similarity to either side.
    for shot in range(adjacent.start, adjacent.stop):
        cut = shot + (shot >= CONTEXT_SHOT_COUNT)
        cross_block, mask = (
            matrix[:, :, cut - 4 : cut, cut : cut + 4] for matrix in (masked, pair_mask)
        )
        features += [
            cross_block.amax(dim=(2, 3)),
            _compute_masked_mean(cross_block, mask, (2, 3)),
            masked[:, :, cut - 1, cut],
            masked[:, :, shot, shot - 8 : shot].amax(dim=2),
            masked[:, :, shot, shot + 1 : shot + 9].amax(dim=2),
        ]
    return torch.cat(features, dim=1)


def _compute_cosine_matrix(vectors: Tensor) -> Tensor:
    normalized = functional.normalize(vectors, dim=2)
    return normalized @ normalized.transpose(1, 2)


def _standardize(similarity: Tensor, pair_mask: Tensor) -> Tensor:
    """Standardize negative log distances, whose distribution is similar across encoders."""
    log_similarity = -(1.002 - similarity).log()
    centred = (
        log_similarity - _compute_masked_mean(log_similarity, pair_mask, (1, 2))[:, None, None]
    )
    return (
        centred
        / (_compute_masked_mean(centred * centred, pair_mask, (1, 2)) + 0.01).sqrt()[:, None, None]
    )


def _compute_masked_mean(values: Tensor, mask: Tensor, axes: int | tuple[int, ...]) -> Tensor:
    return (values * mask).sum(dim=axes) / mask.sum(dim=axes).clamp(min=1)
