"""The one rule for whether a file may be replaced, and the ledger of what we wrote.

A file is replaced only if it is still as we wrote it, or if the user typed its very name and gave
`--overwrite`. A name that we chose, as in a batch, never costs the user a file of their own.
"""

import codecs
import hashlib
import itertools
import json
import logging
import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path

from signtext.core.errors import InputError
from signtext.system.atomic import write_text, writing

log = logging.getLogger(__name__)

LEDGER_FILE = ".signtext-done.jsonl"
_VERSION = 1
_SEAL = re.compile(rb"<!-- signtext sha256:([0-9a-f]{64}) -->")
_BINARY = (".npy", ".pose", ".png")
_LARGEST_TEXT_BYTES = 64 << 20
_PAGE_HEAD_BYTES = 2048


class Origin(Enum):
    """Whose a file's content is, in the words that a refusal uses."""

    OURS = "exists"
    EDITED = "was edited or replaced since signtext wrote it"
    UNTOLD = "may have been edited since signtext wrote it"
    FOREIGN = "exists, and signtext has no record of making it"


def check_output(
    path: Path,
    *,
    named: bool,
    overwrite: bool | None = None,
    origin: Origin = Origin.FOREIGN,
    because: str = "",
) -> None:
    """Refuses a path that cannot be written, or whose file must stay. Ask before the work.

    `named` says that the user typed this file's name. `overwrite` is None for a command without
    that option, which renews its own files unasked. `because` says why one of ours is out of date.
    """
    folder = next(filter(os.path.lexists, path.absolute().parents), path)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(path, f"cannot be written: {folder} is not a folder that you may write in")
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise InputError(path, "is not a regular file; choose another output")
    if origin is Origin.OURS:
        if overwrite is False:
            raise InputError(path, f"exists{because}; it was kept, and --overwrite replaces it")
    elif not (named and overwrite):
        advice = "move it away, or choose another output"
        if named and overwrite is False:
            advice = "choose another name, or discard what it holds with --overwrite"
        kept = "it is kept even with --overwrite" if overwrite else "it was kept"
        raise InputError(path, f"{origin.value}, so {kept}; {advice}")


def check_page(path: Path, mark: str, *, named: bool, overwrite: bool | None = None) -> None:
    """As `check_output`, for HTML. A page that is still as we wrote it is renewed unasked.

    `mark` is text from the head of every such page, which tells one from before pages had seals.
    """
    origin = _page_origin(path, mark) if path.is_file() else Origin.FOREIGN
    asked = None if origin is Origin.OURS else overwrite
    check_output(path, named=named, overwrite=asked, origin=origin)


def write_page(
    path: Path, page: str, mark: str, *, named: bool, overwrite: bool | None = None
) -> None:
    """The page ends in its own digest, so it needs no ledger beside it."""
    check_page(path, mark, named=named, overwrite=overwrite)
    digest = digest_of(_plain(page.encode()))
    write_text(path, f"{page.rstrip(chr(10))}\n<!-- signtext sha256:{digest} -->\n")


def digest_of(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_as_written(path: Path) -> set[str]:
    """Of a file, and of what it was if an editor or Git only saved it in their own way."""
    digests = {digest_of(path)}
    if path.suffix not in _BINARY and path.stat().st_size <= _LARGEST_TEXT_BYTES:
        text = _plain(path.read_bytes())
        digests |= {digest_of(text + end) for end in (b"", b"\n", b"\n\n")}
    return digests


def _plain(content: bytes) -> bytes:
    """Without what nobody sees: a byte order mark, the kind of line end, and trailing blanks."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    lines = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\r\n", b"\n").splitlines()
    return b"\n".join(line.rstrip() for line in lines).rstrip()


def _page_origin(path: Path, mark: str) -> Origin:
    with path.open("rb") as file:
        if mark.encode() not in (head := file.read(_PAGE_HEAD_BYTES)):
            return Origin.FOREIGN
        content = head + file.read()
    if seal := _SEAL.search(content):
        digest = digest_of(_plain(content.replace(seal[0], b"")))
        return Origin.OURS if digest == seal[1].decode() else Origin.EDITED
    return Origin.OURS


@dataclass(slots=True)
class _Lines:
    made_from: dict[str, str | None] = field(default_factory=dict)
    digests: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, name: str, made_from: str | None, digest: str | None) -> None:
        self.made_from[name] = made_from
        if digest:
            self.digests[name].add(digest)


class Ledger:
    """Lines are only added, and are read only for a question.

    The last line on a file says what it was made from. Every digest on it is of something that
    we wrote, so a run that is killed between a line and its file disowns neither version.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / LEDGER_FILE

    @cached_property
    def _lines(self) -> _Lines:
        lines = _Lines()
        for line in self._path.read_bytes().splitlines() if self.exists() else ():
            # A line that an interruption cut short vouches for nothing.
            with suppress(ValueError, KeyError, TypeError):
                if (entry := json.loads(line))["version"] == _VERSION:
                    lines.add(entry["output"], entry["from"], entry.get("sha256"))
        return lines

    def exists(self) -> bool:
        return self._path.is_file()

    def made_from(self, name: Path) -> str | None:
        return self._lines.made_from.get(name.as_posix())

    def digests(self) -> set[str]:
        """Of all that we wrote here, under any name."""
        return set().union(*self._lines.digests.values())

    def origin(self, name: Path) -> Origin:
        path, written = self.folder / name, self._lines.digests.get(name.as_posix())
        if name.as_posix() not in self._lines.made_from or not path.is_file():
            return Origin.FOREIGN
        with suppress(OSError):
            # A power cut may leave a file empty, and then it holds nobody's work.
            if not path.stat().st_size:
                return Origin.OURS
            if written:
                return Origin.OURS if written & digests_as_written(path) else Origin.EDITED
        return Origin.UNTOLD

    def make_way(self, name: Path, new: Path | None) -> None:
        """Before a file is replaced by `new`, or removed, after work too long to end in a refusal.

        One that is not as we wrote it stays, under another name.
        """
        path = Path(os.path.normpath(self.folder / name))
        at_stake = path.is_file() and self.origin(name) is not Origin.OURS
        if at_stake and not (new and digest_of(new) in digests_as_written(path)):
            names = (path.with_stem(f"{path.stem}.kept-{n}") for n in itertools.count(1))
            kept = path.rename(next(itertools.filterfalse(os.path.lexists, names)))
            log.warning("%s may hold edits of yours, so it is kept as %s", path, kept.name)
        if new is not None:
            self.record(name, None, new)

    def begin(self, name: Path, made_from: str | None, content: bytes | Path) -> None:
        """Before a file is written atomically; `record` it afterwards.

        A new file is vouched for ahead, so that no kill leaves it whole and unknown. One that is
        being replaced by another result counts as unfinished meanwhile.
        """
        changes = (self.folder / name).exists() and self.made_from(name) != made_from
        self.record(name, None if changes else made_from, content)

    def record(self, name: Path, made_from: str | None, content: bytes | Path) -> None:
        """Always a new line, since another run may have added one for this file meanwhile."""
        digest = digest_of(content)
        entry = {"version": _VERSION, "output": name.as_posix(), "from": made_from}
        with writing(self._path):
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(entry | {'sha256': digest})}")
        if "_lines" in vars(self):
            self._lines.add(name.as_posix(), made_from, digest)
