"""One run at a time on an output. The system lets go of the lock when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from signtext.core.errors import InputError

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
