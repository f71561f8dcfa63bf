"""Which optimiser moves which weights, and at what rate."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from signtext.training.recipe import TrainingSettings


class Optimizers:
    def __init__(self, network: nn.Module, settings: TrainingSettings) -> None:
        self._settings = settings
        hidden = [
            module.weight
            for module in network.modules()
            if settings.optimizer == "muon"
            and isinstance(module, nn.Linear)
            and module.out_features > 1
        ]
        rest = [weight for weight in network.parameters() if all(weight is not h for h in hidden)]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in rest if weight.ndim > 1]},
            {"params": [weight for weight in rest if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        decay = settings.weight_decay
        self._all: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)
        ]
        if hidden:
            muon = torch.optim.Muon(hidden, weight_decay=decay, adjust_lr_fn="match_rms_adamw")
            self._all.append(muon)

    def step(self, step: int) -> None:
        """Apply the gradients of the `step`th batch, counting from 1."""
        settings = self._settings
        rise = min(1.0, step / max(1, settings.warmup))
        fall = (1 + math.cos(math.pi * (step - 1) / settings.steps)) / 2
        for optimizer in self._all:
            for group in optimizer.param_groups:
                group["lr"] = settings.learning_rate * rise * fall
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
