"""What a written language's words have to do with signs, as data. `en.toml` explains each key."""

import difflib
import tomllib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from signtext.core.errors import InputError
from signtext.formats.limits import first_fault

Words = frozenset[str]
RULES_FILE = "rules.toml"
"""The copy in a composed corpus, and in a model made from one."""
EDGE = "|"
"""Stands for the word before a sentence's first and after its last."""
LONGEST_PHRASE = 4
"""Words in a phrase of [order] or [clauses]."""
_LONGEST_ENDING = 5
_MOST_FROM_CLASSES = 1_000_000
"""Words. Many mentions of a long class would multiply a small file into gigabytes."""


def among(word: str, words: Words) -> bool:
    """Whether a word is listed, itself or by an ending such as `*ed`."""
    stems = range(max(2, len(word) - _LONGEST_ENDING), len(word))
    return word in words or any(f"*{word[stem:]}" in words for stem in stems)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key, cls.model_fields, 1, 0)[0]
                raise ValueError(f"unknown key {key!r}; did you mean {nearest!r}?")
        return values


class Sense(_Section):
    """How some words are signed between certain neighbours."""

    words: Words
    after: Words = Words()
    before: Words = Words()
    signs: tuple[str, ...] = ()
    """Alternatives, of which the first that the dictionary has is used. None: there is no sign."""
    drop: bool = False


class Guarded(_Section):
    """Words that are never dropped or added."""

    negations: Words
    numbers: Words
    questions: Words


class Order(_Section):
    time_phrases: Words = Words()
    time_stays_after: Words = Words()
    question_last: bool = False
    question_partners: Words = Words()
    question_sign: str | None = None
    asking: Words = Words()
    one_clause_unless: Words = Words()


class Clauses(_Section):
    abbreviations: Words = Words()
    lead_ins: Words = Words()
    fillers: Words = Words()
    fillers_stay_after: Words = Words()
    question_starts: Words = Words()
    dependent_starts: Words = Words()
    dangling: Words = Words()
    unfinished: Words = Words()
    openers: Words = Words()
    joiners: Words = Words()
    tails: Words = Words()
    conditions: Words = Words()
    governing: Words = Words()


class Rules(_Section):
    version: Literal[1]
    language: str
    guarded: Guarded
    lemmatise: bool = True
    unlemmatised: Words = Words()
    lemmas: dict[str, str] = {}
    dropped: Words = Words()
    transparent: Words = Words()
    capitals: Words = Words()
    spellings: dict[str, str] = {}
    endings: dict[str, str] = {}
    signs: dict[str, tuple[str, ...]] = {}
    senses: tuple[Sense, ...] = ()
    order: Order = Order()
    clauses: Clauses = Clauses()

    @model_validator(mode="after")
    def _keep_guarded_words(self) -> Self:
        lost = self.dropped.union(
            self.clauses.fillers,
            self.clauses.lead_ins,
            *(sense.words for sense in self.senses if sense.drop),
        )
        guarded = self.guarded.negations | self.guarded.numbers | self.guarded.questions
        if clash := {word for phrase in lost for word in phrase.split()} & guarded:
            raise ValueError(f"{min(clash)!r} is guarded, so it cannot be dropped")
        return self


def rules_path(language_or_path: str | Path) -> Path:
    """The file of a built-in language's rules, or the user's own."""
    built_in = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
    path = built_in.get(str(language_or_path).lower(), Path(language_or_path))
    if not path.is_file():
        raise InputError(path, f"no such rules; name a TOML file or one of: {', '.join(built_in)}")
    return path


def load_rules(language_or_path: str | Path) -> Rules:
    """Load the rules that map words to signs, from a file or for a built-in language ("en")."""
    path = rules_path(language_or_path)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        classes = table.pop("classes", {})
        return Rules.model_validate(_expand(table, classes, count(1)))
    except ValidationError as error:
        raise InputError(path, first_fault(error)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not a usable rules file: {error}") from None


def _expand(value: Any, classes: Any, taken: Iterator[int]) -> Any:
    """Replace each `@name` in a list by the words of that class."""
    if isinstance(value, dict):
        return {key: _expand(item, classes, taken) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = []
    for item in value:
        if not (isinstance(item, str) and item.startswith("@")):
            items.append(_expand(item, classes, taken))
        elif isinstance(classes, dict) and isinstance(words := classes.get(item[1:]), list):
            if any(next(taken) > _MOST_FROM_CLASSES for _ in words):
                raise ValueError(f"its classes stand for over {_MOST_FROM_CLASSES:,} words in all")
            items.extend(words)
        else:
            raise ValueError(f"[classes] has no list called {item[1:]!r}")
    return items
