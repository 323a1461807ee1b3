"""Runs a PyTorch model in float16 arithmetic, as CUDA runs its fp16 graph.

The CPU engines compute an fp16 graph in float32, so parity on them cannot reveal an overflow.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from funnyscenes_edge.core.arrays import Array
from funnyscenes_export.spec import Inputs, run_model

FLOAT16_MAX = torch.finfo(torch.float16).max
_LOGARITHMS = torch.ops.aten.log.default, torch.ops.aten.log10.default
# CUDA accumulates these in float32. PyTorch's float16 kernels for a CPU are slow, or missing.
_ACCUMULATING_OPERATORS = frozenset({"mm", "addmm", "bmm", "baddbmm", "convolution", "avg_pool3d"})


def run_in_half_precision(model: nn.Module, inputs: Inputs) -> tuple[dict[str, Array], float]:
    """Return the outputs and the largest magnitude of any intermediate value.
    Raises `OverflowError` at the first operator whose result is not finite."""
    # The fused attention kernel would hide the scores, which the graph stores in float16.
    with sdpa_kernel(SDPBackend.MATH), _HalfPrecisionMode("samples" in inputs) as mode:
        outputs = run_model(model, inputs)
    return outputs, mode.peak


class _HalfPrecisionMode(TorchDispatchMode):
    """Gives each operator float16 operands. A mel front end stays in float32 up to its logarithm,
    as it does in `convert.to_fp16`."""

    def __init__(self, has_front_end: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._is_in_front_end, self.peak = has_front_end, 0.0

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        if self._is_in_front_end or func.is_view or "empty" in name:
            self._is_in_front_end &= func not in _LOGARITHMS
            return func(*args, **kwargs)
        if func._schema.is_mutable:
            result = func(*args, **kwargs)
            _map_floats(lambda tensor: tensor.copy_(tensor.half()), result)
        else:
            args, kwargs = _map_floats(Tensor.half, (args, kwargs))
            if name in _ACCUMULATING_OPERATORS:
                args = _map_floats(Tensor.float, args)
            # Results are widened again, so that the model's code sees the types that it expects.
            result = _map_floats(lambda tensor: tensor.half().float(), func(*args, **kwargs))
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor) and tensor.is_floating_point() and tensor.numel():
                if not (magnitude := float(tensor.abs().max())) <= FLOAT16_MAX:
                    raise OverflowError(f"{name} returns {magnitude} in float16 arithmetic")
                self.peak = max(self.peak, magnitude)
        return result


def _map_floats(function: Callable[[Tensor], Tensor], tree: Any) -> Any:
    return tree_map_only(
        Tensor, lambda tensor: function(tensor) if tensor.is_floating_point() else tensor, tree
    )
