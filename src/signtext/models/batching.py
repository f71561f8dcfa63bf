"""Batches of a few fixed shapes: on a CPU each new shape costs a kernel build."""

from collections.abc import Sequence, Sized

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from signtext.models.backbones.settings import BackboneSettings


def padded_length(length: int) -> int:
    """The next of 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, ...: padding wastes about a tenth."""
    grain = 1 << max(0, (length - 1).bit_length() - 3)
    return max(4, -(-length // grain) * grain)


def steps_of(source: Sized, rows_per_step: int, frames: BackboneSettings | None = None) -> int:
    """`frames` is the backbone that makes rows of the source, if it is pictures."""
    return -(-(frames.rows_of(len(source)) if frames else len(source)) // rows_per_step)


def group_by_length(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices in batches of like length, each of at most `budget` padded steps (or one item)."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    batches, first = [], 0
    while first < len(order):
        size = max(1, budget // padded_length(lengths[order[first]]))
        batches.append(order[first : first + size])
        first += size
    return batches


def pad(sequences: Sequence[np.ndarray], length: int, fill: int = 0) -> Tensor:
    first = sequences[0]
    batch = np.full((len(sequences), length, *first.shape[1:]), fill, first.dtype)
    for row, sequence in zip(batch, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(batch)


def pad_rows(sequences: Sequence[Tensor], length: int) -> Tensor:
    """As `pad`, for (rows, width) tensors that carry gradients or lie on a GPU."""
    batch = pad_sequence(list(sequences), batch_first=True)
    return functional.pad(batch, (0, 0, 0, length - batch.shape[1]))
