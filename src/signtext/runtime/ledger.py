"""Remembering what each file of an output folder was made from, and what we wrote in it."""

import itertools
import json
import logging
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from signtext.runtime.atomic import writing
from signtext.runtime.replacing import Origin, digest_of, digests_as_written

log = logging.getLogger(__name__)

LEDGER_FILE = ".signtext-done.jsonl"
_VERSION = 1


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
