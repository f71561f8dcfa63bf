"""ROUGE-L as sign translation papers compute it: a mean over sentences, and not of F1."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from rapidfuzz.distance import LCSseq

from signtext.metrics.measurement import Metric, mean_metric, ratio

RougeBeta = Literal["1.2", "P/R"]
"""The weight of recall: fixed, as in signjoey, or each sentence's own, as in nslt."""


def rouge_l(hypotheses: Sequence[str], references: Sequence[str], beta: RougeBeta) -> Metric:
    pairs = zip(hypotheses, references, strict=True)
    precision, recall = np.array([_overlap(*pair) for pair in pairs]).T
    weight = (ratio(precision, recall) if beta == "P/R" else float(beta)) ** 2
    return mean_metric(ratio((1 + weight) * precision * recall, recall + weight * precision))


def _overlap(hypothesis: str, reference: str) -> tuple[float, float]:
    guessed, wanted = hypothesis.split(" "), reference.split(" ")
    common = LCSseq.similarity(guessed, wanted) if hypothesis else 0
    return common / len(guessed), common / len(wanted)
