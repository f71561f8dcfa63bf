"""`translate --attention`: an image for each segment or typed line."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from signtext.formats.attention import AttentionMap

_GUESS = "This is a guess: the model is not sure."


def numbered(path: Path, number: int) -> Path:
    return path.with_stem(f"{path.stem}-{number}")


def names_at_stake(path: Path) -> list[Path]:
    """The file and those of its numbered forms that exist: how many are needed is known late."""
    form = re.compile(rf"{re.escape(path.stem)}-[1-9]\d*{re.escape(path.suffix)}", re.IGNORECASE)
    return [path, *sorted(each for each in path.parent.glob("*-*") if form.fullmatch(each.name))]


def check_drawable(path: Path) -> None:
    if _is_png(path):
        from signtext.formats.attention import png_library

        png_library()


def image(map: "AttentionMap", sure: bool, path: Path) -> bytes:
    from signtext.formats.attention import as_png, as_svg

    note = "" if sure else _GUESS
    return as_png(map, note) if _is_png(path) else as_svg(map, note).encode()


def _is_png(path: Path) -> bool:
    return path.suffix.lower() == ".png"
