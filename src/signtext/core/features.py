"""Rows at a fixed rate, and the conversions between seconds, rows and encoder steps."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from signtext.core.clip import EndRule

Floats = NDArray[np.float32]
Input = Floats | tuple[str, ...]
"""What a network reads: prepared rows, or glosses; or frames, while its backbone is learning."""

MOST_ROWS = 8192
"""In one sentence: attention's cost grows with the square of its length."""
DEFAULT_FPS = 25.0
"""Assumed for an input that carries no rate."""


@dataclass(frozen=True, slots=True)
class FrontEndSettings:
    """What a model reads. Kept in its folder, so training and translation cannot drift apart."""

    kind: str
    rate: float
    """Rows a second."""
    width: int
    """Numbers in a prepared row."""


@dataclass(frozen=True, slots=True)
class Joints:
    """The skeleton in a front end's prepared rows, for an encoder that reads it as a graph."""

    columns: tuple[tuple[int, ...], ...]
    """For each joint, the column of a row that holds each of its channels; -1 gives a zero."""
    bones: tuple[tuple[int, int], ...]
    """The pairs of joints that are connected."""

    @property
    def count(self) -> int:
        return len(self.columns)

    @property
    def channels(self) -> int:
        return len(self.columns[0])


@dataclass(frozen=True, slots=True)
class Features:
    """Row i of `values` stands at `start + i / rate` seconds. A missing point is NaN."""

    values: Floats
    """A float32 array, with time as its first axis."""
    rate: float
    """Rows a second."""
    start: float = 0.0
    """The time of the first row."""

    @property
    def end(self) -> float:
        return self.start + len(self.values) / self.rate


@dataclass(frozen=True, slots=True)
class Timebase:
    """Converts between the seconds of an input and the encoder steps of one sentence in it."""

    start: float
    """The time that step 0 stands for."""
    end: float
    rate: float
    """Rows a second."""
    rows_per_step: int

    @property
    def step_seconds(self) -> float:
        return self.rows_per_step / self.rate

    def seconds(self, steps: float) -> float:
        """To the millisecond, and no later than the sentence's end."""
        return round(min(self.start + steps * self.rows_per_step / self.rate, self.end), 3)

    def steps(self, seconds: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(seconds, float) - self.start) * self.rate / self.rows_per_step


def rows_between(
    start: float | None,
    end: float | None,
    fps: float,
    stride: int = 1,
    offset: int = 0,
    end_rule: EndRule = "exclusive",
) -> slice:
    """The rows of a span, where row r is centred on frame `r * stride + offset`."""

    def row(seconds: float) -> int:
        # Without the margin, 1.16 s x 25 fps is 28.999999999999996 and falls on the frame before.
        return max(0, (math.floor(seconds * fps + 1e-6) - offset) // stride)

    last = None if end is None else row(end) + (end_rule == "inclusive")
    return slice(row(start or 0.0), last)
