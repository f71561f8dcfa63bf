"""The reduction behind rBLEU (Tarres et al. 2023): no punctuation, no frequent English words."""

import re
import string
from pathlib import Path

# The published list has "Cas" for "Was". Mending it would change the scores.
_BLACKLIST = frozenset(Path(__file__).with_name("blacklisted_words.txt").read_text("utf-8").split())
_PUNCTUATION = re.compile("[" + re.escape(string.punctuation.replace("'", "")) + "]")


def content_words(line: str) -> list[str]:
    """A mark that stood alone leaves an empty word behind, as in the original."""
    return [word for word in _PUNCTUATION.sub("", line).split(" ") if word not in _BLACKLIST]


def is_scored(hypothesis: str, reference: str) -> bool:
    """Whether the paper's script keeps a pair.

    It drops one with a side that reduces to "", having first turned a hypothesis of no words,
    though not one of a single empty word, into a space.
    """
    return content_words(hypothesis) != [""] and content_words(reference) not in ([], [""])
