"""An attention map, and its layout as a picture, which SVG and PNG share."""

import math
import textwrap
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.formats.media import holds_pictures
from signtext.formats.pictures import Picture, scaled
from signtext.formats.transcripts import one_line
from signtext.formats.video import read_pictures

FONT_SIZE = 13
INK = "#08306b"

_LETTER = 0.61 * FONT_SIZE
"""Of a monospaced font, so that a label's room is known without measuring it."""
_CELL, _GAP = 24, 8
_TIME_WIDTH, _MOST_TIME_COLUMNS, _TICKS = 720, 120, 8
_THUMBNAIL = _TIME_WIDTH // _TICKS
_LONGEST_LABEL = 40

Box = tuple[float, float, float, float]
"""Left, top, width and height."""


@dataclass(frozen=True, slots=True)
class AttentionMap:
    """Where the decoder looked as it wrote each word: at glosses, or at stretches of time."""

    words: tuple[str, ...]
    weights: Floats
    """Words x columns. Each row sums to 1."""
    glosses: tuple[str, ...] = ()
    """The columns' names. The last is the mark that ends every source."""
    times: tuple[float, ...] = ()
    """Or the columns' edges in seconds: one more than there are columns."""
    thumbnails: tuple[Picture, ...] = ()
    """From the middles of equal shares of that time."""

    def illustrated(self, source: Source) -> Self:
        """With thumbnails, if its columns are time and the source has pictures to give."""
        with suppress(InputError):
            if self.times and holds_pictures(source.path):
                return replace(self, thumbnails=tuple(_thumbnail(source, t) for t in _ticks(self)))
        return self


@dataclass(frozen=True, slots=True)
class Label:
    text: str
    x: float
    y: float
    """Of the anchor, which is halfway up the letters."""
    anchor: Literal["start", "middle", "end"] = "start"
    upright: bool = False
    """Whether it runs up the page."""


@dataclass(frozen=True, slots=True)
class Drawing:
    """In pixels from the top left."""

    width: int
    height: int
    grid: Box
    shades: Floats
    """From 0 for white to 1 for INK."""
    labels: list[Label]
    pictures: list[tuple[Box, Picture]] = field(default_factory=list)


def draw(map: AttentionMap, note: str = "") -> Drawing:
    words, glosses = _shortened(map.words), _shortened(map.glosses)
    left = _room(words) + 2 * _GAP
    labels, pictures = [], []
    if glosses:
        weights, width, top = map.weights, _CELL * len(glosses), _room(glosses) + 2 * _GAP
        for column, gloss in enumerate(glosses):
            labels.append(Label(gloss, left + (column + 0.5) * _CELL, top - _GAP, upright=True))
    else:
        weights, width = _binned(map), _TIME_WIDTH
        top = _GAP + _CELL + max((len(picture) // 2 for picture in map.thumbnails), default=0)
        centres = [left + (tick + 0.5) * _THUMBNAIL for tick in range(_TICKS)]
        for x, time in zip(centres, _ticks(map), strict=True):
            labels.append(Label(f"{time:.2f} s", x, top - _CELL / 2, "middle"))
        for x, picture in zip(centres, map.thumbnails, strict=False):
            high, wide = (side / 2 for side in picture.shape[:2])
            pictures.append(((x - wide / 2, top - _CELL - high, wide, high), picture))
    for row, word in enumerate(words):
        labels.append(Label(word, left - _GAP, top + (row + 0.5) * _CELL, "end"))
    bottom = top + _CELL * len(words)
    legend = [f"Darkest: {weights.max():.0%} of a word's attention.", *textwrap.wrap(note, 48)]
    labels += [Label(line, _GAP, bottom + (n + 0.75) * _CELL) for n, line in enumerate(legend)]
    size = max(left + width, _GAP + _room(legend)) + _GAP, bottom + _CELL * len(legend) + _GAP
    grid = (left, top, width, bottom - top)
    return Drawing(*size, grid, weights / weights.max(), labels, pictures)


def _binned(map: AttentionMap) -> Floats:
    """In columns of equal time, each wide enough to be seen."""
    columns = min(map.weights.shape[1], _MOST_TIME_COLUMNS)
    edges = np.linspace(map.times[0], map.times[-1], columns + 1)
    so_far = np.pad(map.weights.cumsum(1), ((0, 0), (1, 0)))
    return np.diff([np.interp(edges, map.times, row) for row in so_far]).astype(np.float32)


def _ticks(map: AttentionMap) -> Iterator[float]:
    start, end = map.times[0], map.times[-1]
    return (start + (end - start) * (tick + 0.5) / _TICKS for tick in range(_TICKS))


def _thumbnail(source: Source, time: float) -> Picture:
    """At twice the size that it is shown, for dense screens."""
    with closing(read_pictures(replace(source, start=time, end=None), 1)) as pictures:
        if (picture := next(pictures, None)) is None:
            raise InputError(source.path, f"has no picture at {time:.2f} s")
    return scaled(picture, 2 * (_THUMBNAIL - 2) / max(picture.shape[:2]))


def _shortened(labels: tuple[str, ...]) -> list[str]:
    lines = (one_line(label) for label in labels)
    return [s if len(s) <= _LONGEST_LABEL else f"{s[: _LONGEST_LABEL - 1]}…" for s in lines]


def _room(labels: list[str]) -> int:
    return math.ceil(_LETTER * max(len(label) for label in labels))
