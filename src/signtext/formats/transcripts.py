"""Segments as text, JSON, subtitles or an ELAN file."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from signtext.core.errors import SigntextError
from signtext.core.segment import UNCLEAR, Segment
from signtext.formats.transcripts_elan import elan_document
from signtext.formats.transcripts_subtitles import srt_pieces, vtt_pieces

FORMATS = ("txt", "json", "srt", "vtt", "eaf")

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_RAW_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def render(
    segments: Iterable[Segment],
    format: str,
    *,
    input: str,
    guess: bool = False,
    saved_in: Path | None = None,
) -> str:
    """One input's transcript. What is not sure is `[unclear]` unless `guess`.

    Only JSON's `segments` always hold the guesses, each beside its `sure`.

    An ELAN file links to `input`: by its path where `saved_in` gives the folder that the file
    will be in, and otherwise as a file of that name beside it.
    """
    return "".join(render_pieces(segments, format, input=input, guess=guess, saved_in=saved_in))


def render_pieces(
    segments: Iterable[Segment],
    format: str,
    *,
    input: str,
    guess: bool = False,
    saved_in: Path | None = None,
) -> Iterator[str]:
    """The same transcript, each piece as early as its format allows."""
    shown = (_as_shown(segment, guess) for segment in segments)
    match format:
        case "txt":
            yield from (f"{segment.text}\n" for segment in shown)
        case "json":
            yield _json_line(list(segments), input, guess)
        case "srt":
            yield from srt_pieces(shown)
        case "vtt":
            yield from vtt_pieces(shown)
        case "eaf":
            yield elan_document(list(shown), Path(input), saved_in)
        case _:
            raise SigntextError(f"no format is called {format!r}; choose {', '.join(FORMATS)}")


def render_alignment(
    segment: Segment, format: str, *, input: str, saved_in: Path | None = None
) -> str:
    """As `render`, but the glosses are the user's own: always shown, and no translation."""
    if format == "eaf":
        return elan_document([_as_shown(segment, True)], Path(input), saved_in, translated=False)
    return render([segment], format, input=input, guess=True)


def printable(text: str) -> str:
    """Spaces for the line breaks and control characters that a file or a terminal would obey."""
    return _UNPRINTABLE.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _as_shown(segment: Segment, guess: bool) -> Segment:
    readable = guess or segment.sure
    glosses = tuple(
        replace(gloss, gloss=one_line(gloss.gloss) if readable else UNCLEAR)
        for gloss in segment.glosses
    )
    return replace(
        segment, text=one_line(segment.text if guess else segment.shown), glosses=glosses
    )


def _json_line(segments: list[Segment], input: str, guess: bool) -> str:
    lines = (_as_shown(segment, guess).text for segment in segments)
    record = {
        "input": input,
        "text": " ".join(filter(None, lines)),
        "segments": [asdict(segment) for segment in segments],
    }
    line = json.dumps(record, ensure_ascii=False)
    return _RAW_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"
