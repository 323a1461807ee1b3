"""A linear model over hashed word n-grams, ensembled with ColBERT's punchline head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from funnyscenes_edge.analysis.text.chunks import PHRASE_BUCKETS

DOMAINS = ("screen", "talk")
"""Sitcoms and talks have separate weights."""
LINE_OFFSETS = (0, 1, -1)
"""Line offsets that an n-gram contributes to: its own line, the next, and the previous."""


class PhraseScores(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.laugh = nn.Parameter(torch.zeros(PHRASE_BUCKETS, len(DOMAINS) * len(LINE_OFFSETS)))
        self.talk = nn.Parameter(torch.zeros(PHRASE_BUCKETS, 1))
        self.laugh_bias = nn.Parameter(torch.zeros(len(DOMAINS)))
        self.talk_bias = nn.Parameter(torch.zeros(1))

    def forward(self, phrases: Tensor, line_mask: Tensor) -> Tensor:
        """Return each line's laugh logit. `line_mask` is [B, lines, tokens]."""
        token_counts = line_mask.float().sum(dim=2, keepdim=True)
        pooling_weights = line_mask.float() / token_counts.clamp(min=1).sqrt()
        laugh, talk = (
            pooling_weights @ functional.embedding(phrases, table).sum(dim=2)
            for table in (self.laugh, self.talk)
        )
        padded = torch.unflatten(functional.pad(laugh, (0, 0, 1, 1)), 2, (len(DOMAINS), -1))
        line_count = laugh.shape[1]
        shifted = [
            padded[:, 1 - offset : 1 - offset + line_count, :, index]
            for index, offset in enumerate(LINE_OFFSETS)
        ]
        screen_logits, talk_logits = (torch.stack(shifted).sum(dim=0) + self.laugh_bias).unbind(2)
        talk_probability = (
            ((talk + self.talk_bias) * token_counts.clamp(max=1)).sum(dim=1).sigmoid()
        )
        return torch.lerp(screen_logits, talk_logits, talk_probability)
