"""Which words go with which glosses, learnt from a corpus in any language.

Nothing here knows what a negation or a number is. They are among the glosses that translators
seldom leave out, and the words that they seldom add, so all of those are held to.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from signtext.text.languages import text_words
from signtext.text.words import gloss_words, written_words

Links = dict[str, tuple[str, ...]]

_SIGNIFICANT = 10.83
"""The log-likelihood ratio at p = 0.001."""
_RARE = 3


class Differences(NamedTuple):
    """Of a text from its glosses."""

    dropped: list[str]
    added: list[str]
    grave: bool = False
    """Whether a negation or a number is known to be among them."""


@dataclass(frozen=True, slots=True)
class Associations:
    words_of: Links
    """For each gloss that a text must say, the words that can say it, the most typical first."""
    glosses_of: Links
    """For each word that must have been signed, the glosses that can stand for it."""

    @classmethod
    def learn(cls, pairs: Iterable[tuple[Sequence[str], str]], least_kept: float) -> "Associations":
        """From sentences' glosses and texts. A sentence that was recorded twice counts once.

        A gloss or word is held to its partners if `least_kept` of its sentences have one of them.
        """
        distinct = dict.fromkeys((tuple(glosses), text) for glosses, text in pairs)
        signed = [sorted(set(glosses)) for glosses, _ in distinct]
        written = [sorted(terms(text)) for _, text in distinct]
        # A pair of characters may straddle two words, so no gloss need stand for it.
        single = [[term for term in each if len(text_words(term)) == 1] for each in written]
        return cls(_links(signed, written, least_kept), _links(single, signed, least_kept))

    @classmethod
    def by_spelling(cls, words: dict[str, str]) -> "Associations":
        """With no corpus to learn from: each of these glosses goes with its own word."""
        glosses_of: Links = {}
        for gloss, word in words.items():
            glosses_of[word] = (*glosses_of.get(word, ()), gloss)
        return cls({gloss: (word,) for gloss, word in words.items()}, glosses_of)

    def extended(self, later: "Associations") -> "Associations":
        """With what a later corpus taught. Whatever was held to its partners still is."""

        def merged(old: Links, new: Links) -> Links:
            # In a few more clips even "the" is rare, and has no partner.
            keys = [*old, *(key for key in new if new[key])]
            return {key: tuple(dict.fromkeys(old.get(key, ()) + new.get(key, ()))) for key in keys}

        return Associations(
            merged(self.words_of, later.words_of), merged(self.glosses_of, later.glosses_of)
        )

    def differences(self, texts: Iterable[str], glosses: Sequence[str]) -> Iterator[Differences]:
        """For each text, the glosses that it leaves out and its words that were not signed."""
        names = {gloss: terms(gloss_words(gloss)) for gloss in glosses}
        return (self._compared(terms(text), names) for text in texts)

    def _compared(self, words: dict[str, None], names: dict[str, dict[str, None]]) -> Differences:
        """`names` has the words of each gloss that was signed."""
        dropped = [
            gloss
            for gloss, name in names.items()
            if gloss in self.words_of
            and words.keys().isdisjoint(self.words_of[gloss])
            and not name.keys() <= words.keys()
        ]
        added = [
            word
            for word in words
            if word in self.glosses_of
            and names.keys().isdisjoint(self.glosses_of[word])
            and not any(word in name for name in names.values())
        ]
        return Differences(dropped, added)


def terms(text: str) -> dict[str, None]:
    """The distinct words in order. In a script without spaces: characters, and pairs of them."""
    found: list[str] = []
    for word in written_words(text.lower()):
        if word.isascii() and word.isalpha():
            found.append(word)
            continue
        parts = [part for part in text_words(word) if any(map(str.isalnum, part))]
        found += [*parts, *map("".join, pairwise(parts))]
    return dict.fromkeys(found)


def _links(sources: list[list[str]], targets: list[list[str]], least_kept: float) -> Links:
    """For each source item that is seldom without a partner among the targets, those partners."""
    holding, links = _sentences_of(targets), {}
    for item, own in sorted(_sentences_of(sources).items()):
        together = Counter(target for index in own for target in targets[index])
        strength = {
            target: _log_likelihood_ratio(both, len(own), len(holding[target]), len(targets))
            for target, both in sorted(together.items())
            if both >= min(2, len(own))
        }
        candidates = sorted(
            (target for target in strength if strength[target] >= _SIGNIFICANT),
            key=lambda target: -strength[target],
        )
        partners: list[str] = []
        covered: set[int] = set()
        for target in candidates:
            # "Degrees" comes with FIVE, but says nothing of it in sentences that lack "five".
            rest = holding[target] - covered
            if 2 * len(rest & own) > len(rest):
                partners.append(target)
                covered |= rest
        # Where several signs share one word, as negations do, none has most of its sentences.
        if len(own & covered) < least_kept * len(own) and candidates:
            partners = list(dict.fromkeys([candidates[0], *partners]))
            covered |= holding[candidates[0]]
        # A rare item has not shown that it may be left out.
        if len(own) < _RARE or len(own & covered) >= least_kept * len(own):
            links[item] = tuple(partners)
    return links


def _sentences_of(sentences: list[list[str]]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = defaultdict(set)
    for index, items in enumerate(sentences):
        for item in items:
            found[item].add(index)
    return found


def _log_likelihood_ratio(both: int, one: int, other: int, total: int) -> float:
    """Dunning's G², or 0 for two items that meet no more often than by chance."""
    if both * total <= one * other:
        return 0.0

    def entropy(*counts: int) -> float:
        return -sum(count * math.log(count / total) for count in counts if count)

    cells = entropy(both, one - both, other - both, total - one - other + both)
    return 2 * (entropy(one, total - one) + entropy(other, total - other) - cells)
