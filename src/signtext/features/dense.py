"""The `dense` front end: features that another tool made, rows x width, in .npy or LMDB."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from signtext.core.clip import Layout, Source
from signtext.core.features import DEFAULT_FPS, Features, Floats, rows_between
from signtext.features.front_ends import FrontEnd
from signtext.formats.arrays import LmdbRows, Rows, open_dense, skim_dense


def read_dense(source: Source, rate: float) -> Iterator[Features]:
    """Rows are never resampled: `rate` only gives their times where the source has no rate."""
    layout = source.layout or Layout(source.fps or rate)
    array: Rows = LmdbRows(source.path, layout.key) if layout.key else open_dense(source.path)
    rows = rows_of(layout, source.start, source.end)
    first_frame = rows.start * layout.stride + layout.offset
    yield Features(array[rows], layout.fps / layout.stride, first_frame / layout.fps)


def rows_of(layout: Layout, start: float | None, end: float | None) -> slice:
    return rows_between(start, end, layout.fps, layout.stride, layout.offset, layout.end_rule)


def skimmed(path: Path, layout: Layout | None) -> AbstractContextManager[Rows]:
    """Features of which only the shape and a few rows are wanted."""
    return nullcontext(LmdbRows(path, layout.key)) if layout and layout.key else skim_dense(path)


def prepare(rows: Floats) -> Floats:
    # nan_to_num makes five passes over the rows where this makes one.
    rows = np.array(rows, np.float32)
    if not (finite := np.isfinite(rows)).all():
        rows[~finite] = 0
    return rows


FRONT_END = FrontEnd("dense", read_dense, prepare, DEFAULT_FPS, reads_media=False, takes_rows=True)
