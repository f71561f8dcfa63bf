"""ROUGE-L as sign translation papers compute it: a mean over sentences, and not of F1."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from rapidfuzz.distance import LCSseq

from signtext.metrics.measurement import Metric, mean_metric, ratio

RougeBeta = Literal["1.2", "P/R"]
"""The weight of recall: fixed, as in signjoey, or each sentence's own, as in nslt."""


def rouge_l(
    hypotheses: Sequence[str],
    references: Sequence[str],
    beta: RougeBeta,
    split: Callable[[str], list[str]],
) -> Metric:
    pairs = zip(hypotheses, references, strict=True)
    overlaps = [
        _overlap(split(guessed) if guessed else [], split(wanted)) for guessed, wanted in pairs
    ]
    precision, recall = np.array(overlaps).T
    weight = (ratio(precision, recall) if beta == "P/R" else float(beta)) ** 2
    return mean_metric(ratio((1 + weight) * precision * recall, recall + weight * precision))


def _overlap(guessed: list[str], wanted: list[str]) -> tuple[float, float]:
    common = LCSseq.similarity(guessed, wanted)
    return (common / len(guessed), common / len(wanted)) if common else (0.0, 0.0)
