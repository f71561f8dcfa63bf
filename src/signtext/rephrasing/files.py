"""Paraphrases on disk: JSON lines of "text" and "paraphrases"."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import from_json

from signtext.core.errors import InputError
from signtext.formats.lines import read_text

PARAPHRASES_FILE = "paraphrases.jsonl"
FORMAT_VERSION = 1
_EXAMPLE = '{"text": "Hi.", "paraphrases": ["Hello."]}'


@dataclass(frozen=True, slots=True)
class Entry:
    text: str
    paraphrases: tuple[str, ...]
    made_by: str | None = None
    """The rephraser's name. Lines that are printed, or written by hand, have none."""

    def line(self) -> str:
        stamp = {"made_by": self.made_by, "format_version": FORMAT_VERSION} if self.made_by else {}
        values = {"text": self.text, "paraphrases": self.paraphrases, **stamp}
        return json.dumps(values, ensure_ascii=False) + "\n"


def read_paraphrases(path: Path) -> dict[str, tuple[str, ...]]:
    """Each text's paraphrases, which may be none. A text on several lines has those of all."""
    found: dict[str, dict[tuple[str, ...], None]] = {}
    for _, entry in parse_entries(path, read_text(path).split("\n")):
        found.setdefault(entry.text, {})[entry.paraphrases] = None
    return {text: tuple(one for line in lines for one in line) for text, lines in found.items()}


def parse_entries(path: Path, lines: Iterable[str | bytes]) -> Iterator[tuple[int, Entry]]:
    """Each line that is not empty, with its number."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, _entry(line)
            except ValueError as error:
                raise InputError(path, str(error), number) from None


def _entry(line: str | bytes) -> Entry:
    try:
        values = from_json(line)
    except ValueError:
        raise ValueError(
            f"is not JSON like {_EXAMPLE}; if `signtext rephrase` was cut short, run it again"
        ) from None
    version = values.get("format_version", FORMAT_VERSION) if isinstance(values, dict) else None
    if version not in (None, FORMAT_VERSION):
        raise ValueError(
            f"has format version {version!r} and this signtext reads {FORMAT_VERSION}; upgrade it"
        )
    match values:
        case {"text": str(text), "paraphrases": list(paraphrases)}:
            if not all(isinstance(one, str) and one.strip() for one in paraphrases):
                raise ValueError("has a paraphrase that is empty or is not text")
            return Entry(text, tuple(paraphrases), values.get("made_by"))
    raise ValueError(f"needs a text and a list of paraphrases, like {_EXAMPLE}")
