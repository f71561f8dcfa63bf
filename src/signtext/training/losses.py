"""The loss of a batch: the decoder's, and the gloss head's beside it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from signtext.models.batching import pad, pad_sources, padded_length
from signtext.models.gloss_head import SHARPNESS, GlossHead
from signtext.models.network import Network
from signtext.models.spotting import BLANK
from signtext.text.subwords import PAD, START
from signtext.training.examples import Example
from signtext.training.recipe import TrainingSettings

_ACTIVITY_WEIGHT = 4.0
_MARGIN = 0.12


def encode(network: Network, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """The encoder's states (batch, steps, width), and the mask of the real steps."""
    sources = [example.source for example in batch]
    source, mask = pad_sources(sources, network.settings.rows_per_step, network.device)
    return network.encode(source, mask), mask


def batch_loss(network: Network, batch: Sequence[Example], settings: TrainingSettings) -> Tensor:
    memory, mask = encode(network, batch)
    loss = torch.zeros((), device=network.device)
    if network.gloss_head is not None:
        if network.settings.gloss_head == "spans":
            loss = _span_loss(network.gloss_head, memory, mask, batch, settings.label_smoothing)
        else:
            loss = _ctc_loss(network.gloss_head, memory, mask, batch)
    if network.decoder is None:
        return loss
    tokens = _padded([example.tokens for example in batch], PAD).to(network.device)
    logits = network.decoder(functional.pad(tokens[:, :-1], (1, 0), value=START), memory, mask)
    return settings.gloss_weight * loss + functional.cross_entropy(
        logits.flatten(0, 1),
        tokens.flatten(),
        ignore_index=PAD,
        label_smoothing=settings.label_smoothing,
    )


def _padded(sequences: Sequence[np.ndarray | None], fill: int, length: int = 0) -> Tensor:
    present = [sequence for sequence in sequences if sequence is not None]
    return pad(present, length or padded_length(max(map(len, present))), fill)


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


def _span_loss(
    head: GlossHead, memory: Tensor, mask: Tensor, batch: Sequence[Example], smoothing: float
) -> Tensor:
    """Known spans leave no alignment to find: teach where signs are, and name each one whole."""
    labels = _padded([example.step_labels for example in batch], BLANK, mask.shape[1])
    activity = functional.binary_cross_entropy_with_logits(
        head.signing(memory)[mask], (labels.to(memory.device) != BLANK)[mask].float()
    )
    return naming_loss(head, *pooled_signs(memory, batch), smoothing) + _ACTIVITY_WEIGHT * activity


def naming_loss(head: GlossHead, signs: Tensor, glosses: Tensor, smoothing: float) -> Tensor:
    """For states (signs, width). The right gloss must win by a margin: other signers vary."""
    spare = padded_length(len(signs)) - len(signs)
    logits = head.glosses(functional.pad(signs, (0, 0, 0, spare), value=1))[: len(signs)]
    margins = torch.full((len(signs), 1), -SHARPNESS * _MARGIN, device=signs.device)
    logits = logits.scatter_add(1, glosses[:, None], margins)
    return functional.cross_entropy(logits, glosses, label_smoothing=smoothing)


def pooled_signs(memory: Tensor, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """The summed states (signs, width) of each sign's steps, and its gloss."""
    labels = _padded([example.step_labels for example in batch], BLANK, memory.shape[1])
    glosses = _padded([example.glosses for example in batch], BLANK).to(memory.device)
    members = (labels[:, None] == torch.arange(glosses.shape[1])[:, None]).to(memory.device)
    shown = members.any(-1)
    return (members.to(memory.dtype) @ memory)[shown], glosses[shown]
