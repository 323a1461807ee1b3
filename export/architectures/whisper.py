"""Whisper as graphs: the encoder, a decoder step, and the update of its key-value cache."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperModel

from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_export.architectures.spectrogram import MelPower

FFT_SIZE, HOP_LENGTH = 400, 160
STATES_PER_STEP = 10  # one state is 20 ms, so a step of the audio event head is 0.2 s
TAPPED_LAYER_COUNT = 5
_MASKED_POSITION = 10_000  # greater than any token position


def load_whisper(model_directory: Path) -> Any:
    return WhisperModel.from_pretrained(model_directory, dtype=torch.float32)


class WhisperFrontEnd(nn.Module):
    def __init__(self, mel_count: int) -> None:
        super().__init__()
        self.mel = MelPower(SAMPLE_RATE, FFT_SIZE, HOP_LENGTH, mel_count)

    def forward(self, samples: Tensor) -> Tensor:
        log_mel: Tensor = self.mel(samples)[..., :-1].clamp(min=1e-10).log10()
        return (log_mel.maximum(log_mel.amax(dim=(1, 2), keepdim=True) - 8) + 4) / 4


class WhisperEncoder(nn.Module):
    """Encodes up to 30 s into `states`, for the decoder, and `taps`, for the audio event head."""

    def __init__(self, whisper: Any) -> None:
        super().__init__()
        self.front_end = WhisperFrontEnd(whisper.config.num_mel_bins)
        self.encoder = whisper.encoder

    def forward(self, samples: Tensor) -> dict[str, Tensor]:
        encoder = self.encoder
        states = functional.gelu(encoder.conv1(self.front_end(samples)))
        states = functional.gelu(encoder.conv2(states)).transpose(1, 2)
        states = states + encoder.embed_positions(torch.arange(states.shape[1]).to(samples.device))
        layer_outputs = []
        for layer in encoder.layers:
            normalized = layer.self_attn_layer_norm(states)
            queries, keys, values = (
                _project_queries(layer.self_attn, normalized),
                *_project_keys_values(layer.self_attn, normalized),
            )
            states = states + _attend(layer.self_attn, queries, keys, values)
            states = states + _apply_feed_forward(layer, states)
            layer_outputs.append(states)
        pooled_layers = [
            functional.avg_pool1d(
                functional.layer_norm(layer, layer.shape[-1:]).transpose(1, 2), STATES_PER_STEP
            )
            for layer in layer_outputs[-TAPPED_LAYER_COUNT:]
        ]
        return {"states": encoder.layer_norm(states), "taps": torch.cat(pooled_layers, dim=1)}


class WhisperDecoder(nn.Module):
    """Decodes new tokens, given the encoder's `states` and the key-value cache.

    `cache` is [B, 2 * layers, heads, capacity, head size], and its first `cached` positions are
    valid. `attention` is the mean cross-attention of the `alignment_heads`, for word timestamps.
    """

    def __init__(self, whisper: Any, alignment_heads: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.decoder, self.alignment_heads = whisper.decoder, alignment_heads
        width, vocabulary_size = whisper.config.d_model, whisper.config.vocab_size
        self.vocabulary = nn.Linear(width, vocabulary_size, bias=False)
        # Untied, because embedding tables and matrix weights are quantized differently.
        self.vocabulary.weight = nn.Parameter(whisper.decoder.embed_tokens.weight.detach().clone())
        self.listeners = nn.ModuleList(
            _CrossAttention(layer.encoder_attn) for layer in self.decoder.layers
        )

    def forward(
        self, tokens: Tensor, cache: Tensor, cached: Tensor, states: Tensor
    ) -> dict[str, Tensor]:
        decoder = self.decoder
        positions = cached + torch.arange(tokens.shape[1])
        cache_indices = torch.arange(cache.shape[3])
        key_positions = torch.cat(
            [torch.where(cache_indices < cached, cache_indices, _MASKED_POSITION), positions]
        )
        mask = torch.where(key_positions <= positions[:, None], 0.0, -1e4)
        hidden = decoder.embed_tokens(tokens)
        hidden = hidden + functional.embedding(positions, decoder.embed_positions.weight)
        new_entries: list[Tensor] = []
        layer_weights = []
        for index, (layer, cross_attention) in enumerate(
            zip(decoder.layers, self.listeners, strict=True)
        ):
            normalized = layer.self_attn_layer_norm(hidden)
            new_entries += _project_keys_values(layer.self_attn, normalized)
            keys, values = (
                torch.cat([cache[:, entry], new_entries[entry]], dim=2)
                for entry in (2 * index, 2 * index + 1)
            )
            hidden = hidden + _attend(
                layer.self_attn, _project_queries(layer.self_attn, normalized), keys, values, mask
            )
            attended, weights = cross_attention(layer.encoder_attn_layer_norm(hidden), states)
            layer_weights.append(weights)
            hidden = hidden + attended
            hidden = hidden + _apply_feed_forward(layer, hidden)
        alignment_weights = [layer_weights[layer][:, head] for layer, head in self.alignment_heads]
        return {
            "logits": self.vocabulary(decoder.layer_norm(hidden)),
            "cache_added": torch.stack(new_entries, dim=1),
            "attention": torch.stack(alignment_weights).mean(dim=0),
        }


class CacheUpdate(nn.Module):
    """Appends a decoder step's `cache_added` to its `cache`, and keeps the `rows` that are still
    decoding. As a graph, it runs where the decoder does, so neither tensor leaves a GPU."""

    def forward(
        self, cache: Tensor, cache_added: Tensor, states: Tensor, rows: Tensor
    ) -> dict[str, Tensor]:
        return {
            "next_cache": torch.cat([cache, cache_added], dim=3).index_select(0, rows),
            "next_states": states.index_select(0, rows),
        }


class _CrossAttention(nn.Module):
    """Cross-attention with the key projection absorbed into the queries. All layers then read the
    same encoder states, which fit in the CPU cache; per-layer keys and values do not."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.attention, heads = attention, (attention.num_heads, attention.head_dim)
        keys, values = (
            projection.weight.detach().unflatten(0, heads)
            for projection in (attention.k_proj, attention.v_proj)
        )
        self.to_keys = nn.Parameter(keys * attention.scaling)
        self.to_values = nn.Parameter(values.transpose(1, 2).contiguous())

    def forward(self, hidden: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        attention, (batch_size, token_count, width) = self.attention, hidden.shape
        heads = attention.num_heads

        def project_per_head(rows: Tensor, matrices: Tensor) -> Tensor:
            """Multiply [B, heads, tokens, n] by [heads, n, m] in one batched product."""
            products = rows.transpose(0, 1).reshape(heads, batch_size * token_count, -1) @ matrices
            return products.view(heads, batch_size, token_count, -1).transpose(0, 1)

        queries = project_per_head(_project_queries(attention, hidden), self.to_keys).reshape(
            batch_size, -1, width
        )
        weights = (states @ queries.transpose(1, 2)).transpose(1, 2).softmax(dim=2)
        context = project_per_head(
            (weights @ states).view(batch_size, heads, token_count, width), self.to_values
        )
        attended = attention.out_proj(context.transpose(1, 2).flatten(2) + attention.v_proj.bias)
        return attended, weights.view(batch_size, heads, token_count, -1)


def _split_heads(attention: Any, states: Tensor) -> Tensor:
    return states.view(*states.shape[:2], attention.num_heads, attention.head_dim).transpose(1, 2)


def _project_keys_values(attention: Any, states: Tensor) -> tuple[Tensor, Tensor]:
    return _split_heads(attention, attention.k_proj(states)), _split_heads(
        attention, attention.v_proj(states)
    )


def _project_queries(attention: Any, states: Tensor) -> Tensor:
    return _split_heads(attention, attention.q_proj(states))


def _attend(
    attention: Any, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None
) -> Tensor:
    if torch.compiler.is_exporting():
        # The exporter's decomposition rescales all keys on every decoder step.
        scores = (queries * attention.scaling) @ keys.transpose(2, 3)
        context = (scores if mask is None else scores + mask).softmax(dim=-1) @ values
    else:
        context = functional.scaled_dot_product_attention(queries, keys, values, mask)
    projected: Tensor = attention.out_proj(context.transpose(1, 2).flatten(2))
    return projected


def _apply_feed_forward(layer: Any, states: Tensor) -> Tensor:
    output: Tensor = layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(states))))
    return output
