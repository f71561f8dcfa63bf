"""Translate sign language video into written language."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signtext.core.errors import SigntextError
from signtext.core.segment import Gloss, Segment

if TYPE_CHECKING:
    from signtext.corpora.preparing import prepare
    from signtext.evaluation.evaluating import evaluate
    from signtext.formats.video.live import Camera
    from signtext.metrics.scoring import score
    from signtext.models.encoders import register_encoder
    from signtext.teaching.dictionary import teach
    from signtext.training.trainer import train
    from signtext.translation.translator import Translator

__all__ = [
    "DEFAULT_MODEL",
    "Camera",
    "Gloss",
    "Segment",
    "SigntextError",
    "Translator",
    "__version__",
    "evaluate",
    "load",
    "prepare",
    "register_encoder",
    "score",
    "teach",
    "train",
]

__version__ = "0.4.0"
DEFAULT_MODEL = "asl"

# Each is imported when it is first used, so that `import signtext` and `--help` stay quick.
_HOMES = {
    "Camera": "formats.video.live",
    "Translator": "translation.translator",
    "evaluate": "evaluation.evaluating",
    "prepare": "corpora.preparing",
    "register_encoder": "models.encoders",
    "score": "metrics.scoring",
    "teach": "teaching.dictionary",
    "train": "training.trainer",
}


def load(
    model: "str | Path | Translator" = DEFAULT_MODEL,
    device: str = "auto",
    raw: bool = False,
    engine: str = "auto",
    written_language: str | None = None,
) -> "Translator":
    """Load a built-in model by its name, a model folder, a folder of seeds or a Hugging Face repo.

    `raw` keeps the text in its corpus's own form, which is the one to score. `engine` is "onnx",
    "onnx-int8" or "torch"; "auto" takes ONNX Runtime on a CPU, if the model has graphs. A model of
    several languages writes `written_language` or, without it, the one that the input suggests.
    """
    from signtext.translation.translator import Translator

    folder = model.folder if isinstance(model, Translator) else model
    return Translator(folder, device, raw, engine, written_language)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'signtext' has no attribute {name!r}")
    return getattr(import_module(f"signtext.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
