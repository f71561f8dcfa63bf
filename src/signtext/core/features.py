"""Rows at a fixed rate, and the one conversion from seconds to rows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from signtext.core.clip import EndRule

Floats = NDArray[np.float32]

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
class Features:
    """Row i of `values` stands at `start + i / rate` seconds. A missing point is NaN."""

    values: Floats
    rate: float
    start: float = 0.0

    @property
    def end(self) -> float:
        return self.start + len(self.values) / self.rate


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
