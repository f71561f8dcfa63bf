"""Finding numbers, dates and names in a text or in glosses, with a language's word lists."""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from signtext.text.guard.patterns import Rewriter, WholeWords, any_of
from signtext.text.languages import language_code
from signtext.text.words import spellings, spelt

KINDS = ("numbers", "dates", "names")

WORD_LISTS = {path.stem: path for path in Path(__file__).with_name("word_lists").glob("*.toml")}
CAPITALISED_MID_SENTENCE = re.compile(r"(?<=[\w,;#] )[A-ZÀ-Þ]\w+")


def word_lists(language: str | None) -> dict[str, Any] | None:
    """For a language tag such as "de" or "en-US", if it has any."""
    path = WORD_LISTS.get(language_code(language or ""))
    return tomllib.loads(path.read_text("utf-8")) if path else None


class DetailFinder:
    """Finds details by value, so that "twenty-one" is "21" and "Samstag" is "sonnabend"."""

    def __init__(self, lists: dict[str, Any]) -> None:
        self._lists = lists
        day = f"(?P<day>{any_of([*lists['days'], lists['day_in_digits']])})"
        months, number_parts = any_of(lists["months"]), any_of(lists["numbers"])
        month = f"(?P<month>{months})"
        self._dates = [
            WholeWords(form.format(day=day, month=month), needs=months)
            for form in lists["day_and_month"]
        ]
        self._ignored = WholeWords(any_of(lists["ignore"]))
        named_days = any_of(lists["named_days"] + lists["months"])
        self._named_days = WholeWords(f"({named_days})(?:{lists['day_endings']})?")
        self._names = WholeWords(f"({any_of(lists['names'])})(?:{lists['name_endings']})?")
        self._number_parts = re.compile(number_parts)
        self._numbers = WholeWords(
            rf"(?P<minus>(?:{lists['minus']}) |(?<![^\s(])[-−])?"
            rf"(?:(?P<digits>\d+(?:[.,:]\d+)*)[^\W\d]*"
            # Looking ahead rejects most words at once, where the whole grammar tries many ways.
            rf"|(?={number_parts})(?P<spelt>{_spelt_number(lists)}))",
            needs=rf"\d|(?<!\w){number_parts}",
        )

    def in_digits(self, text: str) -> str:
        return self._numbers.sub(self._number, text)

    def find(self, text: str) -> tuple[dict[str, list[str]], str]:
        """The details that the lists know, and the text with a # in the place of each."""
        found: dict[str, list[str]] = {kind: [] for kind in KINDS}

        def take(kind: str, value: Callable[[re.Match[str]], str]) -> Callable[[Any], str]:
            def record(match: re.Match[str]) -> str:
                found[kind].append(value(match))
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
        named = (number for number, day in days if re.fullmatch(day, match["day"], re.IGNORECASE))
        day = next(named, None) or int(re.sub(r"\D", "", match["day"]))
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


class GlossDetailFinder(DetailFinder):
    """Finds details in the form in which glosses and text can be compared."""

    def __init__(self, lists: dict[str, Any], glosses: Iterable[str]) -> None:
        super().__init__(lists)
        self._as_words = Rewriter(lists["glosses"]["as_words"])
        self._same_place = Rewriter(lists["glosses"]["same_place"])
        keys = ("numbers", "days", "months", "named_days", "names")
        self._spellings = spellings(glosses, chain(*(lists[key] for key in keys)))

    def as_text(self, glosses: Sequence[str]) -> str:
        words = spelt(glosses, self._spellings).replace("-", " ")
        # A date is signed with a plain number, which only digits make a day of.
        return self.in_digits(self._as_words(words))

    def find(self, text: str) -> tuple[dict[str, list[str]], str]:
        return super().find(self._same_place(text))


def _spelt_number(lists: dict[str, Any]) -> str:
    """A pattern for one whole number in words, so that "one two three" stays three numbers."""

    def worth(low: int, high: int) -> str:
        return any_of(word for word, value in lists["numbers"].items() if low <= value <= high)

    two_digits = lists["two_digits"].format(unit=worth(1, 9), ten=worth(20, 90))
    smaller = f"(?:{two_digits}|{worth(0, 19)})"
    for scale in (100, 1_000, 1_000_000):
        rest = f"(?: ?(?:{lists['and']} ?)?{smaller})?"
        smaller = f"(?:(?:{smaller} ?)?{worth(scale, scale)}{rest}|{smaller})"
    return smaller
