"""What a network keeps of its training data, by which it learns signs without forgetting."""

import torch
from torch import Tensor
from torch.nn import functional

from signtext.models.layers import laid_over
from signtext.models.network import Network
from signtext.training.examples import Examples
from signtext.training.losses import encode, naming_loss, pooled_signs

_POOLS_REMEMBERED = 10
_VARIATIONS = 20
# The encoder never learnt to gather a new sign's clips, so each counts as several old signs.
_EMPHASIS = 12
_STEPS = 150
_LEARNING_RATE = 0.01


@torch.no_grad()
def inherit(network: Network, base: Network) -> None:
    """Copy the weights. Tables of glosses and pieces may have grown at their ends."""
    ours = network.state_dict()
    for name, weights in base.state_dict().items():
        laid_over(ours[name], weights)


@torch.no_grad()
def remember(network: Network, examples: Examples) -> None:
    """Fill `network.familiar`: each sign's mean state, or else an even sample of all states."""
    familiar = network.familiar
    if familiar is None:
        return
    if network.gloss_head is not None:
        states, glosses = _signs(network, examples, _POOLS_REMEMBERED)
        # The prototype stands in only for a gloss that was not drawn.
        sums = (network.gloss_head.prototypes * 1e-4).index_add(0, glosses, states)
    else:
        encoded = (encode(network, [example]) for example in examples.sample())
        states = torch.cat([memory[:, : mask.shape[1]][mask] for memory, mask in encoded])
        sums = states[torch.linspace(0, len(states) - 1, len(familiar)).long()]
    familiar.copy_(functional.normalize(sums, dim=-1))


def teach(network: Network, examples: Examples, smoothing: float) -> None:
    """Fit the prototypes of the glosses in `examples`, and move nothing else.

    The old signs' clips are gone, so their remembered means, spread as the new clips are spread,
    keep the new prototypes from taking their place.
    """
    head, means = network.gloss_head, network.familiar
    assert head is not None and means is not None
    states, glosses = _signs(network, examples, _VARIATIONS * examples.pools_in_epoch)
    taught, which, counts = glosses.unique(return_inverse=True, return_counts=True)
    centres = torch.zeros_like(means[taught]).index_add(0, which, states) / counts[:, None]
    spread = states - centres[which]
    new = ~means[taught].any(-1)
    with torch.no_grad():
        head.prototypes.copy_(functional.normalize(head.prototypes, dim=-1))
        head.prototypes[taught[new]] = functional.normalize(centres[new] - means.mean(0), dim=-1)
    known = means.any(-1).nonzero()[:, 0]
    fixed = torch.ones(len(means), dtype=torch.bool, device=means.device).index_fill(
        0, taught, False
    )
    by_gloss = states[which.argsort(stable=True)]
    drawn = torch.repeat_interleave(torch.where(new, _EMPHASIS, 1))
    optimizer = torch.optim.Adam([head.prototypes])
    for step in range(_STEPS):
        draws = torch.rand(len(drawn), device=drawn.device) * counts[drawn]
        picks = counts.cumsum(0)[drawn] - 1 - draws.long()
        replayed = means[known] + spread[torch.randint(len(spread), known.shape)]
        batch, labels = torch.cat([by_gloss[picks], replayed]), torch.cat([taught[drawn], known])
        optimizer.zero_grad()
        # However much a new sign counts, it may not take an old one's very centre.
        logits = head.glosses(means[known])
        taken = (logits[:, taught[new]] - logits.gather(1, known[:, None]) + 1).relu().sum()
        loss = naming_loss(head, batch, labels, smoothing) + 2 * _EMPHASIS * taken / len(batch)
        loss.backward()
        assert head.prototypes.grad is not None
        head.prototypes.grad[fixed] = 0
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
        optimizer.step()
    means[taught] = functional.normalize(means[taught] + centres, dim=-1)


@torch.no_grad()
def _signs(network: Network, examples: Examples, pools: int) -> tuple[Tensor, Tensor]:
    """The unit state (signs, width) of every sign in so many pools, and its gloss."""
    batches = (batch for pool in range(pools) for batch in examples[pool])
    found = [pooled_signs(encode(network, batch)[0], batch) for batch in batches]
    states, glosses = map(torch.cat, zip(*found, strict=True))
    return functional.normalize(states, dim=-1), glosses
