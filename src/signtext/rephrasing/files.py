"""Paraphrases on disk, as JSON lines of "text" and "paraphrases" that a run adds to as it goes."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import from_json

from signtext.core.errors import InputError
from signtext.formats.lines import read_text
from signtext.system.atomic import held, sweep, write_text
from signtext.system.replacing import Origin, check_output

PARAPHRASES_FILE = "paraphrases.jsonl"
FORMAT_VERSION = 1
_EXAMPLE = '{"text": "Hi.", "paraphrases": ["Hello."]}'


_OPENING = b'{"text": "'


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
    for _, entry in _parse_entries(path, read_text(path).split("\n")):
        found.setdefault(entry.text, {})[entry.paraphrases] = None
    return {text: tuple(one for line in lines for one in line) for text, lines in found.items()}


class Journal:
    """What is known so far. Without a path it is held in memory alone."""

    def __init__(self, path: Path | None, made_by: str) -> None:
        self._path, self._made_by = path, made_by
        self.known: dict[str, tuple[str, ...]] = {}
        self._lines: dict[str, str] = {}
        """Each text's lines as the file has them, with whatever a user added."""
        if path is not None:
            self._resume(path)

    def add(self, found: Mapping[str, tuple[str, ...]]) -> None:
        if self._path is not None:
            lines = {text: Entry(text, ones, self._made_by).line() for text, ones in found.items()}
            _append(self._path, "".join(lines.values()).encode())
            self._lines |= lines
        self.known |= found

    def arrange(self, texts: Sequence[str]) -> None:
        """Put these texts last and in this order, whatever order they were finished in."""
        last = {text: self.known[text] for text in texts if text in self.known}
        ordered = {text: found for text, found in self.known.items() if text not in last} | last
        if self._path is not None and list(ordered) != list(self.known):
            write_text(self._path.resolve(), "".join(self._lines[text] for text in ordered))
        self.known = ordered

    def _resume(self, path: Path) -> None:
        content = path.read_bytes() if path.exists() else b""
        lines = content.split(b"\n")
        torn = lines.pop() if _is_torn(lines[-1]) else b""
        advice = "choose another file, or move this one away to start again"
        try:
            entries = list(_parse_entries(path, lines))
        except InputError as error:
            cause = error.problem.partition(";")[0]
            raise InputError(path, f"{cause}; {advice}", error.line) from None
        for number, entry in entries:
            if entry.made_by != self._made_by:
                maker = entry.made_by or "something else"
                raise InputError(
                    path, f"was made by {maker}, not {self._made_by}; {advice}", number
                )
            self.known[entry.text] = entry.paraphrases
            line = lines[number - 1].decode().rstrip("\r")
            self._lines[entry.text] = f"{self._lines.get(entry.text, '')}{line}\n"
        if torn:
            os.truncate(path, len(content) - len(torn))
        elif not content or lines[-1]:
            # A file that cannot be written fails here, before anything is paid for.
            _append(path, b"\n" if content else b"")


@contextmanager
def open_journal(path: Path | None, made_by: str) -> Iterator[Journal]:
    if path is None:
        yield Journal(None, made_by)
        return
    check_output(path, named=True, origin=Origin.OURS)
    real = path.resolve()
    problem = "is being written by another run; wait for it to end"
    with held(path, problem, real.with_name(f".{real.name}.lock")):
        sweep(real.parent)
        yield Journal(path, made_by)


def _parse_entries(path: Path, lines: Iterable[str | bytes]) -> Iterator[tuple[int, Entry]]:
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


def _is_torn(line: bytes) -> bool:
    """Whether a last line is the start of one of ours, as a kill or a full disk leaves it."""
    try:
        json.loads(line)
    except ValueError:
        return bool(line) and _OPENING.startswith(line[: len(_OPENING)])
    return False


def _append(path: Path, content: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        problem = f"cannot be written: {error.strerror}; mend that, and the same command resumes"
        raise InputError(path, problem) from None
