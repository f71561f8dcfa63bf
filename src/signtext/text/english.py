"""Telling whether a text is English beyond doubt, so that the built-in rules need not be named."""

import re
from collections import Counter

from simplemma import is_known

from signtext.text.words import tidy

_WORD = re.compile(r"[^\W\d_]+")
_ENDING = re.compile(r"n't\b|'[a-z]{1,2}\b")
# Words such as "is", "her" and a small "i" are common in other languages too.
_FUNCTION_WORD = re.compile(
    "I|(?i:you|she|it|we|they|my|your|his|our|their|the|this|that|these|those|are|were|does|and|"
    "not|with|from|what|where|why|how|who)"
)
_FEWEST_KNOWN = 0.9
_FEWEST_FUNCTION_WORDS = 0.08
_TELLING_VOCABULARY = 15
"""So many different words are not nearly all English by chance."""


def is_english(text: str) -> bool:
    written = Counter(_WORD.findall(_ENDING.sub("", tidy(text))))
    known = sum(count for word, count in written.items() if is_known(word, "en"))
    function = sum(count for word, count in written.items() if _FUNCTION_WORD.fullmatch(word))
    total = written.total()
    return known >= _FEWEST_KNOWN * total and (
        function >= _FEWEST_FUNCTION_WORDS * total
        or len(set(map(str.lower, written))) >= _TELLING_VOCABULARY
    )
