"""The loss of a batch: the decoder's, and the gloss head's beside it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from signtext.decoding.spotting import BLANK
from signtext.models.batching import pad, padded_length
from signtext.models.heads import GlossHead
from signtext.models.layers import sentence_numbers
from signtext.models.network import Network
from signtext.models.settings import SHARPNESS
from signtext.text.subwords import PAD
from signtext.training.examples import Example
from signtext.training.recipe import TrainingSettings

_ACTIVITY_WEIGHT = 4.0
_MARGIN = 0.12
_STEPS_IN_PART = 4096
_PAIRS_OF_STEPS_IN_PART = 1 << 21
_ACCELERATOR_PARTS = 8


def encode(network: Network, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """The encoder's memory (batch, steps, width), and the mask of the real steps."""
    sources = [example.source for example in batch]
    if not batch[0].packed:
        return network.read(sources)
    tokens = _padded([*map(np.asarray, sources)], PAD).to(network.device)
    mask = sentence_numbers(tokens)
    return network.encode(tokens, mask), mask


def in_parts(network: Network, batch: Sequence[Example]) -> list[Sequence[Example]]:
    """Pieces that fit in memory: 32 long clips take 10 GB."""
    steps = padded_length(max(network.steps_of(example.source) for example in batch))
    size = max(1, min(_STEPS_IN_PART // steps, _PAIRS_OF_STEPS_IN_PART // steps**2))
    size *= 1 if network.device.type == "cpu" else _ACCELERATOR_PARTS
    return [batch[first : first + size] for first in range(0, len(batch), size)]


def batch_loss(
    network: Network,
    part: Sequence[Example],
    settings: TrainingSettings,
    batch: Sequence[Example] | None = None,
) -> Tensor:
    """Of a part of a `batch`, its share: however that is cut, the shares sum to its loss."""

    def share(count: Callable[[Example], int]) -> float:
        return sum(map(count, part)) / max(1, sum(map(count, batch or part)))

    read = [*part, *part] if settings.consistency else part
    memory, mask = encode(network, read)
    loss = torch.zeros((), device=network.device)
    if (head := network.gloss_head) is not None:
        states = memory[:, : mask.shape[1]]
        if network.settings.gloss_head == "spans":
            # Known spans leave no alignment to find: teach where signs are, and name each whole.
            naming = naming_loss(head, *pooled_signs(states, read), settings.label_smoothing)
            activity = _ACTIVITY_WEIGHT * _activity_loss(head, states, mask, read)
            loss = share(_signs_shown) * naming + share(_steps) * activity
        else:
            loss = share(_glosses) * _ctc_loss(head, states, mask, read)
    if network.decoder is None:
        return loss
    logits, tokens = network.predict([np.asarray(each.tokens) for each in read], memory, mask)
    return settings.gloss_weight * loss + share(_tokens) * TextLoss.apply(
        logits.flatten(0, 1), tokens.flatten(), settings.label_smoothing, settings.consistency
    )


def _tokens(example: Example) -> int:
    return int(np.count_nonzero(example.tokens != PAD))


def _glosses(example: Example) -> int:
    return np.asarray(example.glosses).size


def _steps(example: Example) -> int:
    return np.asarray(example.step_labels).size


def _signs_shown(example: Example) -> int:
    return len(set(np.asarray(example.step_labels).tolist()) - {BLANK})


class TextLoss(torch.autograd.Function):
    """The mean cross-entropy, whose gradient also has label smoothing and consistency in it.

    That gradient is just the probabilities less their targets. Autograd's way to it takes five
    times as long, a fifth of a small model's step.
    """

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, tokens: Tensor, smoothing: float, consistency: float
    ) -> Tensor:
        """With consistency, the two halves of (tokens, vocabulary) read the same sentences."""
        gradient, right = logits.softmax(-1), tokens[:, None]
        shares = (right != PAD) / (right != PAD).sum()
        loss = -(gradient.gather(1, right).float().clamp(min=1e-30).log() * shares).sum()
        if consistency:
            one, other = gradient.chunk(2)
            apart = one - other
            one.add_(apart, alpha=consistency)
            other.sub_(apart, alpha=consistency)
        gradient.sub_(smoothing / logits.shape[1])
        # scatter_add_ would copy it all to float32 and back.
        gradient.scatter_(1, right, gradient.gather(1, right) - (1 - smoothing))
        ctx.save_for_backward(gradient, shares)
        return loss

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None, None]:
        gradient, shares = ctx.saved_tensors
        return gradient.mul_((shares * outer).to(gradient.dtype)), None, None, None


def _padded(sequences: Sequence[np.ndarray | None], fill: int, length: int = 0) -> Tensor:
    present = [sequence for sequence in sequences if sequence is not None]
    return torch.from_numpy(pad(present, length or padded_length(max(map(len, present))), fill))


def _ctc_loss(head: GlossHead, memory: Tensor, mask: Tensor, batch: Sequence[Example]) -> Tensor:
    targets = _padded([example.glosses for example in batch], BLANK) + 1
    lengths = (targets > 0).sum(1)
    # MPS has no CTC kernel. A fast draw of a composed sentence can be too short for its glosses.
    device = torch.device("cpu") if memory.is_mps else memory.device
    total = functional.ctc_loss(
        head(memory).transpose(0, 1).to(device),
        targets.to(device),
        mask.sum(1).cpu(),
        lengths,
        reduction="sum",
        zero_infinity=True,
    )
    return total.to(memory.device) / max(1, int(lengths.sum()))


def _activity_loss(
    head: GlossHead, memory: Tensor, mask: Tensor, batch: Sequence[Example]
) -> Tensor:
    labels = _padded([example.step_labels for example in batch], BLANK, mask.shape[1])
    return functional.binary_cross_entropy_with_logits(
        head.signing(memory)[mask], (labels.to(memory.device) != BLANK)[mask].float()
    )


def naming_loss(head: GlossHead, signs: Tensor, glosses: Tensor, smoothing: float) -> Tensor:
    """For states (signs, width). The right gloss must win by a margin: other signers vary."""
    spare = padded_length(len(signs)) - len(signs)
    logits = head.glosses(functional.pad(signs, (0, 0, 0, spare), value=1))[: len(signs)]
    margins = torch.full((len(signs), 1), -SHARPNESS * _MARGIN, device=signs.device)
    logits = logits.scatter_add(1, glosses[:, None], margins)
    total = functional.cross_entropy(logits, glosses, label_smoothing=smoothing, reduction="sum")
    return total / max(1, len(signs))


def pooled_signs(memory: Tensor, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """The summed states (signs, width) of each sign's steps, and its gloss."""
    labels = _padded([example.step_labels for example in batch], BLANK, memory.shape[1])
    glosses = _padded([example.glosses for example in batch], BLANK).to(memory.device)
    members = (labels[:, None] == torch.arange(glosses.shape[1])[:, None]).to(memory.device)
    shown = members.any(-1)
    return (members.to(memory.dtype) @ memory)[shown], glosses[shown]
