"""Several sentence pairs in one row of tokens, so that next to none of a batch is padding."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from signtext.models.batching import padded_length
from signtext.text.subwords import END, PAD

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


def sentence_numbers(tokens: Tensor) -> Tensor:
    """The mask of packed rows (batch, steps), in which END closes each sentence."""
    ends = (tokens == END).long()
    return (ends.cumsum(1) - ends + 1) * (tokens != PAD)
