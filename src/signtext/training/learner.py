"""One step of learning: the loss, the optimisers, and the moving average (EMA) of the weights."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from signtext.core.errors import SigntextError
from signtext.models.batching import padded_length
from signtext.models.cpu_kernels import foreach
from signtext.models.network import Network
from signtext.system.devices import gains_from_bfloat16, seed_torch
from signtext.training import distributed
from signtext.training.checkpoints.files import Tensors
from signtext.training.objectives import objectives_of
from signtext.training.objectives.objective import Encoded, Example
from signtext.training.optimizers import Optimizers
from signtext.training.settings import TrainingSettings

_CLIPS_NAMED = 5
_STEPS_IN_PART = 4096
_PAIRS_OF_STEPS_IN_PART = 1 << 21
_ACCELERATOR_PARTS = 8
# cuDNN's is left out, since it takes up to half a second to plan each new shape.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Learner:
    def __init__(
        self,
        network: Network,
        settings: TrainingSettings,
        seed: int,
        inherited: Sequence[nn.Module] = (),
    ) -> None:
        """`inherited` has the parts that come from another model, and so learn more slowly."""
        self.settings, self._seed, self.network = settings, seed, network.train()
        self._loss = distributed.DataParallel(_Loss(network, settings))
        self.averaged = frozen_copy(network)
        """The EMA, which is what gets scored and kept."""
        pairs = zip(network.parameters(), self.averaged.parameters(), strict=True)
        self._weights, self._means = zip(*(p for p in pairs if p[0].requires_grad), strict=True)
        if not settings.averaging:
            for mean, weight in zip(self._means, self._weights, strict=True):
                mean.data = weight.data
        self._bfloat16 = settings.precision == "bfloat16" or (
            settings.precision == "auto" and gains_from_bfloat16(network.device)
        )
        self._optimizers = Optimizers(network, settings, self._bfloat16, inherited)

    def step(self, batch: Sequence[Example], step: int) -> float:
        """Learn from the `step`th batch, counting from 1. Gives its loss."""
        settings, network, device = self.settings, self.network, self.network.device
        # Seeding each step makes a resumed run draw the same dropout masks on any device.
        seed_torch(self._seed * 1_000_003 + step + distributed.rank() * 1_000_000_007, device)
        for weight in self._weights:
            weight.grad = None
        loss = torch.zeros((), device=device)
        # A process with no share must still take part, so it reads an example that counts for 0.
        own = distributed.own_share(batch)
        parts = in_parts(network, own) if own and settings.sentences else [own or batch[:1]]
        for part in parts:
            with self._loss.accumulating(last=part is parts[-1]):
                mixed = torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16)
                with mixed, sdpa_kernel(_ATTENTION_KERNELS):
                    its_loss = self._loss(part, batch) * bool(own)
                self._loss.backward(its_loss)
            loss += its_loss.detach()
        loss = distributed.summed(loss)
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        size = nn.utils.get_total_norm(gradients, foreach=True)
        # This is the only wait for a GPU, so the optimiser runs while the next batch is made.
        value, norm = torch.stack([loss, size]).tolist()
        if not math.isfinite(value + norm):
            raise SigntextError(f"the loss is not a number at step {step}{self._blame(batch)}")
        if norm > settings.clip_norm:
            nn.utils.clip_grads_with_norm_(self._weights, settings.clip_norm, size, foreach=True)
        self._optimizers.step(step)
        # The decay starts low, or the EMA would hold on to the untrained weights.
        if decay := min(settings.averaging, step / (step + 9)):
            with torch.no_grad():
                foreach("lerp_", self._means, self._weights, 1 - decay)
        if network.encoder is not None and self.averaged.encoder is not None:
            # A user's encoder may keep statistics, as batch normalisation does.
            for ours, kept in zip(
                network.encoder.buffers(), self.averaged.encoder.buffers(), strict=True
            ):
                kept.copy_(ours)
        return value

    @torch.no_grad()
    def _blame(self, batch: Sequence[Example]) -> str:
        """Name the clips whose own loss is not finite or, if there are none, the batch."""
        alone = (batch_loss(self.network, [each], self.settings) for each in batch)
        spoilt = [each for each, loss in zip(batch, alone, strict=True) if not loss.isfinite()]
        ids = ", ".join(example.id for example in (spoilt or batch)[:_CLIPS_NAMED])
        if 0 < len(spoilt) < len(batch):
            return f", because of {ids}; check their features, or take them out of the corpus"
        advice = "check those clips' features or lower training.learning_rate"
        return f", in a batch of {len(batch)} with {ids}; {advice}"

    def tensors(self) -> Tensors:
        return {
            "network": self.network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimizer": self._optimizers.tensors(),
        }

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(tensors["network"])
        self.averaged.load_state_dict(tensors["averaged"])
        self._optimizers.restore(tensors["optimizer"])


def batch_loss(
    network: Network,
    part: Sequence[Example],
    settings: TrainingSettings,
    batch: Sequence[Example] = (),
) -> Tensor:
    """The objectives' weighted losses. Of a `part` of a larger `batch`, it is the part's share."""

    def share(label: str, count: Callable[[Example], int]) -> float:
        if len(part) >= len(batch):
            return 1.0
        own, whole = (sum(count(e) for e in some if label not in e.lacks) for some in (part, batch))
        return own / max(1, whole)

    # R-Drop reads each example twice.
    encoded = Encoded.by(network, [*part, *part] if settings.consistency else part)
    objectives = objectives_of(network.settings, settings)
    first, *others = (
        each.weight * each.loss(network, labelled, partial(share, each.label))
        for each in objectives
        if (labelled := encoded.having(each.label)).examples
    )
    return sum(others, first)


def in_parts(network: Network, batch: Sequence[Example]) -> list[Sequence[Example]]:
    """Parts for gradient accumulation, since 32 long clips at once take 10 GB."""
    steps = padded_length(max(network.steps_of(example.source) for example in batch))
    size = max(1, min(_STEPS_IN_PART // steps, _PAIRS_OF_STEPS_IN_PART // steps**2))
    size *= 1 if network.device.type == "cpu" else _ACCELERATOR_PARTS
    return [batch[first : first + size] for first in range(0, len(batch), size)]


def frozen_copy(network: Network) -> Network:
    # Moving it, even to where it is, lays a recurrent layer's weights out as cuDNN wants them.
    return copy.deepcopy(network).to(network.device).eval().requires_grad_(False)


class _Loss(nn.Module):
    """DistributedDataParallel needs all use of the weights to pass through one `forward`."""

    def __init__(self, network: Network, settings: TrainingSettings) -> None:
        super().__init__()
        self.network, self._settings = network, settings

    def forward(self, part: Sequence[Example], batch: Sequence[Example]) -> Tensor:
        return batch_loss(self.network, part, self._settings, batch)
