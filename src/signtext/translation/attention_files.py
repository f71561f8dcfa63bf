"""`translate --attention`: an image for each segment or typed line. Imports no torch."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from signtext.bundle.description import Description
from signtext.core.errors import SigntextError

if TYPE_CHECKING:
    from signtext.formats.attention import AttentionMap

_GUESS = "This is a guess: the model is not sure."


def lacks_attention(model: Description) -> str | None:
    """Why the model has no maps, if it has none."""
    network = model.stages[-1].network
    if not model.writes:
        return f"the model {model.name} only recognises glosses, so it has no attention to show"
    if network.hands_over_state and network.attention == "none":
        return f"the decoder of the model {model.name} is recurrent and has no attention to show"
    return None


def check_attention(model: Description) -> None:
    if why := lacks_attention(model):
        raise SigntextError(why)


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
