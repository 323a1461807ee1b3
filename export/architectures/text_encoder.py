"""Running a BERT-style encoder on a chunk of lines, and pooling its states by line."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel


def load_text_encoder(directory: Path) -> Any:
    """Dropout and fused attention each slow training on a CPU, and one epoch needs neither."""
    return AutoModel.from_pretrained(
        directory,
        add_pooling_layer=False,
        dtype=torch.float32,
        attn_implementation="eager",
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
    )


def encode_tokens(encoder: Any, tokens: Tensor, positions: Tensor, visible: Tensor) -> Tensor:
    # RoBERTa numbers positions from just after its padding token; BERT from 0.
    first_position = getattr(encoder.embeddings, "padding_idx", -1) + 1
    embedded = encoder.embeddings(
        input_ids=tokens,
        token_type_ids=torch.zeros_like(tokens),
        position_ids=positions + first_position,
    )
    states: Tensor = encoder.encoder(embedded, to_attention_bias(visible))[0]
    return states


def make_positions(tokens: Tensor) -> Tensor:
    return torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)


def mask_lines(line: Tensor, line_count: int) -> Tensor:
    """Return [B, line_count, tokens]: whether each token is in each line."""
    return line[:, None] == torch.arange(line_count, device=line.device)[:, None]


def to_attention_bias(visible: Tensor) -> Tensor:
    """Map a [B, queries or 1, keys] mask to a bias that fits in half precision."""
    return torch.where(visible, 0.0, -1e4)[:, None]


def pool_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average [B, tokens, D] over each group of [B, groups, tokens]; an empty group gives 0."""
    weights = mask.float()
    return (weights / weights.sum(dim=2, keepdim=True).clamp(min=1)) @ states
