"""What the three back ends have in common."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Protocol

from signtext.core.errors import SigntextError

EXTRA = "rephrase"
PREFIX = "reformulate: "
"""What the study put before each sentence."""


class Backend(Protocol):
    """Making one checks its settings, and loads nothing large."""

    name: str

    def propose(self, texts: Sequence[str], count: int) -> Iterator[dict[str, list[str]]]:
        """Up to `count` candidates for each text, some texts at a time and in any order."""


class UnansweredError(SigntextError):
    """Some sentences got no answer. They are not stored, so that the next run asks again."""

    paraphrases: Sequence[tuple[str, ...]] = ()
    """What `Rephraser.rephrase` would have returned, with none for those sentences."""


def draws_for(text: str, seed: int) -> Random:
    """Random numbers that depend on neither a sentence's place nor its neighbours."""
    return Random(f"{seed} {text}")
