"""Naming signs by taught examples, in place of a gloss head's own signs or beside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from signtext.decoding.matching import Gallery, Ranking, sketch, unit
from signtext.decoding.spotting import RUNNERS_UP, Runs, SpanSpotter, Spotted
from signtext.models.settings import SHARPNESS

_MOST_JOINED = 3
_LONGEST_BREAK = 6
"""In steps. The head often finds a compound or a repeated movement as several signs."""
_HEAD_ODDS = 5.0
"""Beside a head's signs, the odds against any taught one are at most this, however few they are."""
# A taught sign must also be about as near as the mean of the head's nearest sign, by plain cosine.
# These are in units of the distance between the two means, which some encoders make very small.
_HEAD_LEEWAY, _HEAD_SHARPNESS = 0.05, 15.0


class _Match(NamedTuple):
    """How some runs compare with the taught signs."""

    runs: Runs
    alike: Ranking
    """By the examples alone."""
    named: Ranking
    """After they have given way to the head's signs."""


def joinings(runs: Runs) -> list[Runs]:
    """Each run, and each series of close runs, any of which may be one sign."""
    found = []
    for first in range(len(runs)):
        for last in range(first, min(first + _MOST_JOINED, len(runs))):
            if last > first and runs[last][0] - runs[last - 1][1] > _LONGEST_BREAK:
                break
            found.append(runs[first : last + 1])
    return found


def sketch_of(states: np.ndarray, runs: Runs) -> np.ndarray:
    return sketch(np.concatenate([states[first:last] for first, last in runs]))


@dataclass(frozen=True)
class TaughtSpotter(SpanSpotter):
    """The head says where the signs are, in any sign language, and the examples say which."""

    gallery: Gallery | None
    """None while there are no examples."""
    head_signs: int
    """The first so many glosses are the head's own. With none, only the examples name signs."""
    signs: int

    def stroke(self, states: np.ndarray, seen: np.ndarray) -> Runs:
        """The steps of an input that shows one sign, without the ways to and from rest."""
        shown = np.flatnonzero(seen if seen.any() else ~seen).tolist()
        return self.runs(states, seen) or [(shown[0], shown[-1] + 1)]

    def spot(self, states: np.ndarray, seen: np.ndarray) -> list[Spotted]:
        own = super().spot(states, seen) if self.head_signs else []
        if self.gallery is None:
            return own
        # An example need not look like a sign to the head, so then the whole input is compared.
        stroke = self.stroke(states, seen)
        matches = [self._match(self.gallery, states, runs) for runs in joinings(stroke)]
        found = _likeliest(stroke, matches)
        if self.head_signs or not self.runs(states, seen):
            own = [_beside(sign, matches) for sign in own]
            found = [(runs, ranking) for runs, ranking in found if ranking.odds[0] > 0]
        extents = [(runs[0][0], runs[-1][1]) for runs, _ in found]
        signs = [sign for sign in own if not any(_within(sign, *each) for each in extents)]
        kept = [(math.ceil(sign.start), math.floor(sign.end)) for sign in signs]
        ordered = sorted(extents + kept)
        spans = self._spans(ordered, len(states)) if ordered else []
        sure_from = self.gallery.settings.sure_from
        for extent, (_, ranking) in zip(extents, found, strict=True):
            (best, *others), chance = ranking.glosses.tolist(), float(ranking.chances[0])
            sure = sure_from is not None and chance >= sure_from
            sign = Spotted(best, *spans[ordered.index(extent)], chance, 1.0, (), sure)
            signs.append(self._with_head(replace(sign, runners_up=(*others[:RUNNERS_UP],)), own))
        return self._in_order(signs)

    def rank(self, sketch: np.ndarray, count: int, also: Sequence[int] = ()) -> Ranking:
        """The `count` likeliest glosses for one sign, and the glosses `also`."""
        chances, takes = np.zeros(self.signs), np.full(self.signs, -1)
        if gallery := self.gallery:
            taught = self._after_head(gallery, sketch, self._alike(gallery, sketch, count, also))
            chances[taught.glosses], takes[taught.glosses] = taught.chances, taught.takes
        if self.head_signs:
            left = max(0.0, 1 - chances.sum())
            chances[: self.head_signs] += left * self._by_head(sketch[None])[0]
        best = np.union1d((-chances).argsort(stable=True)[:count], np.array(also, int))
        best = best[(-chances[best]).argsort(stable=True)]
        return Ranking(best, _logit(chances[best]), takes[best])

    def head_odds(self, wholes: np.ndarray, gloss: int) -> np.ndarray:
        """For states (rows, width): the head's log-odds of a sign, under any of its names."""
        logits = self.engine.glosses(wholes) / self.settings.temperature
        return _logit(np.exp(self._with_twins(logits, [gloss])[:, 0].astype(float)))

    def _match(self, gallery: Gallery, states: np.ndarray, runs: Runs) -> _Match:
        alike = self._alike(gallery, sketch := sketch_of(states, runs))
        return _Match(runs, alike, self._after_head(gallery, sketch, alike))

    def _alike(
        self, gallery: Gallery, sketch: np.ndarray, count: int = 0, also: Sequence[int] = ()
    ) -> Ranking:
        against = min(_HEAD_ODDS, 1 + self.head_signs / len(gallery.glosses))
        return gallery.rank(sketch, count, also, against)

    def _after_head(self, gallery: Gallery, sketch: np.ndarray, ranking: Ranking) -> Ranking:
        """A taught sign gives way to one of the head's that is nearer."""
        means = self.engine.familiar
        if not self.head_signs or means is None:
            return ranking
        whole = unit(sketch.sum(0))
        rival = int((cosines := means @ whole).argmax())
        ours = gallery.means[np.searchsorted(gallery.glosses, ranking.glosses)]
        apart = (1 - ours @ means[rival]).clip(1e-4)
        lead = (ours @ whole - cosines[rival]) / apart + _HEAD_LEEWAY
        nearer = (1 + np.tanh(_HEAD_SHARPNESS * lead / 2)) / 2
        nearer[np.isin(ranking.glosses, [rival, *self.twins.get(rival, ())])] = 1
        order = (-(odds := _logit(ranking.chances * nearer))).argsort(stable=True)
        return Ranking(ranking.glosses[order], odds[order], ranking.takes[order])

    def _by_head(self, sketches: np.ndarray) -> np.ndarray:
        logits = self.engine.glosses(sketches.sum(1)).astype(float) / self.settings.temperature
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True)))

    def _in_order(self, signs: list[Spotted]) -> list[Spotted]:
        """No sign begins before the last one ends, and a taught sign that is repeated is one."""
        ordered: list[Spotted] = []
        for sign in sorted(signs, key=lambda sign: sign.start):
            last = ordered[-1] if ordered else None
            if last and self.settings.merge_repeats and _repeats(last, sign):
                ordered[-1] = replace(last, end=sign.end)
            else:
                ordered.append(replace(sign, start=max(sign.start, last.end if last else 0)))
        return ordered

    def _with_head(self, taught: Spotted, own: Sequence[Spotted]) -> Spotted:
        """Examples of a sign that the head knows must not make the model less sure of it."""
        same = [s for s in own if s.gloss == taught.gloss and _within(s, taught.start, taught.end)]
        return same[0] if len(same) == 1 and not taught.sure else taught

    def _step_logits(self, states: np.ndarray) -> np.ndarray:
        logits = np.full((len(states), self.signs), -SHARPNESS, np.float32)
        if self.head_signs:
            logits[:, : self.head_signs] = self.engine.glosses(states)
        if gallery := self.gallery:
            cosines = SHARPNESS * unit(states) @ gallery.means.T
            logits[:, gallery.glosses] = np.maximum(logits[:, gallery.glosses], cosines)
        return logits

    def _chances(self, states: np.ndarray, runs: Runs, glosses: Sequence[int]) -> np.ndarray:
        chances = []
        for run, gloss in zip(runs, glosses, strict=True):
            names = [gloss, *self.twins.get(gloss, ())]
            chances.append(self.rank(sketch_of(states, [run]), 0, names).chances.sum())
        return np.array(chances)


def _logit(chances: np.ndarray) -> np.ndarray:
    bounded = chances.clip(1e-30, 1 - 1e-12)
    return np.asarray(np.log(bounded / (1 - bounded)))


def _within(sign: Spotted, start: float, end: float) -> bool:
    return start <= (sign.start + sign.end) / 2 <= end


def _likeliest(runs: Runs, matches: Sequence[_Match]) -> list[tuple[Runs, Ranking]]:
    """Each run once. Runs are joined only where that matches better than any of them alone."""
    free, chosen = set(runs), []
    for match in sorted(matches, key=lambda match: -match.named.odds[0]):
        if free.issuperset(match.runs):
            free.difference_update(match.runs)
            chosen.append((match.runs, match.named))
    return chosen


def _beside(sign: Spotted, matches: Sequence[_Match]) -> Spotted:
    """One of the head's signs, with the doubt that taught signs in its place cast on it.

    A taught sign that gave way to this one still counts: the user may well have signed it.
    """
    rivals = [
        float(alike.chances[alike.glosses != sign.gloss].sum())
        for runs, alike, _ in matches
        if _within(sign, runs[0][0], runs[-1][1])
    ]
    return replace(sign, probability=sign.probability * max(0.0, 1 - max(rivals, default=0.0)))


def _repeats(one: Spotted, other: Spotted) -> bool:
    """A doubtful sign never joins a sure one, which would close up a gap."""
    return one.gloss == other.gloss and one.sure is not None and one.sure == other.sure
