"""From written sentences to a dictionary's signs, and checks of a sentence against signs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import simplemma

from signtext.core.errors import SigntextError
from signtext.text.rules import EDGE, LONGEST_PHRASE, Rules, Sense, Words, among, load_rules
from signtext.text.words import gloss_words, spell_out, split_words, written_words

__all__ = ["Lexicon", "Signed", "load_rules"]

_Phrases = dict[str, list[tuple[list[str], Sense]]]
"""First word -> the phrases that begin with it, and how each is signed."""


@dataclass(frozen=True, slots=True)
class Signed:
    """A sentence as signs. It has none if any of its words is `missing` a sign."""

    glosses: tuple[str, ...] = ()
    in_text_order: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


class _Reading(NamedTuple):
    """The signs for words[start:end]: () if they are dropped, None if they have no sign."""

    start: int
    end: int
    signs: tuple[str, ...] | None


class _OtherName(Sense):
    """An entry of [signs]. Unlike a sense, it gives way if the dictionary lacks its signs."""


class Lexicon:
    """Maps written sentences to a dictionary's glosses, by the rules of the written language."""

    def __init__(self, glosses: Iterable[str], rules: Rules) -> None:
        self.glosses = frozenset(glosses)
        self.rules = rules
        self._named = self._by_name(self.glosses)
        self._ruled: _Phrases = defaultdict(list)
        plain = (_OtherName(words=Words([key]), signs=signs) for key, signs in rules.signs.items())
        for sense in (*rules.senses, *plain, Sense(words=rules.dropped | {","}, drop=True)):
            for phrase in sorted(sense.words):
                if words := phrase.lower().split():
                    self._ruled[words[0]].append((words, sense))
        self._capitals = {phrase.lower(): phrase for phrase in rules.capitals}

    def sign(self, sentence: str) -> Signed:
        """Map one sentence to signs. The longest phrase wins, then a rule, then a sign's name."""
        words = split_words(sentence, self.rules)
        readings: list[_Reading] = []
        start = 0
        while start < len(words):
            options = self._readings(words, start, self.glosses, self._named)
            none = _Reading(start, start + 1, None)
            readings.append(max(options, key=lambda reading: reading.end, default=none))
            start = readings[-1].end
        missing = [" ".join(words[r.start : r.end]) for r in readings if r.signs is None]
        missing += self._misread_initials(sentence)
        mark: tuple[str, ...] = ()
        asks = sentence.endswith("?")
        if asks and not self._shows_question(words):
            # The face asks such a question, and the hands alone would make it a statement.
            if self.rules.order.question_sign in self.glosses:
                mark = (str(self.rules.order.question_sign),)
            else:
                missing.append("?")
        if missing:
            return Signed(missing=tuple(missing))
        reordered = self._reorder(words, readings, asks)
        return Signed(_signs(reordered) + mark, _signs(readings) + mark)

    def content_words(self, text: str) -> list[str]:
        """The words that need a sign, in lower case and with contractions undone."""
        words = split_words(text, self.rules)
        return [word for at, word in enumerate(words) if self._needs_sign(words, at)]

    def unsigned_words(self, text: str, glosses: Sequence[str]) -> list[str]:
        """The text's content words that none of these glosses accounts for."""
        return self._match(split_words(text, self.rules), glosses)[0]

    def keeps_meaning(self, text: str, glosses: Sequence[str]) -> bool:
        """Whether the text says all that was signed and no more. Who does what is not checked."""
        words = split_words(text, self.rules)
        unsigned, unsaid = self._match(words, glosses)
        if text.rstrip().endswith("?"):
            unsaid -= {self.rules.order.question_sign}
        signed = [word for gloss in glosses for word in self._name(gloss)]
        return (
            not unsigned
            and all(gloss_words(gloss) in self.rules.dropped for gloss in unsaid)
            and self._guarded(words) == self._guarded(signed)
        )

    def plain_words(self, glosses: Sequence[str]) -> str:
        """The signs as bare words, in the order they were signed."""
        return " ".join(self._capitals.get(name, name) for name in map(gloss_words, glosses))

    def one_sign_sentence(self, gloss: str) -> str:
        text = self.plain_words([gloss])
        asks = self.rules.guarded.questions.intersection(self._name(gloss)[:1])
        return text[:1].upper() + text[1:] + ("?" if asks else ".")

    def _name(self, gloss: str) -> list[str]:
        return split_words(gloss_words(gloss), self.rules)

    def _by_name(self, glosses: Iterable[str]) -> _Phrases:
        phrases: _Phrases = defaultdict(list)
        for gloss in sorted(glosses):
            if name := self._name(gloss):
                phrases[name[0]].append((name, Sense(words=Words(), signs=(gloss,))))
        return dict(phrases)

    def _lemma(self, word: str) -> str:
        if word in self.rules.lemmas:
            return self.rules.lemmas[word]
        if not (self.rules.lemmatise and word.isalpha()) or among(word, self.rules.unlemmatised):
            return word
        try:
            lemma = simplemma.lemmatize(word, self.rules.language).lower()
        except ValueError:
            raise SigntextError(
                f"simplemma has no lemmas for the language {self.rules.language!r}; "
                "correct the code in the rules file, or set lemmatise = false"
            ) from None
        # Nothing guarded is reached by a lemma: "seconds" is not "second", nor "ones" "one".
        return word if self._guarded([word]) != self._guarded([lemma]) else lemma

    def _readings(
        self, words: list[str], start: int, glosses: frozenset[str], named: _Phrases
    ) -> Iterator[_Reading]:
        """Every way to sign the words from `start` on with these glosses, the preferred first."""
        for end, sense in self._senses(words, start):
            choices = (tuple(choice.split()) for choice in sense.signs)
            found = [choice for choice in choices if glosses.issuperset(choice)]
            if sense.drop:
                yield _Reading(start, end, ())
            elif found:
                yield from (_Reading(start, end, choice) for choice in found)
            elif not (sense.signs and isinstance(sense, _OtherName)):
                # The sign that is named after the word has another meaning. But a function word
                # that is signed only in some places, as "to" is, can go unsigned there too.
                optional = sense.signs and self.rules.dropped.issuperset(words[start:end])
                yield _Reading(start, end, () if optional else None)
        for first in dict.fromkeys((words[start], self._lemma(words[start]))):
            for name, sense in named.get(first, ()):
                end = start + len(name)
                rest = zip(name[1:], words[start + 1 : end], strict=True)
                if end <= len(words) and all(a in (b, self._lemma(b)) for a, b in rest):
                    yield _Reading(start, end, sense.signs)

    def _senses(self, words: list[str], start: int) -> Iterator[tuple[int, Sense]]:
        """For each phrase that begins here, its end and the first of its senses that fits."""
        ends = set()
        for phrase, sense in self._ruled.get(words[start], ()):
            end = start + len(phrase)
            if (
                end not in ends
                and words[start:end] == phrase
                and self._beside(words, range(start - 1, -1, -1), sense.after)
                and self._beside(words, range(end, len(words)), sense.before)
            ):
                ends.add(end)
                yield end, sense

    def _beside(self, words: list[str], outwards: range, wanted: Words) -> bool:
        """Whether the next word this way is a wanted one, looking past words such as "never"."""
        if not wanted:
            return True
        for at in outwards:
            if among(words[at], wanted):
                return True
            if words[at] not in self.rules.transparent:
                return False
        return EDGE in wanted

    def _needs_sign(self, words: list[str], at: int) -> bool:
        single = (sense for end, sense in self._senses(words, at) if end == at + 1)
        first = next(single, None)
        return words[at] not in self.rules.dropped and not (first and first.drop)

    def _match(self, words: list[str], glosses: Sequence[str]) -> tuple[list[str], set[str]]:
        """The content words that no gloss stands for, and the glosses that no word does."""
        given, named = frozenset(glosses), self._by_name(set(glosses))
        readings = [
            reading
            for start in range(len(words))
            for reading in self._readings(words, start, given, named)
            if reading.signs
        ]
        covered = {at for reading in readings for at in range(reading.start, reading.end)}
        unsigned = [
            word
            for at, word in enumerate(words)
            if at not in covered and self._needs_sign(words, at)
        ]
        return unsigned, set(given).difference(_signs(readings))

    def _guarded(self, words: list[str]) -> tuple[int, list[str], list[str]]:
        guarded = self.rules.guarded
        return (
            sum(word in guarded.negations for word in words),
            [word for word in words if word in guarded.numbers or re.search(r"\d", word)],
            sorted(word for word in words if word in guarded.questions),
        )

    def _misread_initials(self, sentence: str) -> list[str]:
        """Words such as "US" and the "A" of "vitamin A", which a rule would take for others."""
        return [
            written
            for written in written_words(sentence)[1:]
            if written.isupper()
            and (word := spell_out(written, self.rules)[0]) not in self._capitals
            and any(phrase == [word] for phrase, _ in self._ruled.get(word, ()))
        ]

    def _shows_question(self, words: list[str]) -> bool:
        return bool(words) and (
            words[0] in self.rules.order.asking
            or not self.rules.guarded.questions.isdisjoint((words[0], words[-1]))
        )

    def _reorder(self, words: list[str], readings: list[_Reading], asks: bool) -> list[_Reading]:
        """Time first and the question word last, unless that could move them to another clause."""
        order = self.rules.order
        if not words or not order.one_clause_unless.isdisjoint(words[1:]):
            return readings
        time: list[_Reading] = []
        for at, reading in list(enumerate(readings))[1:][-LONGEST_PHRASE:]:
            if " ".join(words[reading.start :]) in order.time_phrases:
                if not among(words[reading.start - 1], order.time_stays_after):
                    readings, time = readings[:at], readings[at:]
                break
        moved = 0
        if asks and order.question_last and words[0] in self.rules.guarded.questions:
            moved = 1
            if len(readings) > 1 and words[readings[1].start] in order.question_partners:
                moved = 2
        return time + readings[moved:] + readings[:moved]


def _signs(readings: Iterable[_Reading]) -> tuple[str, ...]:
    return tuple(sign for reading in readings for sign in reading.signs or ())
