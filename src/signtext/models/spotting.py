"""From encoder states to signs and their times: first where, then which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from signtext.core.clip import Span
from signtext.models.ctc_search import align, best_glosses
from signtext.models.gloss_head import SHARPNESS, GlossHead
from signtext.models.prior import GlossPrior
from signtext.models.settings import SearchSettings

BLANK = -1
_CANDIDATES = 32
_LEAST_SEEN = 0.4
_RUNNERS_UP = 3
# Below 1, so that of two senses the likelier one is written.
_TWIN_BACKING = 0.7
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


def steps_seen(rows: np.ndarray, rows_per_step: int) -> np.ndarray:
    """For each encoder step, whether any of its prepared rows shows anything."""
    return np.logical_or.reduceat(rows.any(1), np.arange(0, len(rows), rows_per_step))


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


@dataclass(frozen=True, slots=True)
class Spotter:
    head: GlossHead
    settings: SearchSettings
    prior: GlossPrior | None
    twins: Mapping[int, Sequence[int]]

    def by_spans(self, states: Tensor, seen: np.ndarray) -> list[Spotted]:
        """The signs in one sentence's states (steps, width), for a head that was taught spans.

        A sign may bridge steps where nothing was `seen`, but cannot be made mostly of them.
        """
        signing = (self.head.signing(states) > 0).cpu().numpy()
        edges = np.flatnonzero(np.diff(signing, prepend=False, append=False)).tolist()
        runs = [
            (first, last)
            for first, last in zip(edges[::2], edges[1::2], strict=True)
            if seen[first:last].mean() > _LEAST_SEEN
        ]
        if not runs:
            return []
        fits, candidates, evidence = self._name(states, runs)
        # A sign on its own is a look-up: a rare one is as likely to be asked for as a common one.
        if self.prior is not None and self.settings.prior_weight and len(runs) > 1:
            covered = evidence.sum(1, keepdims=True)
            evidence = (
                self.prior.posteriors(candidates, evidence, self.settings.prior_weight) * covered
            )
        found = zip(with_margins(runs, len(states)), fits, candidates, evidence, strict=True)
        return [self._choose(*sign) for sign in found]

    def by_ctc(self, states: Tensor) -> list[Spotted]:
        """The same for a head that was taught by gloss order alone. Its times are only moments."""
        log_probabilities = self.head(states).double().cpu().numpy()
        glosses = best_glosses(np.exp(log_probabilities), self.settings.beam, cache(self._link))
        if not glosses:
            return []
        runs = align(log_probabilities, glosses)
        found = zip(runs, *self._name(states, runs), glosses, strict=True)
        return [self._choose(*sign) for sign in found]

    def _link(self, before: int | None, after: int | None) -> float:
        if self.prior is None:
            return 1.0
        ids = (self.prior.edge if gloss is None else gloss for gloss in (before, after))
        chance = self.prior.probabilities(*(np.array([gloss]) for gloss in ids)).item()
        # Each sign gets back about what a typical one costs, or shorter readings would win.
        return (chance * self.prior.edge**0.75) ** self.settings.prior_weight

    def _name(
        self, states: Tensor, runs: Sequence[tuple[int, int]]
    ) -> tuple[list[float], np.ndarray, np.ndarray]:
        """For each run: its fit, its likeliest glosses, and their probabilities."""
        logits = self.head.glosses(
            torch.stack([states[first:last].mean(0) for first, last in runs])
        )
        probabilities = (logits.cpu().double() / self.settings.temperature).softmax(-1)
        best = probabilities.topk(min(_CANDIDATES, probabilities.shape[1]))
        return (logits.amax(1) / SHARPNESS).tolist(), best.indices.numpy(), best.values.numpy()

    def _choose(
        self,
        span: Span,
        fit: float,
        candidates: np.ndarray,
        evidence: np.ndarray,
        chosen: int | None = None,
    ) -> Spotted:
        """A sign's senses back each other: COUCH and SOFA at 0.4 each make one sign at 0.8."""
        own = dict(zip(candidates.tolist(), evidence.tolist(), strict=True))
        backing = {g: sum(own.get(twin, 0) for twin in self.twins.get(g, ())) for g in own}
        ranked = sorted(own, key=lambda gloss: -own[gloss] - _TWIN_BACKING * backing[gloss])
        chosen = ranked[0] if chosen is None else chosen
        others = [gloss for gloss in ranked if gloss != chosen][:_RUNNERS_UP]
        probability = min(1.0, own.get(chosen, 0) + backing.get(chosen, 0))
        return Spotted(chosen, *span, probability, fit, tuple(others))


def with_margins(runs: Sequence[tuple[int, int]], steps: int) -> list[Span]:
    """Give back the ends that a head taught by spans learnt as blank."""
    margins = [(last - first) * _MARGIN / (1 - 2 * _MARGIN) for first, last in runs]
    return widened(runs, margins, steps)


def widened(runs: Sequence[tuple[int, int]], margins: Sequence[float], steps: int) -> list[Span]:
    """Each by its margin on both sides, as far as halfway to each neighbour."""
    borders = [0, *((left[1] + right[0]) / 2 for left, right in pairwise(runs)), steps]
    return [
        (max(low, first - margin), min(high, last + margin))
        for (first, last), margin, (low, high) in zip(runs, margins, pairwise(borders), strict=True)
    ]
