"""Refusals that every reader shares: no real file, one too large, one that it cannot parse."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from signtext.core.errors import InputError, SigntextError, in_brief

if TYPE_CHECKING:
    from pydantic import ValidationError

MB = 1_000_000
MAX_NUMBER = 10**12
"""Of any time, rate or size that a file states, so that their products stay finite."""


def check_regular(path: Path) -> None:
    """Opening a pipe waits for ever, and a device has no end. A missing file is left to `open`."""
    if not os.path.isfile(path) and os.path.exists(path):  # noqa: PTH110, PTH113
        raise InputError(path, "not a regular file")


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        problem = f"holds {size / MB:,.0f} MB, past the limit of {limit // MB:,} MB; split it"
        raise InputError(path, problem)


def small_content(path: Path) -> bytes | None:
    """The bytes of a file that is quicker to read whole than to map; None for a larger one."""
    check_regular(path)
    with opening(path), path.open("rb", buffering=0) as file:
        return file.readall() if os.fstat(file.fileno()).st_size <= MB else None


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """A file that the system will not give fails alone, where an OSError ends the whole run."""
    try:
        yield
    except OSError as error:
        raise InputError(error.filename or path, f"cannot be opened: {error.strerror}") from None


@contextmanager
def parsing(path: Path, problem: str) -> Iterator[None]:
    """Blames the file for whatever is raised; `{}` in `problem` stands for the parser's words.

    No library lists what it raises on damaged bytes: numpy's header parser alone has six kinds.
    """
    try:
        yield
    except SigntextError:
        raise
    except MemoryError:
        raise InputError(path, "needs more memory than is free, or is damaged") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(path, f"cannot be opened: {error.strerror}") from None
        raise InputError(path, problem.format(in_brief(error))) from error


def first_fault(error: "ValidationError") -> str:
    """Where a document first departs from its schema, and how."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown field {place!r}"
    problem = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {problem}" if place else problem
