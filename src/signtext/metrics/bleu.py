"""Corpus BLEU."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from signtext.metrics.measurement import Array, Metric, ratio
from signtext.metrics.ngrams import Tokens, count_against_several, count_ngrams


def bleu(
    hypotheses: Sequence[Tokens], references: Sequence[Sequence[Tokens]], smooth: bool
) -> list[Metric]:
    """BLEU-1 to BLEU-4, against one or more sets of references.

    `smooth` is mteval's exponential smoothing, sacreBLEU's default.
    """
    if len(references) == 1:
        counts = count_ngrams(hypotheses, references[0], order=4)
    else:
        counts = count_against_several(hypotheses, references, order=4)
    formula = partial(_formula, smooth=smooth)
    return [Metric(counts[:, :order].reshape(len(counts), -1), formula) for order in (1, 2, 3, 4)]


def sentence_bleu(metric: Metric) -> Array:
    """Each sentence's own BLEU as in sacreBLEU: smoothed, and of an order that it can have."""
    orders = np.count_nonzero(metric.rows[:, 0::3], axis=1)
    scores = np.zeros(len(orders))
    for order in set(orders.tolist()) - {0}:
        scores[orders == order] = _formula(metric.rows[orders == order, : 3 * order], smooth=True)
    return scores


def _formula(sums: Array, smooth: bool) -> Array:
    guessed, wanted, matched = sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]
    if smooth:
        missed = (matched == 0) & (matched[:, :1] > 0)
        matched = np.where(missed, 0.5 ** missed.cumsum(axis=1), matched)
    precision = ratio(matched, guessed).prod(axis=1) ** (1 / guessed.shape[1])
    brevity = np.exp(np.minimum(0, 1 - ratio(wanted[:, 0], guessed[:, 0])))
    return 100 * brevity * precision
