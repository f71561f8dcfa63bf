"""CTC prefix beam search, with the gloss prior."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_GLOSSES_A_STEP = 8
_NEGLIGIBLE = 1e-4

Prefix = tuple[int, ...]
Link = Callable[[int | None, int | None], float]
"""The weight of one gloss after another; None is the sentence's start or end."""


@dataclass(slots=True)
class _Paths:
    """The summed probability of a prefix's alignments, by how they end."""

    in_blank: float = 0.0
    in_gloss: float = 0.0

    @property
    def total(self) -> float:
        return self.in_blank + self.in_gloss


def steps_needed(glosses: Sequence[object]) -> int:
    """CTC spends a step on each gloss, and a blank between two that are the same."""
    return len(glosses) + sum(one == other for one, other in pairwise(glosses))


def best_glosses(probabilities: np.ndarray, beam: int, link: Link) -> Prefix:
    """The likeliest gloss ids, for CTC probabilities (steps, 1 + glosses) with the blank first."""
    prefixes: dict[Prefix, _Paths] = {(): _Paths(in_blank=1.0)}
    for step in probabilities:
        likely = np.argsort(-step[1:])[:_GLOSSES_A_STEP]
        options = [(int(g), float(step[g + 1])) for g in likely if step[g + 1] > _NEGLIGIBLE]
        grown: defaultdict[Prefix, _Paths] = defaultdict(_Paths)
        for prefix, paths in prefixes.items():
            last = prefix[-1] if prefix else None
            grown[prefix].in_blank += paths.total * float(step[0])
            if last is not None:
                grown[prefix].in_gloss += paths.in_gloss * float(step[last + 1])
            for gloss, chance in options:
                before = paths.in_blank if gloss == last else paths.total
                grown[*prefix, gloss].in_gloss += before * chance * link(last, gloss)
        kept = sorted(grown.items(), key=lambda item: -item[1].total)[:beam]
        scale = kept[0][1].total or 1.0
        prefixes = {key: _Paths(p.in_blank / scale, p.in_gloss / scale) for key, p in kept}
    return max(prefixes, key=lambda key: prefixes[key].total * link(key[-1] if key else None, None))


def align(log_probabilities: np.ndarray, glosses: Prefix) -> list[tuple[int, int]]:
    """The steps that each gloss takes on the likeliest path that spells these glosses."""
    labels = np.zeros(2 * len(glosses) + 1, int)
    labels[1::2] = np.array(glosses, int) + 1
    can_skip = np.flatnonzero(labels[2:] != labels[:-2]) + 2
    # Before the first step the path stands on the first blank, and may stay or move on.
    scores = np.where(np.arange(len(labels)) == 0, 0.0, -np.inf)
    moves = []
    for step in log_probabilities:
        origins = np.full((3, len(labels)), -np.inf)
        origins[0], origins[1, 1:], origins[2, can_skip] = scores, scores[:-1], scores[can_skip - 2]
        moves.append(origins.argmax(0))
        scores = origins.max(0) + step[labels]
    state = len(labels) - 1 - int(scores[::-1][:2].argmax())
    path = []
    for move in reversed(moves):
        path.append(state)
        state -= move[state]
    edges = np.searchsorted(path[::-1], np.arange(1, len(labels))).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
