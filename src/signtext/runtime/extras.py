"""Libraries that only some features need."""

from importlib import import_module
from types import ModuleType

from signtext.core.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"using {error.name or module}", extra) from None
