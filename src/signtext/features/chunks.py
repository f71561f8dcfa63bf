"""Cutting a stream of rows into chunks, so that memory does not grow with a recording's length."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Features, Floats

CHUNK_SECONDS = 4.0

Row = TypeVar("Row")


def in_chunks(rows: Iterable[Row], rate: float) -> Iterator[list[Row]]:
    """A few seconds of rows at a time. A damaged file gives what was read, then its error."""
    chunk: list[Row] = []
    try:
        for row in rows:
            chunk.append(row)
            if len(chunk) >= math.ceil(CHUNK_SECONDS * rate):
                yield chunk
                chunk = []
    except InputError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def timed(chunks: Iterable[Floats], source: Source, rate: float) -> Iterator[Features]:
    """Gives consecutive chunks of rows their times, from the start of the source's span."""
    rows = 0
    for values in chunks:
        yield Features(values, rate, (source.start or 0.0) + rows / rate)
        rows += len(values)
