"""Which optimiser moves which weights, and at what rate."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from signtext.models.cpu_kernels import foreach
from signtext.models.layers import laid_over
from signtext.models.network import Network
from signtext.training.settings import TrainingSettings

_MOMENTUM = 0.95
_ITERATIONS, _A, _B, _C = 5, 3.4445, -4.7750, 2.0315
# This gives updates the size of AdamW's, so that one learning rate serves both.
_LIKE_ADAMW = 0.2
_OF_MATRICES = (nn.Linear, nn.RNNBase, nn.RNNCellBase)


class Muon(torch.optim.Optimizer):
    """As `torch.optim.Muon`, but in any precision and on all the matrices of one shape at once.

    torch's always works in bfloat16, which takes 70 times as long on a processor with only AVX2.
    """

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
            foreach("lerp_", momenta, gradients, 1 - _MOMENTUM)
            ahead = torch.stack(foreach("lerp", gradients, momenta, _MOMENTUM))
            updates = _orthogonalised(ahead.to(self._dtype)).to(ahead.dtype)
            size = group["lr"] * _LIKE_ADAMW * max(shape) ** 0.5
            foreach("mul_", weights, 1 - group["lr"] * group["weight_decay"])
            foreach("add_", weights, updates.unbind(), alpha=-size)


def _orthogonalised(x: Tensor) -> Tensor:
    """Newton-Schulz steps on (matrices, rows, columns), which bring singular values near 1."""
    tall = x.shape[1] > x.shape[2]
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x.mT @ x if tall else x @ x.mT
        change = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C)
        x = torch.baddbmm(x, *((x, change) if tall else (change, x)), beta=_A)
    return x


def learning_rate(settings: TrainingSettings, step: int) -> float:
    """At the `step`th batch, counting from 1."""
    if step > settings.steps - round(settings.steps * settings.final_share):
        return settings.final_rate
    along = (step - 1) / settings.steps
    if settings.cycle:
        along = max(0, step - settings.warmup) % settings.cycle / settings.cycle
    left = (1 + math.cos(math.pi * along)) / 2 if settings.schedule == "cosine" else 1
    rate = settings.final_rate + (settings.learning_rate - settings.final_rate) * left
    return rate * min(1.0, step / max(1, settings.warmup))


class Optimizers:
    def __init__(
        self,
        network: Network,
        settings: TrainingSettings,
        bfloat16: bool,
        inherited: Iterable[nn.Module] = (),
    ) -> None:
        self._settings = settings
        borrowed = filter(
            None, [network.backbone, getattr(network.decoder, "language_model", None)]
        )
        pretrained, encoder = (
            {*nn.ModuleList(parts).parameters()} for parts in (borrowed, inherited)
        )
        new = {*network.parameters()} - pretrained - encoder
        shares = (
            (new, 1.0),
            (pretrained, settings.pretrained_share),
            (encoder, settings.encoder_share),
        )
        hidden = [
            weight
            for module in network.modules()
            if settings.optimizer == "muon" and isinstance(module, _OF_MATRICES)
            for weight in module.parameters()
            if weight.ndim == 2 and len(weight) > 1 and weight in new
        ]
        taken, decay = set(hidden), settings.weight_decay
        rest = [w for w in network.parameters() if w.requires_grad and w not in taken]
        groups: list[dict[str, Any]] = [
            {
                "params": [w for w in rest if w in weights and (w.ndim > 1) == decays],
                "weight_decay": decay * (decays or settings.decay_all),
                "share": share,
            }
            for weights, share in shares
            for decays in (True, False)
        ]
        self._all: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, settings.beta2), fused=True)
        ]
        if hidden:
            self._all.append(Muon(hidden, decay, torch.bfloat16 if bfloat16 else torch.float32))

    def step(self, step: int) -> None:
        """Apply the gradients of the `step`th batch, counting from 1."""
        for optimizer in self._all:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(self._settings, step) * group.get("share", 1.0)
            optimizer.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{which}.{weight}.{name}": tensor
            for which, optimizer in enumerate(self._all)
            for weight, state in optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states: list[dict[int, dict[str, Tensor]]] = [defaultdict(dict) for _ in self._all]
        for key, tensor in tensors.items():
            which, weight, name = key.split(".")
            states[int(which)][int(weight)][name] = tensor
        for optimizer, state in zip(self._all, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": dict(state)})
            # A fused step walks memory, so each moment must lie as its channels-last weights do.
            # The rows that a table has gained since start with no momentum.
            for weights, kept in optimizer.state.items():
                for name, moment in kept.items():
                    if moment.ndim == weights.ndim > 0:
                        kept[name] = laid_over(torch.zeros_like(weights), moment)
