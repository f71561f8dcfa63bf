"""The `dense` front end: features that another tool made, one .npy of rows x width a clip."""

from collections.abc import Iterator

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import DEFAULT_FPS, Features, Floats, rows_between
from signtext.features.front_ends import FrontEnd
from signtext.formats.arrays import open_dense


def read_dense(source: Source, rate: float) -> Iterator[Features]:
    """Rows are never resampled: `rate` only gives their times where the source has no rate."""
    rate = source.fps or rate
    rows = rows_between(source.start, source.end, rate)
    yield Features(open_dense(source.path)[rows], rate, rows.start / rate)


def prepare(rows: Floats) -> Floats:
    return np.nan_to_num(np.asarray(rows, np.float32), posinf=0, neginf=0)


FRONT_END = FrontEnd("dense", read_dense, prepare, rate=DEFAULT_FPS)
