"""BLIP-2's text encoder: the Q-Former run on text alone, mean-pooled."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Blip2TextModelWithProjection

from funnyscenes_edge.analysis.text.chunks import NO_LINE
from funnyscenes_export.architectures.text_encoder import pool_mean, to_attention_bias
from funnyscenes_export.errors import CheckpointError


def load_blip2(model_directory: Path) -> Any:
    loader: Any = Blip2TextModelWithProjection
    model, loading_info = loader.from_pretrained(
        model_directory, dtype=torch.float32, use_safetensors=True, output_loading_info=True
    )
    if loading_info["missing_keys"]:
        raise CheckpointError(f"{model_directory} is missing BLIP-2's text encoder weights")
    return model


class Blip2Text(nn.Module):
    def __init__(self, blip2: Any) -> None:
        super().__init__()
        self.embeddings = blip2.embeddings
        self.qformer = blip2.qformer

    def forward(self, tokens: Tensor, line: Tensor, **_: Tensor) -> dict[str, Tensor]:
        token_mask = (line != NO_LINE)[:, None]
        embedded = self.embeddings(input_ids=tokens, position_ids=torch.arange(tokens.shape[1]))
        states = self.qformer.encoder(
            self.qformer.layernorm(embedded),
            attention_mask=to_attention_bias(token_mask),
            query_length=0,
        )[0]
        return {"embedding": pool_mean(states, token_mask).squeeze(1)}
