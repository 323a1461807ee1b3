"""X-CLIP's video encoder and paper A's DINO head."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import XCLIPModel

XCLIP_WIDTH, DINO_WIDTH = 512, 4096
# X-CLIP was trained with ImageNet's statistics, not CLIP's.
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_xclip(model_directory: Path) -> Any:
    return XCLIPModel.from_pretrained(
        model_directory, dtype=torch.float32, attn_implementation="eager"
    )


class DinoHead(nn.Module):
    def __init__(self, hidden: int = 2048, bottleneck: int = 256) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(XCLIP_WIDTH, hidden),
            nn.GELU(),
            nn.Linear(hidden, hidden),
            nn.GELU(),
            nn.Linear(hidden, bottleneck),
        )
        self.directions = nn.Parameter(torch.randn(DINO_WIDTH, bottleneck))

    def forward(self, embedding: Tensor) -> Tensor:
        normalized = functional.normalize(self.mlp(embedding), dim=-1)
        return functional.linear(normalized, functional.normalize(self.directions, dim=1))


class ShotEncoder(nn.Module):
    """Maps uint8 [B, 1 to 8, 224, 224, 3] to one embedding per shot.

    Fewer than 8 frames give the same embedding as repeating them to 8, at lower cost.
    """

    def __init__(self, xclip: Any, head: DinoHead | None = None) -> None:
        super().__init__()
        self.vision = xclip.vision_model
        self.projection = xclip.visual_projection
        self.across_frames = xclip.mit
        self.head = head or nn.Identity()

    def forward(self, stills: Tensor) -> dict[str, Tensor]:
        frame_count, position_count = stills.shape[1], self.vision.config.num_frames
        for layer in self.vision.encoder.layers:
            layer.num_frames = frame_count
        pixels = (stills.float() / 255 - torch.tensor(_MEAN)) / torch.tensor(_STD)
        frames = self.vision(pixel_values=pixels.flatten(0, 1).permute(0, 3, 1, 2)).pooler_output
        by_shot = self.projection(frames).unflatten(0, stills.shape[:2])
        repeated = by_shot[
            :, torch.arange(position_count, device=stills.device) * frame_count // position_count
        ]
        return {"embedding": self.head(self.across_frames(repeated).pooler_output)}
