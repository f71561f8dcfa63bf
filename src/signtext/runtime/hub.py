"""Models from Hugging Face, by name or folder. Their own code is never run."""

from typing import Any

from signtext.core.errors import SigntextError


def from_hub(kind: Any, name: str, **options: Any) -> Any:
    """`kind` is one of transformers' Auto classes."""
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SigntextError(f"the model {name} cannot be loaded: {cause}") from None
