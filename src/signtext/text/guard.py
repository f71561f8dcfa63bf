"""Holding a text to its glosses, so that no negation, number, day or place is changed unnoticed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from signtext.text.associations import Associations, Differences, terms
from signtext.text.details import (
    CAPITALISED_MID_SENTENCE,
    WORD_LISTS,
    GlossDetailFinder,
    any_of,
    rewriter,
    whole_words,
    word_lists,
)
from signtext.text.languages import language_code
from signtext.text.lexicon import Lexicon
from signtext.text.words import gloss_key, gloss_words

CHANGED = "compared with the signs, the text"
"""How each doubt about a dropped or added detail begins."""
BARE = "no sentence kept to the signs, so these are their words alone"

_NEGATION = "a negation"
_VARIANT = re.compile(r"(?<=[^\W\d_]{2})(?:\d[A-Z]?|\(\d\))?[*^+]*$")
"""What tells signs of one meaning apart, as in MONTAG1A, or marks a repeated one."""
_FEWEST_LISTED = 3
"""Details that a vocabulary must name, for its glosses to count as words of a language."""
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
    def differences(self, text: str, glosses: Sequence[str]) -> Differences: ...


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
        costs = {}
        for text, score in texts.items():
            found = self._picker.differences(text, glosses) if self._picker else Differences([], [])
            costs[text] = found.grave, _MARGIN * any(found) - score
            if not any(found):
                break
        best = min(costs, key=costs.__getitem__)
        doubts = (_doubt(check.differences(best, glosses)) for check in self._checks)
        others = [text for text in texts if text != best]
        return Choice([best, *others], next(filter(None, doubts), None))


def learn_associations(
    pairs: Iterable[tuple[Sequence[str], str]], glosses: Sequence[str], language: str
) -> Associations:
    """What a `DetailGuard` needs of a corpus's glosses and texts."""
    listed = ListCheck.reading(glosses, language)
    return Associations.learn(pairs, _KEPT_BESIDE_LISTS if listed else _KEPT_ALONE)


class _Details(NamedTuple):
    negations: int
    numbers: list[str]
    others: list[str]
    times_of_day: list[str]

    @property
    def named(self) -> list[str]:
        return [*[_NEGATION] * self.negations, *self.numbers, *self.others]


class ListCheck:
    """Compares details by value, reading the glosses as words of the text's language."""

    def __init__(
        self, lists: dict[str, Any], glosses: Sequence[str], learnt: Associations | None = None
    ) -> None:
        guard = lists["guard"]
        self._negation = whole_words(any_of(guard["negations"]))
        # One may end a compound, as in "Montagabend".
        self._times = re.compile(rf"{any_of(guard['times_of_day'])}(?=s?\b)")
        self._capitals_mark_names = lists["capitals_mark_names"]
        self._ordinals = [whole_words(day) for day in lists["days"]]
        self._ordinal = whole_words(any_of(lists["days"]))
        self._words = {gloss_key(word): word for word in guard["words"]}
        self._word = whole_words(any_of([*self._words, *guard["words"]]))
        self._same = rewriter(guard["same"])
        self._names = {gloss: _name(gloss) for gloss in glosses}
        self._finder = GlossDetailFinder(lists, self._names.values())
        # A gloss that is no listed word, such as an ID, means what the corpus translates it as.
        for gloss, words in learnt.words_of.items() if learnt else ():
            if words and self._details(words[0]).named and not self._signed([gloss]).named:
                self._names[gloss] = words[0]

    @classmethod
    def reading(cls, glosses: Sequence[str], language: str) -> "ListCheck | None":
        """With lists that these glosses are words of: the language's, or any if it is unknown."""
        languages = sorted(WORD_LISTS) if language_code(language) == "und" else [language]
        checks = [cls(lists, glosses) for lists in map(word_lists, languages) if lists]
        # Digits are of every language.
        spelt = [gloss for gloss in glosses if not re.search(r"\d", _name(gloss))]
        named = {
            check: len({detail for gloss in spelt for detail in check._signed([gloss]).named})
            for check in checks
        }
        best = max(named, key=named.__getitem__, default=None)
        return best if best and named[best] >= _FEWEST_LISTED else None

    def differences(self, text: str, glosses: Sequence[str]) -> Differences:
        signed, written = self._signed(glosses), self._details(text)
        dropped, added = _lacking(signed, written), _lacking(written, signed)
        grave = (signed.negations, signed.numbers) != (written.negations, written.numbers)
        if grave and not dropped and not added:
            dropped, added = ([" before ".join(side.numbers)] for side in (signed, written))
        if self._capitals_mark_names:
            spelt = terms(" ".join(gloss_words(self._word_for(gloss)) for gloss in glosses))
            names = CAPITALISED_MID_SENTENCE.findall(self._finder.find(text)[1])
            added += [name for name in map(str.lower, names) if name not in spelt]
        left = [time for time in signed.times_of_day if time not in written.times_of_day]
        new = [time for time in written.times_of_day if time not in signed.times_of_day]
        if left and new:
            dropped, added = dropped + left, added + new
        return Differences(dropped, added, grave)

    def _signed(self, glosses: Sequence[str]) -> _Details:
        names = [self._word_for(gloss) for gloss, _ in groupby(glosses)]
        return self._details(self._finder.as_text(names), signed=True)

    def _word_for(self, gloss: str) -> str:
        return self._names.get(gloss) or _name(gloss)

    def _details(self, text: str, signed: bool = False) -> _Details:
        text = self._same(text)
        found, rest = self._finder.find(text)
        ordinals = [
            f"{number}."
            for word in self._ordinal.findall(rest)
            for number, pattern in enumerate(self._ordinals, 1)
            if pattern.fullmatch(word)
        ]
        words = [self._words.get(key, key) for key in map(gloss_key, self._word.findall(rest))]
        negated = [bool(self._negation.search(word)) for word in text.split()]
        return _Details(
            # Signers repeat a negation for stress.
            sum(run for run, _ in groupby(negated)) if signed else sum(negated),
            list(found["numbers"]),
            list(dict.fromkeys([*found["dates"], *found["names"], *ordinals, *words])),
            list(dict.fromkeys(self._times.findall(text.lower()))),
        )


def _name(gloss: str) -> str:
    return _VARIANT.sub("", gloss).replace("_", "-")


def _lacking(wanted: _Details, found: _Details) -> list[str]:
    values = {*found.numbers, *found.others}
    return [_NEGATION] * (wanted.negations > found.negations) + [
        value for value in (*wanted.numbers, *wanted.others) if value not in values
    ]


def _doubt(found: Differences) -> str | None:
    def listing(details: Iterable[str]) -> str:
        return ", ".join(each if each == _NEGATION else f'"{each}"' for each in details)

    parts = {"drops": listing(found.dropped), "adds": listing(found.added)}
    said = " and ".join(f"{verb} {details}" for verb, details in parts.items() if details)
    return f"{CHANGED} {said}" if said else None
