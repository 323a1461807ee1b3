"""The default humor model: an encoder reads a chunk of lines once, and a head scores each line."""

from typing import Any

from torch import Tensor, nn

from funnyscenes_edge.analysis.text.chunks import NO_LINE
from funnyscenes_edge.analysis.text.humor import FLAG_KINDS
from funnyscenes_export.architectures.text_encoder import (
    encode_tokens,
    make_positions,
    mask_lines,
    pool_mean,
)

PASSAGE_TARGETS = ("funny", "rated_1", "rated_3", *FLAG_KINDS)
"""Labelled for a passage, whose odds are the sum of its lines'. `funny` is a rating of 2 or 3;
the two other ratings are auxiliary targets."""
TARGETS = ("punchline", *PASSAGE_TARGETS)


class LineClassifier(nn.Module):
    max_lines, chunk_lines = 32, 24

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        width = encoder.config.hidden_size
        self.encoder = encoder
        self.head = nn.Sequential(nn.Linear(width, 256), nn.GELU(), nn.Linear(256, len(TARGETS)))
        nn.init.constant_(self.head.get_parameter("2.bias"), -3.5)  # the prior of a line

    def compute_logits(self, tokens: Tensor, line: Tensor) -> tuple[Tensor, Tensor]:
        """Return [B, max_lines, TARGETS] logits, and each chunk's embedding."""
        token_mask = (line != NO_LINE)[:, None]
        states = encode_tokens(self.encoder, tokens, make_positions(tokens), token_mask)
        logits = self.head(pool_mean(states, mask_lines(line, self.max_lines)))
        return logits, pool_mean(states, token_mask).squeeze(1)

    def forward(self, tokens: Tensor, line: Tensor) -> dict[str, Tensor]:
        logits, embedding = self.compute_logits(tokens, line)
        probabilities = logits.sigmoid()
        names = "punchline", "funny", *FLAG_KINDS
        scores = {name: probabilities[..., TARGETS.index(name)] for name in names}
        return scores | {"embedding": embedding}
