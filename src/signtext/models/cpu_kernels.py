"""Faster linear layers and recurrent cells for a CPU, and every private torch call.

A torch that lacks one of those calls gets the same results from public ones, more slowly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# Large float32 products go to oneDNN. torch gives them to MKL, which leaves AVX-512 unused on AMD's
# processors and so takes twice as long.
_ONEDNN_IS_FASTER = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# torch.compile uses the first of these. The public way, to_mkldnn, copies both ends.
_ONEDNN_PRODUCT: Any = getattr(torch.ops.mkldnn, "_linear_pointwise", None)
_ONEDNN_WEIGHT_GRADIENT: Any = getattr(torch, "mkldnn_linear_backward_weights", None)
_ONEDNN_PACK: Any = getattr(torch.ops.mkldnn, "_reorder_linear_weight", None)
# Below this many multiplications, the call costs more than it saves.
_WORTH_A_CALL = 1 << 20
# With fewer rows, a product only waits for the weights to come from memory.
_ROWS_WORTH_PACKING = 4


def foreach(method: str, tensors: Sequence[Tensor], *arguments: Any, **options: float) -> Any:
    """A tensor method on each of `tensors`, in one kernel on a GPU.

    An argument that is a list or a tuple has a value for each tensor.
    """
    if fused := getattr(torch, f"_foreach_{method}", None):
        return fused(tensors, *arguments, **options)
    columns = [each if isinstance(each, Sequence) else [each] * len(tensors) for each in arguments]
    rows = zip(tensors, *columns, strict=True)
    return [getattr(tensor, method)(*own, **options) for tensor, *own in rows]


def in_working_precision(x: Tensor) -> Tensor:
    """Under autocast, so that the sums between layers need no casts either."""
    kind = x.device.type
    return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x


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
    return _ONEDNN_WEIGHT_GRADIENT(outer, x, weight, False)[0]


def _suits_onednn(x: Tensor) -> bool:
    plain = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    usable = _ONEDNN_IS_FASTER and bool(_ONEDNN_PRODUCT and _ONEDNN_WEIGHT_GRADIENT)
    return usable and x.is_cpu and plain and not torch.onnx.is_in_onnx_export()


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return _ONEDNN_PRODUCT.default(x, weight, bias, "none", [], "")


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


@dataclass(frozen=True, slots=True)
class _Uses:
    weight: Tensor
    bias: Tensor | None
    forwards: Callable[[Tensor], Tensor]
    backwards: Callable[[Tensor], Tensor]
    inputs: list[Tensor] = field(default_factory=list)
    gradients: list[Tensor] = field(default_factory=list)


def _many_times(
    rows: int, weight: Tensor, bias: Tensor | None = None
) -> Callable[[Tensor], Tensor]:
    """A linear layer. oneDNN spends half of each product on laying large weights out."""
    large = rows >= _ROWS_WORTH_PACKING and weight.numel() >= _WORTH_A_CALL // 2
    if large and _ONEDNN_IS_FASTER and _ONEDNN_PRODUCT and _ONEDNN_PACK:
        return partial(_product, weight=_ONEDNN_PACK(weight, rows), bias=bias)
    return partial(linear, weight=weight, bias=bias)


class Stepwise:
    """Linear layers for one pass of a recurrent decoder over one batch.

    Autograd would compute a whole matrix of gradients at each step and add them up, which on a CPU
    is half of the decoder's time. Here they come from one product over all steps.
    """

    def __init__(self) -> None:
        self._known: dict[Tensor, tuple[Tensor, _Uses]] = {}

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """For (rows, width)."""
        if not (x.is_cpu and torch.is_grad_enabled()):
            return linear(x, weight, bias)
        if weight not in self._known:
            cast = (
                in_working_precision(weight),
                None if bias is None else in_working_precision(bias),
            )
            plain = cast[0].detach(), None if cast[1] is None else cast[1].detach()
            uses = _Uses(*plain, _many_times(len(x), *plain), _many_times(len(x), plain[0].T))
            self._known[weight] = _AllUses.apply(*cast, uses), uses
        return _OneUse.apply(in_working_precision(x), *self._known[weight])

    def cell(self, cell: nn.RNNCellBase, x: Tensor, before: list[Tensor]) -> list[Tensor]:
        """What torch's cell gives: the output and, of an LSTM, its memory."""
        is_gru = isinstance(cell, nn.GRUCell)
        if not x.is_cpu:
            return [cell(x, *before)] if is_gru else list(cell(x, tuple(before)))
        given = self.linear(x, cell.weight_ih, cell.bias_ih)
        held = self.linear(before[0], cell.weight_hh, cell.bias_hh)
        if is_gru:
            sizes = 2 * cell.hidden_size, cell.hidden_size
            (gates, new), (held_gates, held_new) = given.split(sizes, 1), held.split(sizes, 1)
            reset, keep = (gates + held_gates).sigmoid().split(cell.hidden_size, 1)
            new = new.addcmul(reset, held_new).tanh()
            return [new.addcmul(keep, before[0] - new)]
        take, keep, new, show = (given + held).split(cell.hidden_size, 1)
        memory = (keep.sigmoid() * before[1]).addcmul(take.sigmoid(), new.tanh())
        return [show.sigmoid() * memory.tanh(), memory]


class _AllUses(torch.autograd.Function):
    """Every use depends on its empty output, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor | None, uses: _Uses) -> Tensor:
        ctx.uses = uses
        return weight.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, Tensor | None, None]:
        uses = ctx.uses
        inputs, gradients = torch.cat(uses.inputs), torch.cat(uses.gradients)
        uses.inputs.clear()
        uses.gradients.clear()
        of_bias = None if uses.bias is None else gradients.sum(0)
        return weight_gradient(gradients, inputs, uses.weight), of_bias, None


class _OneUse(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, all_uses: Tensor, uses: _Uses) -> Tensor:
        ctx.save_for_backward(x)
        ctx.uses = uses
        return uses.forwards(x)

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        ctx.uses.inputs.append(ctx.saved_tensors[0])
        ctx.uses.gradients.append(outer)
        return ctx.uses.backwards(outer), None, None
