"""Files of one sentence a line, which are paired by line number."""

from pathlib import Path

from signtext.core.errors import InputError
from signtext.formats.tables import read_text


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
