"""Clipped n-gram counts for many sentence pairs at once, which BLEU and chrF are made of."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from signtext.metrics.measurement import Array

Tokens = Sequence[str]
"""Words or, as one string, characters."""

_PAIRS_AT_ONCE = 256


def count_ngrams(hypotheses: Sequence[Tokens], references: Sequence[Tokens], order: int) -> Array:
    """Sentences x order x (n-grams in the hypothesis, in the reference, in both)."""
    counts = np.zeros((len(hypotheses), order, 3))
    for column, side in enumerate((hypotheses, references)):
        lengths = np.array([len(tokens) for tokens in side])
        counts[:, :, column] = np.maximum(lengths[:, None] - np.arange(order), 0)
    for start in range(0, len(hypotheses), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        counts[block, :, 2] = _matches([*hypotheses[block], *references[block]], order)
    return counts


def count_against_several(
    hypotheses: Sequence[Tokens], references: Sequence[Sequence[Tokens]], order: int
) -> Array:
    """As `count_ngrams`, for BLEU against several sets of references.

    An n-gram matches as often as any one reference has it. The reference's length is the closest
    to the hypothesis's, or the shorter of two as close.
    """
    counts = np.zeros((len(hypotheses), order, 3))
    for row, guessed, *wanted in zip(counts, hypotheses, *references, strict=True):
        _, closest = min((abs(len(each) - len(guessed)), len(each)) for each in wanted)
        for n in range(order):
            allowed: Counter[tuple[str, ...]] = Counter()
            for each in wanted:
                allowed |= _ngrams(each, n + 1)
            own = _ngrams(guessed, n + 1)
            row[n] = own.total(), max(closest - n, 0), (own & allowed).total()
    return counts


def _ngrams(tokens: Tokens, n: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(tokens[at : at + n]) for at in range(len(tokens) - n + 1))


def _matches(sentences: Sequence[Tokens], order: int) -> Array:
    """Pairs x order, where the first half of `sentences` is paired with the second."""
    pairs = len(sentences) // 2
    lengths = np.array([len(tokens) for tokens in sentences])
    # Hypotheses end in 0 and references in 1, so an n-gram that runs off its end never matches.
    tokens = np.insert(_number(sentences) + 2, lengths.cumsum(), np.repeat([0, 1], pairs))
    sentence = np.repeat(np.arange(2 * pairs), lengths + 1)
    pair, in_reference = sentence % pairs, sentence >= pairs
    base = tokens.max() + 1

    matches = np.zeros((pairs, order))
    starts, gram = np.arange(len(tokens)), pair
    for n in range(order):
        # Two places get the same number if they start the same n-gram in the same pair.
        distinct, gram = np.unique(gram * base + tokens[starts + n], return_inverse=True)
        by_side = np.bincount(2 * gram + in_reference[starts], minlength=2 * len(distinct))
        shared = np.minimum(by_side[::2], by_side[1::2])
        owner = np.empty(len(distinct), dtype=np.intp)
        owner[gram] = pair[starts]
        matches[:, n] = np.bincount(owner, weights=shared, minlength=pairs)
        # Only an n-gram that matches can begin a longer one that does.
        alive = shared[gram] > 0
        starts, gram = starts[alive], gram[alive]
    return matches


def _number(sentences: Sequence[Tokens]) -> NDArray[np.int64]:
    """All tokens end to end, equal ones as equal numbers."""
    if isinstance(sentences[0], str):
        text = "".join(map(str, sentences)).encode("utf-32-le", "surrogatepass")
        return np.frombuffer(text, dtype="<u4").astype(np.int64)
    words = list(chain.from_iterable(sentences))
    numbers = {word: number for number, word in enumerate(words)}
    return np.fromiter(map(numbers.__getitem__, words), dtype=np.int64, count=len(words))
