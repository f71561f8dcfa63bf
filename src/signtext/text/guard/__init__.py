"""Holding a text to its glosses, so that no negation, number, day or place is changed unnoticed."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from signtext.text.guard.associations import Associations, Differences
from signtext.text.guard.details import word_lists
from signtext.text.guard.lists import NEGATION, ListCheck
from signtext.text.lexicon import Lexicon

CHANGED = "compared with the signs, the text"
"""How each doubt about a dropped or added detail begins."""
BARE = "no sentence kept to the signs, so these are their words alone"

_MARGIN = 0.5
"""How much of its score a text may give up to keep a day or a place. Glosses name them more
loosely than texts do, so on PHOENIX's dev split a wider margin costs BLEU."""
_KEPT_BESIDE_LISTS, _KEPT_ALONE = 0.9, 0.25
"""Without lists, even a loose association may be a negation's."""


class Choice(NamedTuple):
    texts: list[str]
    """The candidates, best first; none if the glosses' own words should stand in."""
    doubt: str | None
    """What the first of them drops or adds, in words for the user."""


class Guard(Protocol):
    def choose(self, texts: Mapping[str, float], glosses: Sequence[str]) -> Choice:
        """Among a beam's texts with their scores, which come best first."""


class Check(Protocol):
    def differences(self, texts: Iterable[str], glosses: Sequence[str]) -> Iterator[Differences]:
        """Of each text from the glosses, worked out only when it is asked for."""


class RuleGuard:
    """For a composed corpus, whose rules account for every word."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def choose(self, texts: Mapping[str, float], glosses: Sequence[str]) -> Choice:
        # Bare words are clumsy, but a fluent sentence that says something else does harm.
        faithful = [text for text in texts if self._lexicon.keeps_meaning(text, glosses)]
        return Choice(faithful, None if faithful else BARE)


class DetailGuard:
    """For free translations, which need keep only the details."""

    def __init__(self, checks: Sequence[Check], picker: Check | None) -> None:
        """Every check can cast doubt on the text, and `picker` can choose another."""
        self._checks, self._picker = checks, picker

    @classmethod
    def of(
        cls,
        glosses: Sequence[str],
        language: str,
        learnt: Associations | None,
        guessed: Callable[[], Associations],
    ) -> "DetailGuard":
        """By the language's word lists and by what was `learnt`; with neither, as `guessed`."""
        if listed := ListCheck.reading(glosses, language):
            return cls([listed, *filter(None, [learnt])], listed)
        # Lists that cannot read the glosses would pick the text that says least.
        if lists := word_lists(language):
            return cls([*filter(None, [learnt]), ListCheck(lists, glosses, learnt)], learnt)
        return cls([learnt or guessed()], learnt)

    def choose(self, texts: Mapping[str, float], glosses: Sequence[str]) -> Choice:
        best, picked = self._pick(texts, glosses)
        found = (
            picked if check is self._picker else next(check.differences([best], glosses))
            for check in self._checks
        )
        others = [text for text in texts if text != best]
        return Choice([best, *others], next(filter(None, map(_doubt, found)), None))

    def _pick(self, texts: Mapping[str, float], glosses: Sequence[str]) -> tuple[str, Differences]:
        """The text of least cost: keeping negations and numbers comes before any score."""
        if self._picker is None:
            return next(iter(texts)), Differences([], [])
        differences, scores = self._picker.differences(texts, glosses), [*texts.values()]
        tried, costs = {}, {}
        for place, (text, found) in enumerate(zip(texts, differences, strict=True)):
            tried[text], costs[text] = found, (found.grave, _MARGIN * any(found) - texts[text])
            at_best_later = False, -max(scores[place + 1 :], default=-math.inf)
            if not any(found) or min(costs.values()) <= at_best_later:
                break
        best = min(costs, key=costs.__getitem__)
        return best, tried[best]


def learn_associations(
    pairs: Iterable[tuple[Sequence[str], str]], glosses: Sequence[str], language: str
) -> Associations:
    """What a `DetailGuard` needs of a corpus's glosses and texts."""
    listed = ListCheck.reading(glosses, language)
    return Associations.learn(pairs, _KEPT_BESIDE_LISTS if listed else _KEPT_ALONE)


def _doubt(found: Differences) -> str | None:
    def listing(details: Iterable[str]) -> str:
        return ", ".join(each if each == NEGATION else f'"{each}"' for each in details)

    parts = {"drops": listing(found.dropped), "adds": listing(found.added)}
    said = " and ".join(f"{verb} {details}" for verb, details in parts.items() if details)
    return f"{CHANGED} {said}" if said else None
