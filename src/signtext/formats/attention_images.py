"""An attention map as SVG, which the base install can write, or as PNG."""

import io
from types import ModuleType
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from signtext.formats.attention_map import FONT_SIZE, INK, AttentionMap, Box, draw
from signtext.formats.pictures import data_url
from signtext.runtime.extras import require

_RULE = "#999999"
_FAINTEST = 0.005
_POINTS_AN_INCH = 72
_MOST_PIXELS_ACROSS = 4096


def as_svg(map: AttentionMap, note: str = "") -> str:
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


def _placed(box: Box) -> dict[str, str]:
    return dict(zip(("x", "y", "width", "height"), (f"{side:g}" for side in box), strict=True))
