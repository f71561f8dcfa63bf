"""BLEU and chrF, and the clipped n-gram counts that both are made of."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from signtext.metrics.measurement import Array, Metric, ratio

Tokens = Sequence[str]
"""Words or, as one string, characters."""

_PAIRS_AT_ONCE = 256


ChrfVariant = Literal["chrF2", "chrF2++", "chrF2-v1.4"]
"""As in sacreBLEU 2; the same with word 1- and 2-grams; as in the sacreBLEU that signjoey holds."""


def bleu(
    hypotheses: Sequence[Tokens], references: Sequence[Sequence[Tokens]], smooth: bool
) -> list[Metric]:
    """BLEU-1 to BLEU-4, against one or more sets of references.

    `smooth` is mteval's exponential smoothing, sacreBLEU's default.
    """
    if len(references) == 1:
        counts = _count_ngrams(hypotheses, references[0], order=4)
    else:
        counts = _count_against_several(hypotheses, references, order=4)
    formula = partial(_bleu_formula, smooth=smooth)
    return [Metric(counts[:, :order].reshape(len(counts), -1), formula) for order in (1, 2, 3, 4)]


def sentence_bleu(metric: Metric) -> Array:
    """Each sentence's own BLEU as in sacreBLEU: smoothed, and of an order that it can have."""
    orders = np.count_nonzero(metric.rows[:, 0::3], axis=1)
    scores = np.zeros(len(orders))
    for order in set(orders.tolist()) - {0}:
        scores[orders == order] = _bleu_formula(
            metric.rows[orders == order, : 3 * order], smooth=True
        )
    return scores


def chrf(hypotheses: Sequence[str], references: Sequence[str], variant: ChrfVariant) -> Metric:
    counts = _count_ngrams(_characters(hypotheses), _characters(references), order=6)
    if variant == "chrF2++":
        counts = np.hstack([counts, _count_ngrams(_words(hypotheses), _words(references), order=2)])
    if variant != "chrF2-v1.4":
        # Since version 2, n-grams longer than the whole reference do not lower the precision.
        counts[:, :, 0] *= counts[:, :, 1] > 0
    return Metric(counts.reshape(len(counts), -1), _chrf_formula)


def _count_ngrams(hypotheses: Sequence[Tokens], references: Sequence[Tokens], order: int) -> Array:
    """Sentences x order x (n-grams in the hypothesis, in the reference, in both)."""
    counts = np.zeros((len(hypotheses), order, 3))
    for column, side in enumerate((hypotheses, references)):
        lengths = np.array([len(tokens) for tokens in side])
        counts[:, :, column] = np.maximum(lengths[:, None] - np.arange(order), 0)
    for start in range(0, len(hypotheses), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        counts[block, :, 2] = _matches([*hypotheses[block], *references[block]], order)
    return counts


def _count_against_several(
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


def _bleu_formula(sums: Array, smooth: bool) -> Array:
    guessed, wanted, matched = sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]
    if smooth:
        missed = (matched == 0) & (matched[:, :1] > 0)
        matched = np.where(missed, 0.5 ** missed.cumsum(axis=1), matched)
    precision = ratio(matched, guessed).prod(axis=1) ** (1 / guessed.shape[1])
    brevity = np.exp(np.minimum(0, 1 - ratio(wanted[:, 0], guessed[:, 0])))
    return 100 * brevity * precision


def _characters(lines: Sequence[str]) -> list[str]:
    return ["".join(line.split()) for line in lines]


def _words(lines: Sequence[str]) -> list[list[str]]:
    return [[part for word in line.split() for part in _part_one_mark(word)] for line in lines]


def _part_one_mark(word: str) -> tuple[str, ...]:
    if len(word) > 1 and word[-1] in string.punctuation:
        return word[:-1], word[-1]
    if len(word) > 1 and word[0] in string.punctuation:
        return word[0], word[1:]
    return (word,)


def _chrf_formula(sums: Array) -> Array:
    guessed, wanted, matched = sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]
    orders = ((guessed > 0) & (wanted > 0)).sum(axis=1)
    precision = ratio(ratio(matched, guessed).sum(axis=1), orders)
    recall = ratio(ratio(matched, wanted).sum(axis=1), orders)
    return 100 * ratio(5 * precision * recall, 4 * precision + recall)
