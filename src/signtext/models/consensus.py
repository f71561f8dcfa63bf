"""Minimum-risk selection: of a beam's texts, the one that the others most agree with.

The likeliest text is often one wording among many that share little of the probability each.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

_ORDER = 4
# Scores are log-probabilities a token, and so lie close together.
_SHARPNESS = 3.0

Occurrence = tuple[tuple[str, ...], int]
"""An n-gram, and which of its appearances in a text this is: BLEU matches each one once."""


def by_consensus(texts: Sequence[str], scores: Sequence[float]) -> list[str]:
    """Best first, by BLEU against the n-gram counts and the length that the beam expects."""
    weights = np.exp(_SHARPNESS * (np.array(scores) - max(scores)))
    weights /= weights.sum()
    words = [text.split() for text in texts]
    occurrences = [_occurrences(each) for each in words]
    chances: defaultdict[Occurrence, float] = defaultdict(float)
    for weight, found in zip(weights.tolist(), occurrences, strict=True):
        for occurrence in found:
            chances[occurrence] += weight
    matches = np.zeros((len(texts), _ORDER))
    for row, found in zip(matches, occurrences, strict=True):
        for occurrence in found:
            row[len(occurrence[0]) - 1] += chances[occurrence]
    lengths = np.array([len(each) for each in words])
    precisions = (matches + 0.1) / (np.maximum(lengths[:, None] - np.arange(_ORDER), 0) + 1)
    brevity = np.minimum(0, 1 - weights @ lengths / np.maximum(lengths, 1))
    gains = np.log(precisions).mean(1) + brevity
    return [texts[index] for index in np.argsort(-gains, kind="stable")]


def _occurrences(words: Sequence[str]) -> list[Occurrence]:
    counts = Counter(
        tuple(words[first : first + size])
        for size in range(1, _ORDER + 1)
        for first in range(len(words) - size + 1)
    )
    return [(gram, time) for gram, count in counts.items() for time in range(count)]
