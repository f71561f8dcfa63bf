"""The word lists' regular expressions, which match whole words in any letter case.

They run on every candidate of every sentence, and trying a long list at each letter is slow. A
model writes the same few words again and again, so each pattern remembers which ones concern it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

T = TypeVar("T")
Replacement = str | Callable[[re.Match[str]], str]

_MOST_REMEMBERED = 50_000
_WITHIN_A_WORD = re.compile(r"(?:\\w|[\w'’()\[\]|?:*+!])*")
"""A pattern that is written with only these can neither match a space nor look past one."""


class WholeWords:
    def __init__(self, pattern: str, needs: str | None = None) -> None:
        """`needs` matches within one word of every match, so a text without it can be skipped."""
        self._pattern = re.compile(rf"(?<!\w){pattern}(?!\w)", re.IGNORECASE)
        self.one_word = bool(_WITHIN_A_WORD.fullmatch(pattern))
        sought = re.compile(needs, re.IGNORECASE) if needs and not self.one_word else self._pattern
        self._concerns = _Remembered(partial(_is_in, sought))
        self._can_skip = self.one_word or bool(needs)

    def is_in(self, word: str) -> bool:
        return self._concerns[word] if self.one_word else _is_in(self._pattern, word)

    def findall(self, text: str) -> list[str]:
        if self.one_word:
            words = filter(self._concerns.__getitem__, text.split())
            return [found for word in words for found in self._pattern.findall(word)]
        return self._pattern.findall(text)

    def sub(self, new: Replacement, text: str) -> str:
        if self._can_skip:
            words, concerns = text.split(" "), self._concerns
            if not any(map(concerns.__getitem__, words)):
                return text
            if self.one_word:
                return " ".join([self._pattern.sub(new, w) if concerns[w] else w for w in words])
        return self._pattern.sub(new, text)


class Rewriter:
    """Applies each pair of a pattern and its replacement in turn."""

    def __init__(self, rules: Iterable[Sequence[str]]) -> None:
        self._rules = [(WholeWords(old, _first_word(old)), new) for old, new in rules]
        self._word_by_word = all(old.one_word for old, _ in self._rules)
        self._words = _Remembered(partial(_rewritten, self._rules))

    def __call__(self, text: str) -> str:
        if self._word_by_word:
            return " ".join(map(self._words.__getitem__, text.split(" ")))
        return _rewritten(self._rules, text)


def any_of(patterns: Iterable[str]) -> str:
    """One of the patterns, longest first; none matches nothing."""
    return f"(?:{'|'.join(sorted(patterns, key=len, reverse=True)) or '(?!)'})"


class _Remembered(dict[str, T]):
    """A function's results. Unlike `lru_cache`, it can be pickled for a worker process."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, word: str) -> T:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[word] = result = self._function(word)
        return result


def _is_in(pattern: re.Pattern[str], word: str) -> bool:
    return pattern.search(word) is not None


def _first_word(pattern: str) -> str | None:
    """Of a pattern that is only plain words."""
    return pattern.split()[0] if re.fullmatch(r"\w[\w ]*", pattern) else None


def _rewritten(rules: Iterable[tuple[WholeWords, str]], text: str) -> str:
    for old, new in rules:
        text = old.sub(new, text)
    return text
