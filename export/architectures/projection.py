"""Paper B's fusion head, which projects each modality into a shared space."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

SHARED_WIDTH, DROPOUT = 128, 0.1


class ProjectionHead(nn.Module):
    def __init__(self, widths: Mapping[str, int]) -> None:
        super().__init__()
        self.projections = nn.ModuleDict(
            {
                modality: nn.Sequential(
                    nn.BatchNorm1d(width, affine=False),
                    nn.Linear(width, SHARED_WIDTH),
                    nn.GELU(),
                    nn.Dropout(DROPOUT),
                    nn.LayerNorm(SHARED_WIDTH),
                )
                for modality, width in widths.items()
            }
        )
        self.classify = nn.Linear(SHARED_WIDTH * len(widths), 1)

    def logits(self, features: Mapping[str, Tensor]) -> Tensor:
        projected = [project(features[modality]) for modality, project in self.projections.items()]
        logits: Tensor = self.classify(torch.cat(projected, dim=1))
        return logits[:, 0]

    def forward(self, **features: Tensor) -> dict[str, Tensor]:
        return {"punchline": self.logits(features).sigmoid()}
