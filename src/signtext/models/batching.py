"""Batches of sentences and of hypotheses, padded or packed. Imports no torch.

Batches take a few fixed shapes, because on a CPU each new shape recompiles a oneDNN kernel.
"""

from collections.abc import Sequence, Sized
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from signtext.models.backbones.settings import BackboneSettings

Array = TypeVar("Array", bound=Any)


class DecoderState(NamedTuple, Generic[Array]):
    """What a decoder carries from one step of a search to the next, as arrays or as tensors."""

    source: list[Array]
    """What it made of the encoder's states: (sentences, ...), and the same at every step."""
    past: list[Array]
    """What a sentence's hypotheses share: (sentences, ...)."""
    own: list[Array]
    """What each hypothesis has for itself: (sentences, hypotheses, size)."""

    def reordered(self, sentences: Array | None, hypotheses: Array) -> "DecoderState[Array]":
        """Sentences are moved in place, so this state must not be used again."""
        source, past, own = self
        if sentences is not None:
            order = sentences.tolist()
            gaps = [row for row, kept in enumerate(order) if row != kept]
            moved = [order[row] for row in gaps]
            for each in (*source, *past) if gaps else ():
                each[gaps] = each[moved]
            source, past = ([each[: len(order)] for each in part] for part in (source, past))
        count = len(source[0])
        own = [
            each.reshape(-1, size := each.shape[2])[hypotheses].reshape(count, -1, size)
            for each in own
        ]
        return DecoderState(source, past, own)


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


def group_by_shape(lengths: Sequence[int], budget: int, most: int) -> list[list[int]]:
    """As `group_by_length`, but each item is padded just as it would be alone.

    Its result is then the same whatever it is batched with. A batch has at most `most` items.
    """
    groups: dict[int, list[int]] = {}
    for index, length in enumerate(lengths):
        groups.setdefault(padded_length(length), []).append(index)
    batches = []
    for length, group in sorted(groups.items(), reverse=True):
        count = -(-len(group) // max(1, min(most, budget // length)))
        batches += [group[first::count] for first in range(count)]
    return batches


def pad(sequences: Sequence[np.ndarray], length: int, fill: int = 0) -> np.ndarray:
    first = sequences[0]
    batch = np.full((len(sequences), length, *first.shape[1:]), fill, first.dtype)
    for row, sequence in zip(batch, sequences, strict=True):
        row[: len(sequence)] = sequence
    return batch


def mask_of(steps: Sequence[int]) -> np.ndarray:
    """(sentences, padded steps), true on each one's real steps."""
    return np.arange(padded_length(max(steps))) < np.array(steps)[:, None]


def padded_batch(sources: Sequence[np.ndarray], rows_per_step: int) -> tuple[np.ndarray, ...]:
    """Sentences of tokens or rows as one array, and the mask of its encoder steps."""
    mask = mask_of([steps_of(source, rows_per_step) for source in sources])
    return pad(sources, mask.shape[1] * rows_per_step), mask


# Longer rows fill better, but attention's cost grows with the square of their length.
_TOKENS_IN_ROW = 96
_ORDINARY = 0.99


def pack(lengths: np.ndarray) -> tuple[list[list[int]], Sequence[int]]:
    """For (pairs, 2) source and target lengths: each row's pairs, and a row's two lengths.

    The rare pair that is longer than a row gets one of its own.
    """
    shares = lengths.sum(0) / lengths.sum()
    wanted = np.maximum(_TOKENS_IN_ROW * shares, np.quantile(lengths, _ORDINARY, axis=0))
    room = [padded_length(int(length)) for length in wanted]
    free = np.tile(room, (len(lengths), 1))
    rows: list[list[int]] = []
    # First fit, in the order given: rows of like sentences would make batches less random.
    for index, length in enumerate(lengths):
        fitting = np.flatnonzero((free[: len(rows)] >= length).all(1))
        if not len(fitting):
            rows.append([])
        row = fitting[0] if len(fitting) else len(rows) - 1
        rows[row].append(index)
        free[row] -= length
    return rows, room
