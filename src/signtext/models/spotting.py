"""From encoder states to signs and their times: first where, then which."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from signtext.core.clip import Span
from signtext.models.gloss_head import SHARPNESS, GlossHead
from signtext.models.prior import GlossPrior
from signtext.models.settings import SearchSettings

BLANK = -1
_CANDIDATES = 32
_SHOWN = 4
# A head taught by spans learns each sign's ends as blank, so that neighbours stay apart.
_MARGIN = 0.15


@dataclass(frozen=True, slots=True)
class Spotted:
    gloss: int
    start: float
    end: float
    """In encoder steps."""
    probability: float
    fit: float
    """The cosine to the nearest gloss: low where the sign is like none that was taught."""
    runners_up: tuple[int, ...]


def label_steps(spans: Sequence[Span], steps: int) -> np.ndarray:
    """For spans measured in steps: the index of the sign that each step shows, or BLANK."""
    labels = np.full(steps, BLANK)
    free = 0
    for index, (start, end) in enumerate(spans):
        margin = _MARGIN * (end - start)
        first = max(free, min(round(start + margin), steps - 1))
        last = max(first + 1, round(end - margin))
        labels[first:last] = index
        free = last + 1
    return labels


def spot(
    head: GlossHead,
    states: Tensor,
    taught_by_spans: bool,
    prior: GlossPrior | None,
    settings: SearchSettings,
) -> list[Spotted]:
    """The signs in one sentence's states (steps, width)."""
    labels = torch.ones(len(states)) if taught_by_spans else head.glosses(states).argmax(-1) + 1
    runs = _runs(labels.cpu().numpy() * (head.signing(states) > 0).cpu().numpy())
    if not runs:
        return []
    pooled = torch.stack([states[first:last].mean(0) for first, last in runs])
    logits = head.glosses(pooled)
    probabilities = (logits / settings.temperature).double().softmax(-1)
    best = probabilities.topk(min(_CANDIDATES, probabilities.shape[1]))
    evidence, candidates = best.values.cpu().numpy(), best.indices.cpu().numpy()
    # A sign on its own is a look-up: a rare one is as likely to be asked for as a common one.
    if prior is not None and settings.prior_weight and len(runs) > 1:
        covered = evidence.sum(1, keepdims=True)
        evidence = prior.posteriors(candidates, evidence, settings.prior_weight) * covered
    spans = _widened(runs, len(states)) if taught_by_spans else runs
    ranked = np.take_along_axis(candidates, np.argsort(-evidence, 1)[:, :_SHOWN], 1).tolist()
    return [
        Spotted(glosses[0], *span, probability, fit / SHARPNESS, tuple(glosses[1:]))
        for glosses, span, probability, fit in zip(
            ranked, spans, evidence.max(1).tolist(), logits.amax(1).tolist(), strict=True
        )
    ]


def _runs(labels: np.ndarray) -> list[tuple[int, int]]:
    """The stretches of one label other than 0."""
    edges = np.flatnonzero(np.diff(labels, prepend=0, append=0)).tolist()
    return [(first, last) for first, last in pairwise(edges) if labels[first]]


def _widened(runs: list[tuple[int, int]], steps: int) -> list[Span]:
    """Give back the margins, as far as halfway to each neighbour."""
    borders = [0, *((left[1] + right[0]) / 2 for left, right in pairwise(runs)), steps]
    spans = []
    for index, (first, last) in enumerate(runs):
        margin = (last - first) * _MARGIN / (1 - 2 * _MARGIN)
        spans.append((max(borders[index], first - margin), min(borders[index + 1], last + margin)))
    return spans
