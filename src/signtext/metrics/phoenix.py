"""What papers on PHOENIX-2014T do to glosses and sentences before they score them."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

FinalPeriod = Literal["keep", "add", "remove"]

_REWRITES = (
    (r"\b__[^_ ]*__\b", ""),
    (r"\b(?:loc|cl)-", ""),
    (r"-PLUSPLUS\b", ""),
    (r"\b([A-Z]+)RAUM\b", r"\1"),
    ("WIE AUSSEHEN", "WIE-AUSSEHEN"),
)
_LETTER, _EDGE = "[A-Z]", "[ +]"


def _join(left: str, right: str, before: str = _EDGE, after: str = _EDGE) -> tuple[str, str]:
    return f"({before}{left}) ({right}{after})", r"\1+\2"


# The order, the repeats and the second rule's loss of a "+" all show in published scores.
_FINGERSPELLING = (
    _join(_LETTER, _LETTER, before="^"),
    (f"{_EDGE}({_LETTER}) ({_LETTER}) ", r" \1+\2 "),
    *[_join(_LETTER, _LETTER)] * 3,
    _join("SCH", _LETTER),
    _join("NN", _LETTER),
    _join(_LETTER, "NN"),
    _join(_LETTER, _LETTER, after="$"),
)


def clean_glosses(glosses: Sequence[str]) -> list[str]:
    """Drop markers and affixes, join fingerspelling, and count a repeated gloss once."""
    line = " ".join(glosses)
    for pattern, replacement in (*_REWRITES, *_FINGERSPELLING):
        line = re.sub(pattern, replacement, line)
    return [gloss for gloss, _ in groupby(line.split())]


def has_final_period(line: str) -> bool:
    """Whether the last token is a period by itself."""
    return line == "." or line.endswith(" .")


def with_final_period(lines: list[str], choice: FinalPeriod) -> list[str]:
    # A system that writes periods gets no credit for those that it forgot.
    if choice == "add" and not any(map(has_final_period, lines)):
        return [f"{line} ." if line else line for line in lines]
    if choice == "remove":
        return [line[:-1].rstrip() if has_final_period(line) else line for line in lines]
    return lines
