"""Comparing a text's negations, numbers, days and places with its glosses', by word lists."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from signtext.text.guard.associations import Associations, Differences, terms
from signtext.text.guard.details import (
    CAPITALISED_MID_SENTENCE,
    WORD_LISTS,
    GlossDetailFinder,
    word_lists,
)
from signtext.text.guard.patterns import Rewriter, WholeWords, any_of
from signtext.text.languages import language_code
from signtext.text.words import gloss_key, gloss_words

NEGATION = "a negation"
_VARIANT = re.compile(r"(?<=[^\W\d_]{2})(?:\d[A-Z]?|\(\d\))?[*^+]*$")
"""What tells signs of one meaning apart, as in MONTAG1A, or marks a repeated one."""
_FEWEST_LISTED = 3
"""Details that a vocabulary must name, for its glosses to count as words of a language."""


class _Details(NamedTuple):
    negations: int
    numbers: list[str]
    others: list[str]
    times_of_day: list[str]

    @property
    def named(self) -> list[str]:
        return [*[NEGATION] * self.negations, *self.numbers, *self.others]


class ListCheck:
    """Compares details by value, reading the glosses as words of the text's language."""

    def __init__(
        self, lists: dict[str, Any], glosses: Sequence[str], learnt: Associations | None = None
    ) -> None:
        guard = lists["guard"]
        self._negation = WholeWords(any_of(guard["negations"]))
        # One may end a compound, as in "Montagabend".
        self._times = re.compile(rf"{any_of(guard['times_of_day'])}(?=s?\b)")
        self._capitals_mark_names = lists["capitals_mark_names"]
        self._ordinals = [re.compile(day, re.IGNORECASE) for day in lists["days"]]
        self._ordinal = WholeWords(any_of(lists["days"]))
        self._words = {gloss_key(word): word for word in guard["words"]}
        self._word = WholeWords(any_of([*self._words, *guard["words"]]))
        self._same = Rewriter(guard["same"])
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
        named = {check: check._count_named(spelt, len(checks) == 1) for check in checks}
        best = max(named, key=named.__getitem__, default=None)
        return best if best and named[best] >= _FEWEST_LISTED else None

    def differences(self, texts: Iterable[str], glosses: Sequence[str]) -> Iterator[Differences]:
        signed = self._signed(glosses)
        return (self._compared(text, glosses, signed) for text in texts)

    def _compared(self, text: str, glosses: Sequence[str], signed: _Details) -> Differences:
        written = self._details(text)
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

    def _count_named(self, glosses: Iterable[str], only_enough: bool) -> int:
        """How many details these glosses name. With no rival list, the count may stop early."""
        named: set[str] = set()
        for gloss in glosses:
            named.update(self._signed([gloss]).named)
            if only_enough and len(named) >= _FEWEST_LISTED:
                break
        return len(named)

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
        negated = [*map(self._negation.is_in, text.split())]
        return _Details(
            # Signers repeat a negation for stress.
            sum(run for run, _ in groupby(negated)) if signed else sum(negated),
            list(dict.fromkeys(found["numbers"])),
            list(dict.fromkeys([*found["dates"], *found["names"], *ordinals, *words])),
            list(dict.fromkeys(self._times.findall(text.lower()))),
        )


def _name(gloss: str) -> str:
    return _VARIANT.sub("", gloss).replace("_", "-")


def _lacking(wanted: _Details, found: _Details) -> list[str]:
    values = {*found.numbers, *found.others}
    return [NEGATION] * (wanted.negations > found.negations) + [
        value for value in (*wanted.numbers, *wanted.others) if value not in values
    ]
