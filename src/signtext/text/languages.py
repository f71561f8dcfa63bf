"""Language tags, as corpora and users write them, and scripts that put no space between words."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Kana, then Thai, Lao, Tibetan, Myanmar and Khmer. Korean has spaces.
OTHER_UNSPACED = "\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = re.compile(f"[{HAN}{OTHER_UNSPACED}]")


def language_code(tag: str) -> str:
    """The language alone: "en" for "en-US" or "EN_gb"."""
    return re.split("[-_]", tag.lower())[0]


def text_words(text: str) -> list[str]:
    """What stands between spaces or, in a script without them, each character with its marks."""
    return _word().findall(text) if _UNSPACED.search(text) else text.split()


def word_count(text: str) -> int:
    """Of `text_words`, those that are more than punctuation."""
    return sum(any(map(str.isalnum, word)) for word in text_words(text))


def is_unspaced(lines: Iterable[str]) -> bool:
    """Whether most of the text is in a script that puts no space between words."""
    text = " ".join(lines)
    letters = sum(map(str.isalnum, _UNSPACED.findall(text)))
    return letters > 0 and 2 * letters > word_count(text)


@cache
def _word() -> re.Pattern[str]:
    marks = "".join(c for c in map(chr, range(0x3100)) if unicodedata.category(c)[0] == "M")
    letters = HAN + OTHER_UNSPACED
    return re.compile(rf"[{letters}][{marks}]*|[^\s{letters}]+")
