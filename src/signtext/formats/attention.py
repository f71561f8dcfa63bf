"""An attention map, and its picture: SVG, which the base install can write, or PNG."""

import io
import math
import textwrap
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import TYPE_CHECKING, Literal, Self
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.formats.media import holds_pictures
from signtext.formats.transcripts import one_line
from signtext.system.plugins import require

if TYPE_CHECKING:
    from signtext.formats.video.pictures import Picture

FONT_SIZE = 13
INK = "#08306b"

_LETTER = 0.61 * FONT_SIZE
"""Of a monospaced font, so that a label's room is known without measuring it."""
_CELL, _GAP = 24, 8
_TIME_WIDTH, _MOST_TIME_COLUMNS, _TICKS = 720, 120, 8
_THUMBNAIL = _TIME_WIDTH // _TICKS
_LONGEST_LABEL = 40
_RULE = "#999999"
_FAINTEST = 0.005
_POINTS_AN_INCH = 72
_MOST_PIXELS_ACROSS = 4096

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
    thumbnails: tuple["Picture", ...] = ()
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
    pictures: list[tuple[Box, "Picture"]] = field(default_factory=list)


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


def as_svg(map: AttentionMap, note: str = "") -> str:
    from signtext.formats.video.pictures import data_url

    drawing = draw(map, note)
    width, height = str(drawing.width), str(drawing.height)
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    root.attrib |= {"viewBox": f"0 0 {width} {height}", "font-size": str(FONT_SIZE)}
    root.attrib |= {"font-family": "DejaVu Sans Mono, Menlo, Consolas, monospace"}
    SubElement(root, "rect", width=width, height=height, fill="white")
    left, top, wide, high = drawing.grid
    wide, high = wide / drawing.shades.shape[1], high / len(drawing.shades)
    cells = SubElement(root, "g", {"fill": INK, "shape-rendering": "crispEdges"})
    for row, column in np.argwhere(drawing.shades >= _FAINTEST):
        place = _placed((left + column * wide, top + row * high, wide, high))
        SubElement(cells, "rect", place, opacity=f"{drawing.shades[row, column]:.2f}")
    SubElement(root, "rect", _placed(drawing.grid), fill="none", stroke=_RULE)
    for box, picture in drawing.pictures:
        SubElement(root, "image", _placed(box), href=data_url(picture))
    for label in drawing.labels:
        moved = f"translate({label.x:g} {label.y:g})" + " rotate(-90)" * label.upright
        style = {"text-anchor": label.anchor, "dy": "0.35em", "transform": moved}
        SubElement(root, "text", style).text = label.text
    return tostring(root, "unicode")


def png_library() -> ModuleType:
    return require("matplotlib.figure", "plots")


def as_png(map: AttentionMap, note: str = "") -> bytes:
    drawing = draw(map, note)
    inches = drawing.width / _POINTS_AN_INCH, drawing.height / _POINTS_AN_INCH
    figure = png_library().Figure(inches)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    ink = np.frombuffer(bytes.fromhex(INK[1:]), np.uint8)
    shaded = (255 - drawing.shades.clip(0, 1)[..., None] * (255 - ink)).astype(np.uint8)
    for (left, top, wide, high), picture in [(drawing.grid, shaded), *drawing.pictures]:
        axes.imshow(picture, extent=(left, left + wide, top + high, top), interpolation="nearest")
    left, top, wide, high = drawing.grid
    corners = np.array([(0, 0), (wide, 0), (wide, high), (0, high), (0, 0)])
    axes.plot(left + corners[:, 0], top + corners[:, 1], color=_RULE, linewidth=1)
    for label in drawing.labels:
        axes.text(
            label.x,
            label.y,
            label.text,
            family="DejaVu Sans Mono",
            size=FONT_SIZE,
            ha={"start": "left", "middle": "center", "end": "right"}[label.anchor],
            va="center_baseline",
            rotation=90 * label.upright,
            rotation_mode="anchor",
            parse_math=False,
            usetex=False,
        )
    axes.set(xlim=(0, drawing.width), ylim=(drawing.height, 0), aspect="auto")
    file = io.BytesIO()
    dpi = min(2 * _POINTS_AN_INCH, _MOST_PIXELS_ACROSS / max(inches))
    figure.savefig(file, format="png", dpi=dpi, facecolor="white")
    return file.getvalue()


def _binned(map: AttentionMap) -> Floats:
    """In columns of equal time, each wide enough to be seen."""
    columns = min(map.weights.shape[1], _MOST_TIME_COLUMNS)
    edges = np.linspace(map.times[0], map.times[-1], columns + 1)
    so_far = np.pad(map.weights.cumsum(1), ((0, 0), (1, 0)))
    return np.diff([np.interp(edges, map.times, row) for row in so_far]).astype(np.float32)


def _ticks(map: AttentionMap) -> Iterator[float]:
    start, end = map.times[0], map.times[-1]
    return (start + (end - start) * (tick + 0.5) / _TICKS for tick in range(_TICKS))


def _thumbnail(source: Source, time: float) -> "Picture":
    """At twice the size that it is shown, for dense screens."""
    # The decoder is slow to import, and translating landmarks does not need it.
    from signtext.formats.video import read_pictures
    from signtext.formats.video.pictures import scaled

    with closing(read_pictures(replace(source, start=time, end=None), 1)) as pictures:
        if (picture := next(pictures, None)) is None:
            raise InputError(source.path, f"has no picture at {time:.2f} s")
    return scaled(picture, 2 * (_THUMBNAIL - 2) / max(picture.shape[:2]))


def _shortened(labels: tuple[str, ...]) -> list[str]:
    lines = (one_line(label) for label in labels)
    return [s if len(s) <= _LONGEST_LABEL else f"{s[: _LONGEST_LABEL - 1]}…" for s in lines]


def _room(labels: list[str]) -> int:
    return math.ceil(_LETTER * max(len(label) for label in labels))


def _placed(box: Box) -> dict[str, str]:
    return dict(zip(("x", "y", "width", "height"), (f"{side:g}" for side in box), strict=True))
