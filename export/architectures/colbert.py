"""ColBERT humor (Annamoradnejad and Zoghi, 2020), with ten sentences as in paper A."""

from typing import Any

import torch
from torch import Tensor, nn

from funnyscenes_edge.analysis.text.chunks import NO_LINE
from funnyscenes_export.architectures.phrases import PhraseScores
from funnyscenes_export.architectures.text_encoder import (
    encode_tokens,
    make_positions,
    mask_lines,
    pool_mean,
)

SENTENCE_COUNT = 10
THRESHOLD = 0.56

_ENCODER_WEIGHT, _PHRASE_WEIGHT = 0.5, 0.6


def _make_branch(input_width: int, hidden_width: int, output_width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(input_width, hidden_width),
        nn.ReLU(),
        nn.Dropout(0.1),
        nn.Linear(hidden_width, output_width),
        nn.ReLU(),
    )


class HumorHeads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.sentences = nn.ModuleList(_make_branch(width, 32, 8) for _ in range(SENTENCE_COUNT))
        self.whole = _make_branch(width, 256, 64)
        self.verdict = nn.Sequential(
            _make_branch(8 * SENTENCE_COUNT + 64, 512, 256), nn.Linear(256, 1)
        )
        self.punchline = nn.Sequential(nn.Linear(width, 256), nn.GELU(), nn.Linear(256, 1))

    def forward(self, sentences: Tensor, whole: Tensor) -> tuple[Tensor, Tensor]:
        branches = [branch(sentences[:, index]) for index, branch in enumerate(self.sentences)]
        funny = self.verdict(torch.cat([*branches, self.whole(whole)], dim=1))
        return funny, self.punchline(sentences).squeeze(2)


class Colbert(nn.Module):
    """Scores a chunk of lines as a whole, and each line as a punchline.

    With `apart`, each sentence is encoded separately as well as in the whole text, as in the
    paper. Without it, as in the default checkpoints of release 0.1, one pass serves both, and
    phrase weights add to the punchline score.
    """

    max_lines = chunk_lines = SENTENCE_COUNT

    def __init__(self, encoder: Any, apart: bool = False) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = HumorHeads(encoder.config.hidden_size)
        self.apart = apart
        self.phrases = None if apart else PhraseScores()

    def compute_logits(self, tokens: Tensor, line: Tensor) -> tuple[Tensor, Tensor]:
        """Return [B, 10, 2] logits of `punchline` and `funny`, and each chunk's embedding. The
        lines share the chunk's odds of being funny equally."""
        token_mask, positions = (line != NO_LINE)[:, None], make_positions(tokens)
        states = encode_tokens(self.encoder, tokens, positions, token_mask)
        whole = pool_mean(states, token_mask).squeeze(1)
        if self.apart:
            same_line = line[:, None] == line[:, :, None]
            is_earlier = positions[:, None] < positions[:, :, None]
            states = encode_tokens(
                self.encoder, tokens, (same_line & is_earlier).sum(dim=2), same_line
            )
        funny, punchline = self.heads(pool_mean(states, mask_lines(line, SENTENCE_COUNT)), whole)
        funny = funny - (line.float().amax(dim=1, keepdim=True) + 1).log()
        return torch.stack([punchline, funny.expand_as(punchline)], dim=2), whole

    def forward(self, tokens: Tensor, line: Tensor, phrases: Tensor) -> dict[str, Tensor]:
        logits, embedding = self.compute_logits(tokens, line)
        punchline, funny = logits[..., 0], logits[..., 1]
        if self.phrases:
            phrase_logits = self.phrases(phrases, mask_lines(line, SENTENCE_COUNT))
            punchline = _ENCODER_WEIGHT * punchline + _PHRASE_WEIGHT * phrase_logits
        return {"punchline": punchline.sigmoid(), "funny": funny.sigmoid(), "embedding": embedding}
