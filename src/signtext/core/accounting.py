"""Telling the user what a reader was given and did not use."""

from collections.abc import Sequence

_NAMED = 3


def counted(what: str, names: Sequence[str]) -> list[str]:
    """A note that gives how many there are and the first few, if there are any."""
    more = ", ..." if len(names) > _NAMED else ""
    return [f"{what}: {len(names):,} ({', '.join(names[:_NAMED])}{more})"] if names else []


class Unused:
    """The columns, cues, frames, files or people that were left out, by the reason for it."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}

    def add(self, reason: str, name: str) -> None:
        self._names.setdefault(reason, []).append(name)

    def notes(self) -> list[str]:
        return [note for reason, names in self._names.items() for note in counted(reason, names)]
