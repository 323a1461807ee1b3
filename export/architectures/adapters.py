"""Low-rank adapters (LoRA), which store a fine-tuned encoder in a few megabytes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

RANK = 32


class AdaptedLinear(nn.Module):
    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(RANK, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, inputs: Tensor) -> Tensor:
        update = functional.linear(functional.linear(inputs, self.down), self.up)
        return torch.add(self.frozen(inputs), update)


def add_adapters(encoder: nn.Module) -> None:
    """Freeze `encoder` and add a trainable low-rank update to each linear layer."""
    encoder.requires_grad_(False)
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, nn.Linear):
            encoder.set_submodule(name, AdaptedLinear(layer))


def merge_adapters(encoder: nn.Module) -> None:
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, AdaptedLinear):
            layer.frozen.weight.data += (layer.up @ layer.down).detach()
            encoder.set_submodule(name, layer.frozen)
