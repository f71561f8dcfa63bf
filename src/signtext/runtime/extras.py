"""Libraries that only some features need."""

from importlib import import_module
from types import ModuleType

from signtext.core.errors import SigntextError


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise SigntextError(
            f'this needs {error.name or module}: pip install "signtext[{extra}]"'
        ) from None
