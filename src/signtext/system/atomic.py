"""Writes that leave the old content or the whole new one, and one run at a time on an output."""

import errno
import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from signtext.core.errors import InputError

_PARTIAL = ".partial-"
# Host, process and a random part. A user's own file may begin alike, and must never be swept.
_OURS = re.compile(rf"{re.escape(_PARTIAL)}[0-9a-f]{{8}}-\d+-[0-9a-f]{{8}}(\.[^.]*)?")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ABANDONED_AFTER_SECONDS = 24 * 3600


class DiskFullError(OSError):
    """It ends a run, where another failure ends one input: every later write would fail too."""

    def __str__(self) -> str:
        advice = "make room, and run the same command again"
        return f"{self.filename}: cannot be written: {self.strerror}; {advice}"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file in a full disk's error, as the system does not."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise DiskFullError(error.errno, error.strerror, str(path)) from None
        raise


@contextmanager
def scratch_path(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a new name in a folder. What is made there goes afterwards, or at the next `sweep`."""
    path = folder / f"{_prefix()}{os.getpid()}-{secrets.token_hex(4)}{suffix}"
    try:
        yield path
    finally:
        _remove(path)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a name to make a file or a new folder at; it becomes `path` if the block succeeds."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # The suffix stays last because writers such as numpy's add theirs when it is not.
        with scratch_path(path.parent, path.suffix) as partial:
            yield partial
            os.replace(partial, path)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def sweep(folder: Path) -> None:
    """Remove the partial files that killed runs left in a folder. Those of live runs stay."""
    long_ago = time.time() - _ABANDONED_AFTER_SECONDS
    for path in folder.glob(f"{_PARTIAL}*"):
        # Another run may remove it first, or it may be another user's.
        with suppress(OSError):
            if _OURS.fullmatch(path.name) and (
                _writer_is_dead(path) or path.stat().st_mtime < long_ago
            ):
                _remove(path)


@contextmanager
def swept(folders: Collection[Path]) -> Iterator[None]:
    """Before, for the room that killed runs took; afterwards, for what killed workers left."""
    for folder in folders:
        sweep(folder)
    yield
    for folder in folders:
        sweep(folder)


def _prefix() -> str:
    return f"{_PARTIAL}{zlib.crc32(socket.gethostname().encode()):08x}-"


def _writer_is_dead(path: Path) -> bool:
    """Known only of this machine's processes."""
    process = path.name.removeprefix(_prefix()).partition("-")[0]
    if os.name == "posix" and process.isdecimal():
        try:
            os.kill(int(process), 0)
        except ProcessLookupError:
            return True
    return False


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


LOCK_FILE = ".signtext-lock"


@contextmanager
def held(
    output: Path,
    problem: str = "another run is writing here; wait for it to end, or stop it",
    lock: Path | None = None,
) -> Iterator[None]:
    """Refuses `output` if another run holds it. `lock` is by default a hidden file in it."""
    from filelock import FileLock, Timeout  # It is slow to import, and most runs take no lock.

    lock = lock or output / LOCK_FILE
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        holding = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise InputError(output, problem) from None
    except OSError as error:
        raise InputError(output, f"cannot be written: {error.strerror}") from None
    with holding:
        yield
