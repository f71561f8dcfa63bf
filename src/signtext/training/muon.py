"""Muon (Jordan et al., 2024), in a precision that suits the device.

torch's always works in bfloat16, which takes 70 times as long on a processor that has only AVX2,
and takes one matrix at a time, which keeps a GPU waiting.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATIONS, _A, _B, _C = 5, 3.4445, -4.7750, 2.0315
# Gives updates the size of AdamW's, so that one learning rate serves both.
_LIKE_ADAMW = 0.2


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        by_shape: dict[torch.Size, list[Any]] = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                if not self.state[weight]:
                    self.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
                by_shape[weight.shape].append(weight)
        for shape, weights in by_shape.items():
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum_buffer"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            ahead = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM))
            updates = _orthogonalised(ahead.to(self._dtype)).to(ahead.dtype)
            size = group["lr"] * _LIKE_ADAMW * max(shape) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, updates.unbind(), alpha=-size)


def _orthogonalised(x: Tensor) -> Tensor:
    """Newton-Schulz steps on (matrices, rows, columns), which bring singular values near 1."""
    tall = x.shape[1] > x.shape[2]
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x.mT @ x if tall else x @ x.mT
        change = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C)
        x = torch.baddbmm(x, *((x, change) if tall else (change, x)), beta=_A)
    return x
