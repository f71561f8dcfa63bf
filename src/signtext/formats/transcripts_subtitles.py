"""Writing SRT and WebVTT, in cues that are short enough and last long enough to read."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from signtext.core.segment import Segment
from signtext.formats.subtitles import Cue

LINE_CHARACTERS = 42
CUE_LINES = 2
SHORTEST_SECONDS = 1.0
CHARACTERS_A_SECOND = 17

# SRT has no escapes, so what a player would obey becomes its full-width form.
_SRT_MARKUP = re.compile(r"[<>{}\\]|&(?=#?\w+;)")
_FULL_WIDTH = ord("＜") - ord("<")
# Lenient readers take any line with two times in it for a new cue.
_INSIDE_A_TIME = re.compile(r"(?<=\d:)(?=\d+[.,]\d)")
_WORD_JOINER = "\u2060"


def srt_pieces(segments: Iterable[Segment]) -> Iterator[str]:
    for number, cue in enumerate(_cues(segments), 1):
        text = _SRT_MARKUP.sub(lambda match: chr(ord(match[0]) + _FULL_WIDTH), _body(cue))
        yield f"{number}\n{_timing(cue, ',')}\n{text}\n\n"


def vtt_pieces(segments: Iterable[Segment]) -> Iterator[str]:
    # The header waits for the first cue, so that an input that cannot be read prints nothing.
    header = "WEBVTT\n\n"
    for cue in _cues(segments):
        yield f"{header}{_timing(cue, '.')}\n{html.escape(_body(cue), quote=False)}\n\n"
        header = ""
    yield header


def _cues(segments: Iterable[Segment]) -> Iterator[Cue]:
    """A cue that is too brief waits for the next, and takes what it needs of the gap."""
    waiting = None
    for segment in segments:
        for cue in _split(segment):
            if waiting:
                end = max(waiting.end, min(_read_by(waiting), cue.start))
                yield replace(waiting, end=end)
            waiting = cue if cue.end < _read_by(cue) else None
            if not waiting:
                yield cue
    if waiting:
        yield replace(waiting, end=_read_by(waiting))


def _read_by(cue: Cue) -> float:
    return cue.start + max(SHORTEST_SECONDS, sum(map(len, cue.lines)) / CHARACTERS_A_SECOND)


def _split(segment: Segment) -> Iterator[Cue]:
    """The segment's time is shared among its cues by the length of their text."""
    lines = _even_lines(segment.text)
    total, done, start = sum(map(len, lines)), 0, segment.start
    for first in range(0, len(lines), CUE_LINES):
        shown = tuple(lines[first : first + CUE_LINES])
        done += sum(map(len, shown))
        end = segment.start + (segment.end - segment.start) * done / total
        yield Cue(start, end, shown)
        start = end


def _even_lines(text: str) -> list[str]:
    """The fewest lines, at the narrowest width that needs no more and breaks no more words."""
    lines = textwrap.wrap(text, LINE_CHARACTERS, break_on_hyphens=False)
    if len(lines) > 1:
        narrowest = max(math.ceil(len(text) / len(lines)) - 1, *map(len, text.split()))
        for width in range(narrowest, LINE_CHARACTERS):
            if len(even := textwrap.wrap(text, width, break_on_hyphens=False)) == len(lines):
                return even
    return lines


def _body(cue: Cue) -> str:
    return _INSIDE_A_TIME.sub(_WORD_JOINER, "\n".join(cue.lines))


def _timing(cue: Cue, point: str) -> str:
    def stamp(time: float) -> str:
        seconds, milliseconds = divmod(round(time * 1000), 1000)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{clock}{point}{milliseconds:03}"

    return f"{stamp(cue.start)} --> {stamp(cue.end)}"
