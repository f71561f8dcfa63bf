"""The cues of an SRT or WebVTT file, as plain text."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from signtext.core.errors import InputError
from signtext.formats.lines import read_text
from signtext.formats.refusing import parsing

SUBTITLE_SUFFIXES = (".srt", ".vtt")
_MAX_CUE = 10_000
"""Characters, without markup."""

_TIME = r"(?:(\d{1,8}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"{_TIME}\s*-+>\s*{_TIME}(?:\s.*)?")
_BROKEN_TIMING = re.compile(r"\d:\d.*-->|-->.*\d:\d|^[\d:]+:\d\d[.,]\d+\W+[\d:]+:\d\d[.,]\d+$")
_WORD_TIME = re.compile(r"<[\d:]+\.\d{3}>")
_MARKUP = re.compile(rf"</?[a-zA-Z][^<>]*>|\{{\\[^{{}}]*\}}|{_WORD_TIME.pattern}")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")


@dataclass(frozen=True, slots=True)
class Cue:
    start: float
    end: float
    lines: tuple[str, ...]


def read_cues(path: Path) -> list[Cue]:
    """Cues in order of time, without markup, comments or cue identifiers."""
    text = read_text(path)
    lines = [line.strip() for line in text.split("\n")]
    vtt = text.lstrip().startswith("WEBVTT")
    timings = [(at, match) for at, line in enumerate(lines) if (match := _TIMING.fullmatch(line))]
    for number, line in enumerate(lines, 1):
        if _BROKEN_TIMING.search(line[:100]) and not _TIMING.fullmatch(line):
            problem = f"{line[:60]!r} is not a timing such as 00:00:01,500 --> 00:00:04,000"
            raise InputError(path, problem, number)
    if not timings:
        raise InputError(path, "holds no subtitles: no line like 00:00:01,500 --> 00:00:04,000")
    cues = []
    for (at, match), following in zip(timings, [*(at for at, _ in timings[1:]), None], strict=True):
        start, end = _seconds(*match.groups("0")[:4]), _seconds(*match.groups("0")[4:])
        if end < start:
            raise InputError(path, "this cue ends before it starts", at + 1)
        body = lines[at + 1 : following]
        if following is not None and body and _names_next_cue(body, vtt):
            body.pop()
        with parsing(path, f"the cue on line {at + 1} holds a broken &#...; code"):
            plain = tuple(_plain_lines(body, vtt))
        if sum(map(len, plain)) > _MAX_CUE:
            problem = f"this cue is past the limit of {_MAX_CUE:,} characters; split it"
            raise InputError(path, problem, at + 1)
        cues.append(Cue(start, end, plain))
    cues.sort(key=lambda cue: cue.start)
    return list(_unrolled(cues)) if _WORD_TIME.search(text) else cues


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return float(f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")


def _names_next_cue(body: list[str], vtt: bool) -> bool:
    """Whether the line just above a timing is that cue's number or identifier."""
    return body[-1].isdigit() or (vtt and len(body) > 1 and not body[-2])


def _plain_lines(body: list[str], vtt: bool) -> Iterator[str]:
    for index, (_, group) in enumerate(groupby(body, bool)):
        block = list(group)
        if not (vtt and index and _NOT_A_CUE.match(block[0])):
            plain = (html.unescape(_MARKUP.sub("", line)).strip() for line in block)
            yield from filter(None, plain)


def _unrolled(cues: list[Cue]) -> Iterator[Cue]:
    """Captions that are timed word by word scroll: each cue repeats the last line shown."""
    shown = None
    for cue in cues:
        if cue.lines:
            yield Cue(cue.start, cue.end, cue.lines[cue.lines[0] == shown :])
            shown = cue.lines[-1]
