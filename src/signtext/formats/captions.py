"""What subtitles show: words without markup, each once however often it stays on screen."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from signtext.formats.lines import clean_text

_TOUCHING = 0.1
"""Seconds. A viewer sees no gap, and can read no cue, that is this short."""
_BETWEEN_WORDS = 1.0

_WORD_TIME = re.compile(r"<[\d:]+[.,]\d{3}>")
_READING = re.compile(r"<(r[tp])(?:\.[^\s<>]*)?>.*?(?:</\1>|(?=</ruby>|<r[tpb]>)|$)", re.I)
_BREAK = re.compile(r"<br ?/?>", re.I)
_TAGS = "b|c|div|em|font|i|lang|p|rb|ruby|s|span|strong|u|v"
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+)"""
# Only known tags count, so that "x<y and y>z" and "<Enter>" stay words.
_MARKUP = re.compile(
    rf"</?(?:{_TAGS})(?:\.[^\s<>]*)?(?:{_ATTRIBUTE})*\s*/?>"
    r"|(?<!\w)<(?:v|lang)(?:\.[^\s<>]*)?\s[^<>]*>"
    rf"|\{{\\[^{{}}]*\}}|\{{/?[biu]\}}|\{{y:[biu]\}}|{_WORD_TIME.pattern}",
    re.I,
)
# Without the semicolon, "this&nothing" would hold the sign for "not".
_ENTITY = re.compile(r"&#?\w+;")
_DIRECTION = re.compile(r"[\u200e\u200f\u202a-\u202e]")


@dataclass(frozen=True, slots=True)
class Caption:
    """One cue as its file has it."""

    line: int
    start: float
    end: float
    marked: str
    """With its markup."""
    lines: tuple[str, ...] = ()

    @property
    def styled(self) -> bool:
        return bool(_MARKUP.search(self.marked))


def plain_lines(marked: str) -> Iterator[str]:
    for line in _BREAK.sub("\n", marked).split("\n"):
        words = _MARKUP.sub("", _READING.sub("", line))
        words = _ENTITY.sub(lambda entity: html.unescape(entity[0]), words)
        if words := _DIRECTION.sub("", clean_text(words)).strip():
            yield words


def shown_once(captions: list[Caption]) -> list[Caption]:
    """Captions in order of time, less what they repeat to highlight, scroll or grow."""
    return _unrolled(_unhighlighted(captions))


def _unhighlighted(captions: list[Caption]) -> list[Caption]:
    kept: list[Caption] = []
    seen: set[str] = set()
    for before, caption in zip([None, *captions], captions, strict=False):
        lit = _is_highlighted(caption)
        # A highlight that comes back to a word belongs to a sentence that is said twice.
        moved = (
            before is not None
            and caption.lines == before.lines
            and (lit or _is_highlighted(before))
            and caption.marked not in seen
            and caption.start - before.end <= _BETWEEN_WORDS
        )
        layered = before and (before.start, before.lines) == (caption.start, caption.lines)
        if moved or layered:
            kept[-1] = replace(kept[-1], end=max(kept[-1].end, caption.end))
        else:
            kept.append(caption)
            seen.clear()
        if lit:
            seen.add(caption.marked)
    return kept


def _is_highlighted(caption: Caption) -> bool:
    """Whether markup sets some of its words apart from the others."""
    if _WORD_TIME.search(caption.marked):
        return False
    return sum(any(map(str.isalnum, part)) for part in _MARKUP.split(caption.marked)) > 1


def _unrolled(captions: list[Caption]) -> list[Caption]:
    pairs = list(pairwise(captions))
    held = [_lines_held(before, caption) for before, caption in pairs]
    rolls = [
        bool(count) and caption.start - before.end <= _TOUCHING
        for count, (before, caption) in zip(held, pairs, strict=True)
    ]
    # One repeated line alone may well have been said twice.
    throughout = sum(rolls) >= max(2, len(pairs) / 3)
    kept = captions[:1]
    for at, ((before, caption), count) in enumerate(zip(pairs, held, strict=True)):
        rolling = (
            throughout
            or any(rolls[max(0, at - 1) : at] + rolls[at + 1 : at + 2])
            or (rolls[at] and (_is_brief(caption) or _WORD_TIME.search(before.marked)))
        )
        if not (rolling and count and (rolls[at] or count < len(caption.lines))):
            if caption.lines or not (rolling and _is_brief(caption)):
                kept.append(caption)
            continue
        grown = caption.lines[count - 1].removeprefix(before.lines[-1])
        if grown and kept[-1].lines:
            *whole, last = kept[-1].lines
            lines = (*whole, last + grown, *caption.lines[count:])
            kept[-1] = replace(kept[-1], end=caption.end, lines=lines)
        elif caption.lines[count:]:
            kept.append(replace(caption, lines=caption.lines[count:]))
    return kept


def _lines_held(before: Caption, caption: Caption) -> int:
    """How many of its first lines were the last ones before. The last of them may have grown."""
    old, new = before.lines, caption.lines
    # A cue that is the same again, and lasts long enough to be read, says its last line again.
    most = min(len(old), len(new) - (old == new and not _is_brief(caption)), 8)
    for count in range(most, 0, -1):
        if old[-count:-1] == new[: count - 1] and new[count - 1].startswith(old[-1]):
            return count
    return 0


def _is_brief(caption: Caption) -> bool:
    return caption.end - caption.start <= _TOUCHING
