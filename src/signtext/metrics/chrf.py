"""chrF: the F2 score of character 1- to 6-grams, spaces aside."""

import string
from collections.abc import Sequence
from typing import Literal

import numpy as np

from signtext.metrics.measurement import Array, Metric, ratio
from signtext.metrics.ngrams import count_ngrams

ChrfVariant = Literal["chrF2", "chrF2++", "chrF2-v1.4"]
"""As in sacreBLEU 2; the same with word 1- and 2-grams; as in the sacreBLEU that signjoey holds."""


def chrf(hypotheses: Sequence[str], references: Sequence[str], variant: ChrfVariant) -> Metric:
    counts = count_ngrams(_characters(hypotheses), _characters(references), order=6)
    if variant == "chrF2++":
        counts = np.hstack([counts, count_ngrams(_words(hypotheses), _words(references), order=2)])
    if variant != "chrF2-v1.4":
        # Since version 2, n-grams longer than the whole reference do not lower the precision.
        counts[:, :, 0] *= counts[:, :, 1] > 0
    return Metric(counts.reshape(len(counts), -1), _formula)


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


def _formula(sums: Array) -> Array:
    guessed, wanted, matched = sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]
    orders = ((guessed > 0) & (wanted > 0)).sum(axis=1)
    precision = ratio(ratio(matched, guessed).sum(axis=1), orders)
    recall = ratio(ratio(matched, wanted).sum(axis=1), orders)
    return 100 * ratio(5 * precision * recall, 4 * precision + recall)
