"""One step of learning: the loss, the optimisers, and the moving average of the weights."""

import copy
import math
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from signtext.core.errors import SigntextError
from signtext.models.network import Network
from signtext.system.devices import gains_from_bfloat16, seed_torch
from signtext.training import distributed
from signtext.training.checkpoints.files import Tensors
from signtext.training.examples import Example
from signtext.training.losses import batch_loss, in_parts
from signtext.training.optimizers import Optimizers
from signtext.training.recipe import TrainingSettings

_CLIPS_NAMED = 5
# Not cuDNN's, which takes up to half a second to plan each new shape.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Learner:
    def __init__(self, network: Network, settings: TrainingSettings, seed: int) -> None:
        distributed.copy_leaders(network)
        self._settings, self._seed, self._network = settings, seed, network.train()
        self.averaged = frozen_copy(network)
        """What gets scored and kept."""
        pairs = zip(network.parameters(), self.averaged.parameters(), strict=True)
        self._weights, self._means = zip(*(p for p in pairs if p[0].requires_grad), strict=True)
        if not settings.averaging:
            for mean, weight in zip(self._means, self._weights, strict=True):
                mean.data = weight.data
        self._bfloat16 = settings.precision == "bfloat16" or (
            settings.precision == "auto" and gains_from_bfloat16(network.device)
        )
        self._optimizers = Optimizers(network, settings, self._bfloat16)

    def step(self, batch: Sequence[Example], step: int) -> float:
        """Learn from the `step`th batch, counting from 1. Gives its loss."""
        settings, network, device = self._settings, self._network, self._network.device
        # Seeding each step makes a resumed run draw the same dropout masks on any device.
        seed_torch(self._seed * 1_000_003 + step + distributed.rank() * 1_000_000_007, device)
        for weight in self._weights:
            weight.grad = None
        loss = torch.zeros((), device=device)
        if own := distributed.own_share(batch):
            for part in in_parts(network, own) if settings.sentences else [own]:
                mixed = torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16)
                with mixed, sdpa_kernel(_ATTENTION_KERNELS):
                    its_loss = batch_loss(network, part, settings, batch)
                its_loss.backward()
                loss += its_loss.detach()
        loss = distributed.summed(loss, self._weights)
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        size = nn.utils.get_total_norm(gradients, foreach=True)
        # One wait for a GPU, before the optimiser, which then runs while the next batch is made.
        value, norm = torch.stack([loss, size]).tolist()
        if not math.isfinite(value + norm):
            raise SigntextError(f"the loss is not a number at step {step}{self._blame(batch)}")
        if norm > settings.clip_norm:
            nn.utils.clip_grads_with_norm_(self._weights, settings.clip_norm, size, foreach=True)
        self._optimizers.step(step)
        # A short memory at first, or the average would hold on to the untrained weights.
        if decay := min(settings.averaging, step / (step + 9)):
            with torch.no_grad():
                torch._foreach_lerp_(self._means, self._weights, 1 - decay)
        return value

    @torch.no_grad()
    def _blame(self, batch: Sequence[Example]) -> str:
        """The clips whose loss is no number on their own or, if none's is, the batch."""
        alone = (batch_loss(self._network, [each], self._settings) for each in batch)
        spoilt = [each for each, loss in zip(batch, alone, strict=True) if not loss.isfinite()]
        ids = ", ".join(example.id for example in (spoilt or batch)[:_CLIPS_NAMED])
        if 0 < len(spoilt) < len(batch):
            return f", because of {ids}; check their features, or take them out of the corpus"
        advice = "check those clips' features or lower training.learning_rate"
        return f", in a batch of {len(batch)} with {ids}; {advice}"

    def tensors(self) -> Tensors:
        return {
            "network": self._network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimizer": self._optimizers.tensors(),
        }

    def restore(self, tensors: Tensors) -> None:
        self._network.load_state_dict(tensors["network"])
        self.averaged.load_state_dict(tensors["averaged"])
        self._optimizers.restore(tensors["optimizer"])


def frozen_copy(network: Network) -> Network:
    # Moving it, even to where it is, lays a recurrent layer's weights out as cuDNN wants them.
    return copy.deepcopy(network).to(network.device).eval().requires_grad_(False)
