"""The sentence encoder of `search`: mean-pooled states, on a token table of 2.7 bits a weight."""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from funnyscenes_edge.analysis.text.chunks import NO_LINE
from funnyscenes_export.architectures.text_encoder import encode_tokens, make_positions, pool_mean

_LEVEL_COUNT, _WEIGHTS_PER_BYTE = 6, 3  # 6 ** 3 codes fit in a byte
_STEP_CANDIDATES = (0.65, 0.75, 0.9, 1.2, 2.0)  # in standard deviations of a row
_MIN_LEVEL = -(_LEVEL_COUNT - 1) / 2
_EXACT_ROW_COUNT = 64
"""The special tokens and the commonest pieces come first, and have outliers in a few channels."""
_ROWS_PER_BLOCK = 4096


class PackedEmbedding(nn.Module):
    """A multilingual token table is 80% of its encoder's weights, and tolerates coarse steps."""

    codes: Tensor
    steps: Tensor
    codebook: Tensor
    mean: Tensor
    exact_rows: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        mean = table.mean(dim=0)
        blocks = [_quantize_rows(rows - mean) for rows in torch.split(table, _ROWS_PER_BLOCK)]
        digits = list(product(range(_LEVEL_COUNT), repeat=_WEIGHTS_PER_BYTE))
        self.register_buffer("codes", torch.cat([codes for codes, _ in blocks]))
        self.register_buffer("steps", torch.cat([steps for _, steps in blocks]))
        self.register_buffer("codebook", torch.tensor(digits) + _MIN_LEVEL)
        self.register_buffer("mean", mean)
        self.register_buffer("exact_rows", table[:_EXACT_ROW_COUNT].clone())

    def forward(self, tokens: Tensor) -> Tensor:
        lookup = nn.functional.embedding
        levels = lookup(lookup(tokens, self.codes).long(), self.codebook).flatten(2)
        exact = lookup(tokens.clamp(max=_EXACT_ROW_COUNT - 1), self.exact_rows)
        is_exact = (tokens < _EXACT_ROW_COUNT)[..., None]
        return torch.where(is_exact, exact, levels * lookup(tokens, self.steps) + self.mean)


class SentenceEncoder(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        table = encoder.embeddings.word_embeddings.weight.detach()
        encoder.embeddings.word_embeddings = PackedEmbedding(table)

    def forward(self, tokens: Tensor, line: Tensor) -> dict[str, Tensor]:
        token_mask = (line != NO_LINE)[:, None]
        states = encode_tokens(self.encoder, tokens, make_positions(tokens), token_mask)
        return {"embedding": pool_mean(states, token_mask).squeeze(1)}


def _quantize_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's byte codes, and the step that minimizes its squared error."""
    steps = torch.tensor(_STEP_CANDIDATES)[:, None, None] * rows.std(dim=1, keepdim=True)
    digits = (rows / steps - _MIN_LEVEL).round().clamp(0, _LEVEL_COUNT - 1)
    errors = ((digits + _MIN_LEVEL) * steps - rows).square().sum(dim=2)
    best = errors.argmin(dim=0), torch.arange(len(rows))
    powers = _LEVEL_COUNT ** torch.arange(_WEIGHTS_PER_BYTE).flip(0)
    codes = (digits[best].reshape(len(rows), -1, _WEIGHTS_PER_BYTE) * powers).sum(dim=2)
    return codes.to(torch.uint8), steps[best]
