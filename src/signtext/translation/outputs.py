"""Where a run's results go, stdout or files, and whether any of them failed."""

import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from signtext.core.errors import InputError
from signtext.runtime.atomic import DiskFullError, sweep, write_bytes
from signtext.runtime.ledger import Ledger

log = logging.getLogger(__name__)


class Outputs:
    """A target of None is stdout."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite, self.failed = overwrite, False
        # Taken now: inside a cluster's block, sys.stdout leads to stderr.
        self._stdout = sys.stdout

    def may_write(self, target: Path | None, because: str = "") -> bool:
        """Asked before the work, which may take hours."""
        if target is None:
            return True
        folder = next(filter(os.path.lexists, target.absolute().parents))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            problem = f"cannot be written: {folder} is not a folder that you may write in"
        elif os.path.lexists(target) and not target.is_file():
            problem = "is not a regular file; choose another --output"
        elif target.exists() and not self._overwrite:
            problem = f"exists{because}; it was kept, and --overwrite replaces it"
        else:
            return True
        self.fail(InputError(target, problem))
        return False

    def fail(self, error: InputError | None) -> None:
        if error:
            log.error("error: %s", error)
            self.failed = True

    def show(self, piece: str) -> None:
        self._stdout.write(piece)
        self._stdout.flush()

    def deliver(self, pieces: Iterable[str], target: Path | None) -> None:
        if target is None:
            for piece in pieces:
                self.show(piece)
            return
        content = "".join(pieces).encode()
        sweep(target.parent)
        # A file that is replaced no longer holds what a batch recorded of it.
        Ledger(target.parent).record(Path(target.name), None, content)
        self.save(target, content)

    def save(self, target: Path, content: bytes) -> bool:
        try:
            write_bytes(target, content)
        except DiskFullError:
            raise
        except OSError as error:
            self.fail(InputError(target, f"cannot be written: {error.strerror}"))
            return False
        log.info("wrote %s", target)
        return True
