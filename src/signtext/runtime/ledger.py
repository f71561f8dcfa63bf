"""Remembering what each file of an output folder was made from."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from signtext.runtime.atomic import writing

LEDGER_FILE = ".signtext-done.jsonl"
_VERSION = 1


class Ledger:
    """Lines are only added, and the last on a file counts."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / LEDGER_FILE
        self._made_from: dict[str, str | None] = {}
        self._digests: dict[str, str | None] = {}
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            # A line that an interruption cut short vouches for nothing.
            with suppress(ValueError, KeyError, TypeError):
                if (entry := json.loads(line))["version"] == _VERSION:
                    self._made_from[entry["output"]] = entry["from"]
                    self._digests[entry["output"]] = entry.get("sha256")

    def __contains__(self, name: Path) -> bool:
        return name.as_posix() in self._made_from

    def made_from(self, name: Path) -> str | None:
        return self._made_from.get(name.as_posix())

    def edited(self, name: Path) -> bool | None:
        """Whether a file differs from what was written; None if that was not recorded."""
        path, written = self._path.parent / name, self._digests.get(name.as_posix())
        if written is None or not path.is_file():
            return None
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() != written
        except OSError:
            return None

    def begin(self, name: Path, made_from: str | None, content: bytes | None = None) -> None:
        """Before a file is written atomically; `record` it afterwards.

        A new file is vouched for ahead, so that no kill leaves it whole and unknown. One that is
        being replaced is vouched for by nothing meanwhile.
        """
        if name in self and self.made_from(name) == made_from:
            return
        if (self._path.parent / name).exists():
            self.record(name, None)
        else:
            self.record(name, made_from, content)

    def record(self, name: Path, made_from: str | None, content: bytes | None = None) -> None:
        """Always a new line, since another run may have added one for this file meanwhile."""
        entry = {"version": _VERSION, "output": name.as_posix(), "from": made_from}
        if digest := None if content is None else hashlib.sha256(content).hexdigest():
            entry["sha256"] = digest
        with writing(self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(entry)}")
        self._made_from[name.as_posix()], self._digests[name.as_posix()] = made_from, digest
