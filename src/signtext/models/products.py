"""Linear layers whose large float32 products go to oneDNN.

torch gives them to MKL, which leaves AVX-512 unused on AMD's processors and so takes twice as long.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_ONEDNN_IS_WIDE = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# Below this many multiplications, the call costs more than it saves.
_WORTH_A_CALL = 1 << 20


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not _suits_onednn(x) or x.numel() * weight.shape[0] < _WORTH_A_CALL:
        return functional.linear(x, weight, bias)
    if torch.is_grad_enabled():
        return _OneDnnLinear.apply(x, weight, bias)
    return _product(x, weight, bias)


def weight_gradient(outer: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """Of `linear`, from the gradient (rows, outputs) of what it made of (rows, inputs)."""
    if not _suits_onednn(x):
        return outer.T @ x
    outer, x = outer.contiguous().to_mkldnn(), x.contiguous().to_mkldnn()
    return torch.mkldnn_linear_backward_weights(outer, x, weight, False)[0]


def _suits_onednn(x: Tensor) -> bool:
    plain = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return _ONEDNN_IS_WIDE and x.is_cpu and plain and not torch.onnx.is_in_onnx_export()


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # The operator that torch.compile uses. The public way, to_mkldnn, copies both ends.
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        outer = outer.flatten(0, -2)
        of_x, of_weight, of_bias = ctx.needs_input_grad
        return (
            _product(outer, weight.T).view(x.shape) if of_x else None,
            weight_gradient(outer, x.flatten(0, -2), weight) if of_weight else None,
            outer.sum(0) if of_bias else None,
        )
