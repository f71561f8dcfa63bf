"""The cues of an SRT, WebVTT, SBV or SubStation (ASS, SSA) file, as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from signtext.core.accounting import Unused
from signtext.core.errors import InputError
from signtext.formats.captions import Caption, plain_lines, shown_once
from signtext.formats.lines import read_text
from signtext.formats.refusing import parsing

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".sbv")
"""Of two files that differ in nothing else, the earlier kind is read."""
_MAX_CUE = 10_000
"""Characters, without markup."""

_TIME = r"(?:(\d{1,8}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?"
_ARROW_TIMING = re.compile(rf"{_TIME}\s*-+>\s*{_TIME}(?:\s.*)?")
_SBV_TIME = r"(\d{1,8}):(\d{1,2}):(\d{1,2})\.(\d{1,3})"
_SBV_TIMING = re.compile(rf"{_SBV_TIME}\s*,\s*{_SBV_TIME}")
_BROKEN_TIMING = re.compile(
    r"\d:\d.*-->|-->.*\d:\d|^[\d:]+:\d\d[.,]\d+\W+[\d:]+:\d\d[.,]\d+$|^\d+:\w+:[\w.]+,\d+:[\w:.]+$"
)
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_EVENT_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
_OTHER_EVENTS = ("picture", "sound", "movie", "command")
_DRAWING = re.compile(r"\{(?=[^{}]*\\p[1-9])[^{}]*\}[^{]*(?:\{(?![^{}]*\\p0)[^{}]*\}[^{]*)*")
_REMARK = re.compile(r"\{(?!\\)([^{}]*)\}")


@dataclass(frozen=True, slots=True)
class Cue:
    start: float
    end: float
    lines: tuple[str, ...]
    place: str = field(default="", compare=False)
    """Its file and line, for notes."""
    styled: bool = field(default=False, compare=False)
    """Whether markup was removed from it."""
    after_loss: bool = field(default=False, compare=False)
    """Whether the cue before it was left out, so that words are missing there."""


def read_cues(path: Path, unused: Unused | None = None, name: str | None = None) -> list[Cue]:
    """Cues in order of time, without markup, comments or cue identifiers.

    Those that are left out go in `unused`, where the file is called `name`.
    """
    unused = unused or Unused()
    lines = [line.strip() for line in read_text(path).split("\n")]

    def place(line: int) -> str:
        return f"{name or path.name} line {line}"

    comments: list[int] = []
    substation = "[events]" in map(str.lower, lines)
    found = list(_events(path, lines, comments) if substation else _blocks(path, lines))
    if not found:
        example = "Dialogue: ..." if substation else "00:00:01,500 --> 00:00:04,000"
        raise InputError(path, f"holds no subtitles: no line like {example}")
    if all(caption.end < caption.start for caption in found):
        raise InputError(path, "this cue ends before it starts", found[0].line)
    for line in comments:
        unused.add("cues left out, which are commented out", place(line))
    captions, after_loss = [], set()
    for before, caption in zip([None, *found], found, strict=False):
        if caption.end <= caption.start:
            unused.add("cues left out, which do not end after they start", place(caption.line))
            continue
        captions.append(_with_words(path, caption))
        if before and before.end <= before.start:
            after_loss.add(caption.line)
    captions.sort(key=lambda caption: caption.start)
    kept = shown_once(captions)
    for line in sorted({each.line for each in captions} - {each.line for each in kept}):
        unused.add("cues that highlight, scroll or grow the one before, read once", place(line))
    return [
        Cue(
            each.start, each.end, each.lines, place(each.line), each.styled, each.line in after_loss
        )
        for each in kept
    ]


def _with_words(path: Path, caption: Caption) -> Caption:
    with parsing(path, f"the cue on line {caption.line} holds a broken &#...; code"):
        lines = tuple(plain_lines(caption.marked))
    if sum(map(len, lines)) > _MAX_CUE:
        problem = f"this cue is past the limit of {_MAX_CUE:,} characters; split it"
        raise InputError(path, problem, caption.line)
    return replace(caption, lines=lines)


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return float(f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")


def _blocks(path: Path, lines: list[str]) -> Iterator[Caption]:
    """SRT, WebVTT and SBV all have a line of timing, and the words below it."""
    vtt = next(filter(None, lines), "").startswith("WEBVTT")
    sbv = any(map(_SBV_TIMING.fullmatch, lines)) and not any(map(_ARROW_TIMING.fullmatch, lines))
    timing = _SBV_TIMING if sbv else _ARROW_TIMING
    timings = []
    for at, line in enumerate(lines):
        if match := timing.fullmatch(line):
            timings.append((at, match.groups("0")))
        elif _BROKEN_TIMING.search(line[:100]):
            example = "0:00:01.500,0:00:04.000" if sbv else "00:00:01,500 --> 00:00:04,000"
            raise InputError(path, f"{line[:60]!r} is not a timing such as {example}", at + 1)
    for (at, times), following in zip(
        timings, [*(at for at, _ in timings[1:]), None], strict=False
    ):
        body = lines[at + 1 : following]
        if following is not None and body and not sbv and _names_next_cue(body, vtt):
            body.pop()
        marked = "\n".join(_without_notes(body) if vtt else filter(None, body))
        yield Caption(
            at + 1,
            _seconds(*times[:4]),
            _seconds(*times[4:]),
            marked.replace("[br]", "\n") if sbv else marked,
        )


def _names_next_cue(body: list[str], vtt: bool) -> bool:
    """Whether the line just above a timing is that cue's number or identifier."""
    return body[-1].isdigit() or (vtt and len(body) > 1 and not body[-2])


def _without_notes(body: list[str]) -> Iterator[str]:
    for index, (_, group) in enumerate(groupby(body, bool)):
        block = list(group)
        if not (index and _NOT_A_CUE.match(block[0])):
            yield from filter(None, block)


def _events(path: Path, lines: list[str], comments: list[int]) -> Iterator[Caption]:
    """SubStation's dialogue. pysubs2 ignores the Format line, and then loses words in silence."""
    fields, inside = _EVENT_FIELDS.split(","), False
    for number, line in enumerate(lines, 1):
        kind, _, rest = line.partition(":")
        kind = kind.strip().lower()
        if line.startswith("[") and line.endswith("]"):
            inside = kind == "[events]"
        elif inside and kind == "format":
            fields = [name.strip().lower() for name in rest.split(",")]
        elif inside and kind == "comment":
            comments.append(number)
        elif kind == "dialogue":
            event = dict(zip(fields, rest.split(",", len(fields) - 1), strict=False))
            start, end = (
                re.fullmatch(_TIME, event.get(key, "").strip()) for key in ("start", "end")
            )
            if not (start and end and "text" in event):
                problem = "this cue needs a Start and an End such as 0:00:01.50, and a Text"
                raise InputError(path, f"{problem}, in the order of the Format line", number)
            # Whatever stands in braces is hidden, so it is markup too.
            text = _REMARK.sub(r"{\\\1}", _DRAWING.sub(r"{\\p}", event["text"]))
            text = re.sub(r"\\[Nn]", "\n", text).replace(r"\h", " ")
            yield Caption(number, _seconds(*start.groups("0")), _seconds(*end.groups("0")), text)
        elif (
            inside
            and line.strip("\x1a")
            and kind not in _OTHER_EVENTS
            and not line.startswith((";", "!"))
        ):
            problem = f"{line[:60]!r} is no event; put each on one line that begins Dialogue:"
            raise InputError(path, problem, number)
