"""The models that the package ships, and finding a model by its name or folder."""

from pathlib import Path

from signtext.core.errors import SigntextError
from signtext.translation.description import DESCRIPTION_FILE, members_of

_FOLDER = Path(__file__).parent / "pretrained"


def builtin_models() -> dict[str, Path]:
    described = sorted(_FOLDER.glob(f"*/{DESCRIPTION_FILE}"))
    return {path.parent.name: path.parent for path in described}


def find_model(name: str | Path) -> Path:
    """A built-in name wins; `./asl` is the folder."""
    builtin = builtin_models()
    folder = builtin.get(name, Path(name)) if isinstance(name, str) else name
    if not (members_of(folder)[0] / DESCRIPTION_FILE).is_file():
        raise SigntextError(
            f"no model {str(name)!r}: give a folder that `signtext train` finished, "
            f"or one of: {', '.join(builtin)}"
        )
    return folder
