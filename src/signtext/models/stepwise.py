"""Layers that a recurrent decoder applies at every step of a sentence.

Autograd would find a whole matrix of gradients at each step, from a batch's few rows, and add them
up. On a CPU that is half of the decoder's time. Here they come from one product over all steps.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from signtext.models.layers import in_working_precision
from signtext.models.products import linear, weight_gradient


@dataclass(frozen=True, slots=True)
class _Uses:
    weight: Tensor
    bias: Tensor | None
    inputs: list[Tensor] = field(default_factory=list)
    gradients: list[Tensor] = field(default_factory=list)


class Stepwise:
    """For one pass over one batch."""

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
            uses = _Uses(cast[0].detach(), None if cast[1] is None else cast[1].detach())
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
        return linear(x, uses.weight, uses.bias)

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        ctx.uses.inputs.append(ctx.saved_tensors[0])
        ctx.uses.gradients.append(outer)
        return linear(outer, ctx.uses.weight.T), None, None
