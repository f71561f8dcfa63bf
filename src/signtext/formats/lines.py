"""Text files, and those of one sentence a line, which are paired by line number."""

import re
import unicodedata
from functools import partial
from pathlib import Path

from signtext.core.errors import InputError
from signtext.formats.limits import MB, check_size, opening

MAX_LINE = 1_000_000
"""Characters."""
MAX_TEXT = 2000 * MB
_IN_AN_EDITOR = "in a text editor, choose that encoding under Save As"
_SAVING = dict.fromkeys((".csv", ".tsv"), 'in Excel, "CSV UTF-8"') | dict.fromkeys(
    (".srt", ".vtt", ".ass", ".ssa", ".sbv"),
    "in your subtitle editor or a text editor, choose that encoding under Save As",
)
_NO_BREAK = re.compile(r"[\u00a0\u2007\u202f]")
# The joiners U+200C and U+200D are not here: Persian and Indic scripts spell with them.
_INVISIBLE = re.compile(r"[\u00ad\u200b\u2060\ufeff]")
_STORED = (".json", ".jsonl")


def clean_text(text: str) -> str:
    """With composed accents, plain spaces for no-break ones, and no zero-width ones."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _NO_BREAK.sub(" ", _INVISIBLE.sub("", text)))


def read_text(path: Path) -> str:
    """A text file in UTF-8, with or without a byte order mark, whatever ends its lines.

    It comes back as `clean_text`, except JSON, whose paths and keys must stay as they were stored.
    """
    advice = f"save it as UTF-8 ({_SAVING.get(path.suffix.lower(), _IN_AN_EDITOR)})"
    lines: list[str] = []
    try:
        with opening(path), path.open(encoding="utf-8-sig") as file:
            check_size(path, path.stat().st_size, MAX_TEXT)
            for line in iter(partial(file.readline, MAX_LINE + 1), ""):
                if "\0" in line:
                    problem = f"holds a NUL byte, so it is damaged or not UTF-8; {advice}"
                    raise InputError(path, problem, len(lines) + 1)
                if len(line) > MAX_LINE and line[-1] != "\n":
                    problem = f"is longer than the limit of {MAX_LINE:,} characters; split it"
                    raise InputError(path, problem, len(lines) + 1)
                lines.append(line)
    except UnicodeDecodeError:
        raise InputError(path, f"is not UTF-8 text; {advice}") from None
    return "".join(lines if path.suffix.lower() in _STORED else map(clean_text, lines))


def read_lines(path: Path) -> list[str]:
    """Every line, empty ones too. Unlike `str.splitlines`, U+2028 and its kind end no line."""
    text = read_text(path)
    if not text:
        raise InputError(path, "is empty; it needs one sentence a line")
    return text.removesuffix("\n").split("\n")


def read_paired_lines(path: Path, references: list[str], references_path: Path) -> list[str]:
    """The lines of a file that must have one for each reference."""
    lines = read_lines(path)
    if len(lines) != len(references):
        shorter, longer = sorted((lines, references), key=len)
        advice = (
            "each reference needs one line, left empty where there is no output"
            if any(line.strip() for line in longer[len(shorter) :])
            else "the longer one ends in empty lines, which count as sentences"
        )
        raise InputError(
            path, f"has {len(lines)} lines but {references_path} has {len(references)}; {advice}"
        )
    return lines
