"""Capitals and punctuation for the readers of a model whose corpus has none."""

import fnmatch
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from simplemma.strategies.dictionaries import StreamDictionaryFactory

from signtext.text.languages import language_code
from signtext.text.rules import EDGE
from signtext.text.truecasing import WORD

_SHORTEST_PART = 3
_LONGEST_PART = 30
_RULES = Path(__file__).with_name("display_rules")
_STRAY_CAPITALS = 0.01
"""The share of lines with a capital up to which a text still counts as lower case."""
_SPACED_MARK = re.compile(r" (?=[.,?!](?: |$))")


@dataclass(frozen=True, slots=True)
class Context:
    """Some words between certain neighbours. None stands for any neighbour."""

    words: tuple[str, ...]
    after: tuple[str, ...] | None = None
    before: tuple[str, ...] | None = None
    not_after: tuple[str, ...] = ()
    not_before: tuple[str, ...] = ()

    def holds(self, previous: str, following: str) -> bool:
        return (
            (self.after is None or previous in self.after)
            and (self.before is None or following in self.before)
            and previous not in self.not_after
            and following not in self.not_before
        )


@dataclass(frozen=True)
class Display:
    """`display_rules/de.toml` explains the contexts."""

    forms: dict[str, str] = field(default_factory=dict)
    capitals: tuple[Context, ...] = ()
    commas: tuple[Context, ...] = ()
    hyphens: tuple[Context, ...] = ()
    stop: str = ""
    """Ends a sentence that ends in a word."""
    version: Literal[1] = 1

    @classmethod
    def learn(cls, lines: Iterable[str], language: str) -> "Display | None":
        """None for a text that has capitals, or that would be shown as it is."""
        lines = list(lines)
        if sum(line != line.lower() for line in lines) > _STRAY_CAPITALS * len(lines):
            return None
        code = language_code(language)
        rules = {path.stem: path for path in _RULES.glob("*.toml")}.get(code)
        display = _by_rules(rules, " ".join(lines)) if rules else cls()
        return display if any(display.show(line) != line for line in lines) else None

    def show(self, text: str) -> str:
        """The same words, cased and punctuated."""
        text = _SPACED_MARK.sub("", " ".join(text.split()))
        parts = WORD.split(text)
        words = [EDGE, *parts[1::2], EDGE]
        for place in range(1, len(words) - 1):
            word = words[place]
            form = self.forms.get(word, word)
            if word in self._in_contexts:
                # A mark or a number between two words keeps them from being neighbours.
                previous = words[place - 1] if parts[2 * place - 2] == " " else EDGE
                following = words[place + 1] if parts[2 * place] == " " else EDGE
                capital, hyphen, comma = (
                    bool(own) and any(each.holds(previous, following) for each in own)
                    for own in self._in_contexts[word]
                )
                if capital and word not in self.forms:
                    form = _capital(word)
                if previous != EDGE and (hyphen or comma):
                    parts[2 * place - 2] = "-" if hyphen else ", "
            parts[2 * place - 1] = form
        if len(parts) > 1 and not any(map(str.isdigit, parts[0])):
            parts[1] = _capital(parts[1])
        return "".join(parts) + (self.stop if text[-1:].isalnum() else "")

    @cached_property
    def _in_contexts(self) -> dict[str, tuple[list[Context], ...]]:
        """For each word, the contexts that name it: of capitals, of hyphens and of commas."""
        found: dict[str, tuple[list[Context], ...]] = {}
        for kind, contexts in enumerate((self.capitals, self.hyphens, self.commas)):
            for context in contexts:
                for word in context.words:
                    found.setdefault(word, ([], [], []))[kind].append(context)
        return found


def _capital(word: str) -> str:
    """A letter without a capital of its own, such as ß, stays."""
    capital = word[:1].title() + word[1:]
    return capital if capital.lower() == word.lower() else word


def _by_rules(path: Path, text: str) -> Display:
    rules = tomllib.loads(path.read_text(encoding="utf-8"))
    words = set(WORD.findall(text.lower()))
    classes: dict[str, set[str]] = {}

    def listed(entries: str) -> set[str]:
        """Of a pattern or a class, only the text's own words."""
        found: set[str] = set()
        for entry in entries.split():
            if entry.startswith("@"):
                found |= classes[entry[1:]]
            else:
                found.update(fnmatch.filter(words, entry) if "*" in entry else [entry])
        return found

    def contexts(tables: Iterable[Mapping[str, str]]) -> tuple[Context, ...]:
        return tuple(
            Context(**{key: tuple(sorted(listed(entries))) for key, entries in table.items()})
            for table in tables
        )

    corrections = {key: listed(rules[key]) for key in ("nouns", "others", "heads")}
    nouns, either = _find_nouns(words, path.stem, **corrections)
    classes |= {"noun": nouns, "either": either}
    for name, entries in rules["classes"].items():
        classes[name] = listed(entries)
    forms = {word: _capital(word) for word in sorted(nouns)}
    forms |= {form.lower(): form for form in rules["forms"].split() if form.lower() in words}
    return Display(
        forms,
        contexts(rules["capitals"]),
        # A text with commas of its own teaches them to the model.
        () if ", " in text else contexts(rules["commas"]),
        contexts(rules["hyphens"]),
        rules["stop"],
    )


def _find_nouns(
    words: Iterable[str],
    language: str,
    nouns: Collection[str],
    others: Collection[str],
    heads: Collection[str],
) -> tuple[set[str], set[str]]:
    """The words that are nouns, and those that only may be.

    `nouns` and `others` overrule simplemma's list. A word that it lacks follows its longest known
    last part, where `heads` count as nouns.
    """
    lemmas = StreamDictionaryFactory().get_dictionary(language)

    def readings(word: str) -> set[bool]:
        """True for a noun, False for any other word."""
        if word in nouns or word in others:
            return {word in nouns}
        spellings = filter(None, (lemmas.get(word), lemmas.get(word.capitalize())))
        return {lemma[0].isupper() for lemma in spellings}

    def by_last_part(word: str) -> set[bool]:
        longest = min(_LONGEST_PART, len(word) - _SHORTEST_PART)
        for part in (word[-length:] for length in range(longest, _SHORTEST_PART - 1, -1)):
            if kinds := {True} if part in heads else readings(part):
                return kinds
        return set()

    found = {word: readings(word) or by_last_part(word) for word in words}
    return (
        {word for word, kinds in found.items() if kinds == {True}},
        {word for word, kinds in found.items() if kinds == {True, False}},
    )
