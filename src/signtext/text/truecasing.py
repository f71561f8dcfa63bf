"""Truecasers, which restore the capitals of a model's lower-case text."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain, pairwise
from typing import ClassVar

from signtext.system.plugins import require

WORD = re.compile(r"([^\W\d_]+(?:['’][^\W\d_]+)*)")
"""Splitting by it puts the words at the odd places."""
_SENTENCE_END = re.compile(r"(?<=[.?!])(?=\s)")
_WORD_ODDS = 2
"""Capitals must outnumber lower case by more than this, since one speaker repeats a title."""
_PAIR_LEAD = 2
"""How many more times a pair's form must be seen than its two words' usual forms together."""
_CUE_LEAD = 3
_AFTER_NAME, _BEFORE_NAME = "NAME _", "_ NAME"
_ABBREVIATIONS = ("a.m", "dr", "jr", "mr", "mrs", "ms", "ok", "p.m", "st", "u.s", "vs")


@dataclass(frozen=True)
class Truecaser:
    name: ClassVar[str] = "learnt"

    forms: dict[str, str]
    """The usual form of each word that is not usually lower case."""
    capital_starts: bool
    pairs: dict[str, str] = field(default_factory=dict)
    """Neighbours that are written otherwise together than apart: "new york" is "New York"."""
    name_cues: tuple[str, ...] = ()
    """Where a word that is not `known` is a name: after "name is ", or beside another name."""
    known: tuple[str, ...] = ()

    @classmethod
    def learn(cls, lines: Iterable[str]) -> "Truecaser":
        split = (WORD.split(sentence) for line in lines for sentence in _SENTENCE_END.split(line))
        sentences = [parts for parts in split if len(parts) > 1]
        firsts = Counter(parts[1] for parts in sentences)
        words = Counter(chain.from_iterable(parts[3::2] for parts in sentences))
        pairs = Counter(
            chain.from_iterable(map(" ".join, pairwise(parts[3::2])) for parts in sentences)
        )
        # A first word's capital says nothing about the word, but its others do.
        telling = Counter({word: n for word, n in firsts.items() if word[1:] != word[1:].lower()})
        forms = _unusual_words(words + telling)
        spellings = Counter(map(str.lower, words | firsts))
        once = {word for word, n in words.items() if n == spellings[word.lower()] == 1}
        cues = _name_cues(sentences, once, forms.keys() - map(str.lower, once))
        return cls(
            forms,
            2 * sum(n for word, n in firsts.items() if word[0].isupper()) > len(sentences),
            _unusual_pairs(pairs, forms),
            cues,
            tuple(sorted(spellings)) if cues else (),
        )

    def extended(self, lines: Iterable[str]) -> "Truecaser":
        """With the capitals of further text. Where both have a form, the old one stays."""
        lines = list(lines)
        new = self.learn(lines)
        known = self._known.union(WORD.findall(" ".join(lines).lower())) if self.known else ()
        return replace(
            self,
            forms=new.forms | self.forms,
            pairs=new.pairs | self.pairs,
            known=tuple(sorted(known)),
        )

    def restore(self, text: str) -> str:
        if not (self.forms or self.pairs or self.name_cues or self.capital_starts):
            return text
        return "".join(map(self._sentence, _SENTENCE_END.split(text)))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.known)

    def _sentence(self, text: str) -> str:
        text = self._words(text)
        if not self.capital_starts:
            return text
        return re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)

    def _words(self, text: str) -> str:
        parts = WORD.split(text)
        cased = parts.copy()
        cased[1::2] = [self._word(parts, place) for place in range(1, len(parts), 2)]
        for first in range(1, len(parts) - 2, 2):
            together = self.pairs.get(f"{parts[first]} {parts[first + 2]}", "").split()
            for place, form in zip((first, first + 2), together, strict=False):
                if form != self.forms.get(parts[place], parts[place]):
                    cased[place] = form
        return "".join(cased)

    def _word(self, parts: list[str], place: int) -> str:
        word = parts[place]
        unseen = self.name_cues and word.islower() and word not in self._known
        if unseen and not _cues(parts, place, self.forms).isdisjoint(self.name_cues):
            return word.capitalize()
        return self.forms.get(word, word)


class PackageTruecaser:
    """`truecase.get_true_case`, which also respaces punctuation, without NLTK's downloads.

    The package finds sentence ends, to part a stop from its word, with a model that NLTK would
    have to download. The same splitter with a few abbreviations stands in for it.
    """

    def __init__(self) -> None:
        truecase = require("truecase", "truecase")
        tokenize = require("nltk.tokenize", "truecase")
        self.name = f"truecase-{version('truecase')}"
        # This unpickles the counts that are installed with the package, never a model folder's.
        self._caser = truecase.get_truecaser()
        known = tokenize.punkt.PunktParameters()
        known.abbrev_types.update(_ABBREVIATIONS)
        self._sentences = tokenize.PunktSentenceTokenizer(known).tokenize
        self._words = tokenize.NLTKWordTokenizer().tokenize

    def restore(self, text: str) -> str:
        tokens = [word for sentence in self._sentences(text) for word in self._words(sentence)]
        # Its forms are sets, whose order would break ties differently in each process.
        forms = self._caser.word_casing_lookup
        for word in map(str.lower, tokens):
            if word in forms:
                forms[word] = sorted(forms[word], reverse=True)
        return self._caser.detknzr.detokenize(self._caser.get_true_case_from_tokens(tokens))


def _cues(parts: list[str], place: int, capitalised: Container[str]) -> set[str]:
    """The two words before a word, and whether a name is beside it."""
    cues = {"".join(parts[max(0, place - 4) : place]).lower().lstrip()}
    for step, cue in ((-1, _AFTER_NAME), (1, _BEFORE_NAME)):
        if parts[place + step] == " " and 0 < place + 2 * step < len(parts):
            neighbour = parts[place + 2 * step].lower()
            # "I" and "I'm" are no names.
            if neighbour in capitalised and neighbour[1:2].isalpha():
                cues.add(cue)
    return cues


def _name_cues(
    sentences: list[list[str]], once: set[str], capitalised: Container[str]
) -> tuple[str, ...]:
    """Words that were seen once stand for those that were never seen."""
    lead: Counter[str] = Counter()
    for parts in sentences:
        if not once.isdisjoint(parts):
            for place in range(3, len(parts), 2):
                if parts[place] in once:
                    vote = 1 if parts[place][0].isupper() else -1
                    lead.update(dict.fromkeys(_cues(parts, place, capitalised), vote))
    return tuple(sorted(cue for cue, votes in lead.items() if votes >= _CUE_LEAD))


def _unusual_words(seen: Counter[str]) -> dict[str, str]:
    capitals = [form for form, count in seen.items() if count > _WORD_ODDS * seen[form.lower()]]
    return _commonest(capitals, seen)


def _unusual_pairs(seen: Counter[str], forms: dict[str, str]) -> dict[str, str]:
    def apart(pair: str) -> str:
        one, other = pair.lower().split()
        return f"{forms.get(one, one)} {forms.get(other, other)}"

    often = (pair for pair, count in seen.items() if count >= _PAIR_LEAD)
    return _commonest(
        [pair for pair in often if seen[pair] - seen[apart(pair)] >= _PAIR_LEAD], seen
    )


def _commonest(forms: Iterable[str], seen: Counter[str]) -> dict[str, str]:
    return {form.lower(): form for form in sorted(forms, key=lambda form: (seen[form], form))}
