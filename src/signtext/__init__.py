"""Translate sign language video into written language."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from signtext.core.errors import SigntextError
from signtext.core.segment import Gloss, Segment

if TYPE_CHECKING:
    from signtext.formats.video.live import Camera
    from signtext.translation.translator import Translator

__all__ = ["DEFAULT_MODEL", "Camera", "Gloss", "Segment", "SigntextError", "Translator", "load"]

DEFAULT_MODEL = "asl"


def load(
    model: str | Path = DEFAULT_MODEL, device: str = "auto", raw: bool = False
) -> "Translator":
    """A built-in model by its name, a model folder or a folder of them, or a Hugging Face repo.

    `raw` keeps the text in its corpus's own form, for scoring.
    """
    from signtext.translation.translator import Translator

    return Translator(model, device, raw)


def __getattr__(name: str) -> Any:
    # Translator brings in torch, which takes seconds that `score` and `--help` do not need.
    if name == "Translator":
        from signtext.translation.translator import Translator

        return Translator
    if name == "Camera":
        from signtext.formats.video.live import Camera

        return Camera
    raise AttributeError(name)
