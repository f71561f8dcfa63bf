"""Errors in numbers, dates and names, which change a sentence's meaning but hardly its BLEU."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from signtext.metrics.reduction import content_words
from signtext.text.languages import language_code

KINDS = ("numbers", "dates", "names")

_WORD_LISTS = {path.stem: path for path in Path(__file__).with_name("word_lists").glob("*.toml")}
_CAPITALISED_MID_SENTENCE = re.compile(r"(?<=[\w,;#] )[A-ZÀ-Þ]\w+")


@dataclass(frozen=True, slots=True)
class Details:
    """The details of one kind in one sentence. A wrong one is both missed and added."""

    right: list[str]
    missed: list[str]
    added: list[str]


def word_lists(language: str | None) -> dict[str, Any] | None:
    """For a language tag such as "de" or "en-US", if it has any."""
    path = _WORD_LISTS.get(language_code(language or ""))
    return tomllib.loads(path.read_text("utf-8")) if path else None


def detail_finder(language: str | None) -> "DetailFinder | None":
    lists = word_lists(language)
    return DetailFinder(lists) if lists else None


class DetailFinder:
    """Finds details by value, so that "twenty-one" is "21" and "Samstag" is "sonnabend"."""

    def __init__(self, lists: dict[str, Any]) -> None:
        self._lists = lists
        day = f"(?P<day>{_any([*lists['days'], lists['day_in_digits']])})"
        month = f"(?P<month>{_any(lists['months'])})"
        self._dates = [
            whole_words(form.format(day=day, month=month)) for form in lists["day_and_month"]
        ]
        self._ignored = whole_words(_any(lists["ignore"]))
        named_days = _any(lists["named_days"] + lists["months"])
        self._named_days = whole_words(f"({named_days})(?:{lists['day_endings']})?")
        self._names = whole_words(f"({_any(lists['names'])})(?:{lists['name_endings']})?")
        self._number_parts = re.compile(_any(lists["numbers"]))
        self._numbers = whole_words(
            rf"(?P<minus>(?:{lists['minus']}) |(?<![^\s(])[-−])?"
            rf"(?:(?P<digits>\d+(?:[.,:]\d+)*)[^\W\d]*|(?P<spelt>{_spelt_number(lists)}))"
        )

    def compare(self, hypothesis: str, reference: str) -> dict[str, Details]:
        (guessed, guessed_rest), (wanted, wanted_rest) = map(self.find, (hypothesis, reference))
        if self._lists["capitals_mark_names"]:
            # One side's capitals name the word on both, so a lowercase model is judged fairly.
            capitalised = _CAPITALISED_MID_SENTENCE.findall(f"{guessed_rest}\n{wanted_rest}")
            names = {name.lower() for name in capitalised if content_words(name)}
            for found, rest in ((guessed, guessed_rest), (wanted, wanted_rest)):
                found["names"].update(w for w in re.findall(r"\w+", rest.lower()) if w in names)
        return {
            kind: Details(
                right=list((wanted[kind] & guessed[kind]).elements()),
                missed=list((wanted[kind] - guessed[kind]).elements()),
                added=list((guessed[kind] - wanted[kind]).elements()),
            )
            for kind in KINDS
        }

    def in_digits(self, text: str) -> str:
        return self._numbers.sub(self._number, text)

    def find(self, text: str) -> tuple[dict[str, Counter[str]], str]:
        """The details that the lists know, and the text with a # in the place of each."""
        found: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}

        def take(kind: str, value: Callable[[re.Match[str]], str]) -> Callable[[Any], str]:
            def record(match: re.Match[str]) -> str:
                found[kind][value(match)] += 1
                return "#"

            return record

        for date in self._dates:
            text = date.sub(take("dates", self._date), text)
        text = self._ignored.sub("#", text)
        text = self._named_days.sub(take("dates", self._word), text)
        text = self._numbers.sub(take("numbers", self._number), text)
        return found, self._names.sub(take("names", self._word), text)

    def _word(self, match: re.Match[str]) -> str:
        return self._lists["same"].get(match[1].lower(), match[1].lower())

    def _date(self, match: re.Match[str]) -> str:
        days = enumerate(self._lists["days"], 1)
        spelt = (number for number, day in days if re.fullmatch(day, match["day"], re.IGNORECASE))
        day = next(spelt, None) or int(re.sub(r"\D", "", match["day"]))
        return f"{day} {match['month'].lower()}"

    def _number(self, match: re.Match[str]) -> str:
        sign = "-" if match["minus"] else ""
        if match["digits"]:
            thousands = "," if self._lists["decimal_mark"] == "." else "."
            return sign + re.sub(rf"[{thousands}](?=\d{{3}}\b)", "", match["digits"])
        total = group = 0
        for part in self._number_parts.findall(match["spelt"].lower()):
            value = self._lists["numbers"][part]
            if value < 100:
                group += value
            elif value == 100:
                group = (group or 1) * value
            else:
                total, group = total + (group or 1) * value, 0
        return f"{sign}{total + group}"


def _spelt_number(lists: dict[str, Any]) -> str:
    """A pattern for one whole number in words, so that "one two three" stays three numbers."""

    def worth(low: int, high: int) -> str:
        return _any(word for word, value in lists["numbers"].items() if low <= value <= high)

    two_digits = lists["two_digits"].format(unit=worth(1, 9), ten=worth(20, 90))
    smaller = f"(?:{two_digits}|{worth(0, 19)})"
    for scale in (100, 1_000, 1_000_000):
        rest = f"(?: ?(?:{lists['and']} ?)?{smaller})?"
        smaller = f"(?:(?:{smaller} ?)?{worth(scale, scale)}{rest}|{smaller})"
    return smaller


def _any(patterns: Iterable[str]) -> str:
    """One of the patterns, longest first; none matches nothing."""
    return f"(?:{'|'.join(sorted(patterns, key=len, reverse=True)) or '(?!)'})"


def whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){pattern}(?!\w)", re.IGNORECASE)
