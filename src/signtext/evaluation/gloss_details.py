"""How many of the numbers, days and places that were signed reach a model's text."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from statistics import fmean

from signtext.text.guard.details import GlossDetailFinder, word_lists

_KINDS = {"numbers": "numbers", "days": "dates", "places": "names"}


@dataclass(slots=True)
class Reach:
    """Counts of details. One that a sentence has twice counts once."""

    in_glosses: float = 0
    in_text: float = 0
    in_reference: float = 0
    in_reference_and_text: float = 0

    @classmethod
    def mean(cls, seeds: Iterable["Reach"]) -> "Reach":
        return cls(*map(fmean, zip(*map(astuple, seeds), strict=True)))

    @property
    def share(self) -> float | None:
        """The percentage that reach the text, of those that the reference has too."""
        return 100 * self.in_reference_and_text / self.in_reference if self.in_reference else None

    @property
    def share_of_all(self) -> float | None:
        return 100 * self.in_text / self.in_glosses if self.in_glosses else None

    def count(self, signed: set[str], written: set[str], wanted: set[str]) -> None:
        self.in_glosses += len(signed)
        self.in_text += len(signed & written)
        self.in_reference += len(signed & wanted)
        self.in_reference_and_text += len(signed & wanted & written)


def details_reached(
    glosses: Sequence[Sequence[str]],
    hypotheses: Sequence[str],
    references: Sequence[str],
    language: str | None = "de",
) -> dict[str, Reach]:
    """Count how many of the numbers, days and places in the glosses reach the translations.

    The keys are "numbers", "days", "places" and "all". The result is empty for a language without
    word lists.
    """
    lists = word_lists(language)
    if lists is None:
        return {}
    finder = GlossDetailFinder(lists, set(chain(*glosses)))

    def find(text: str) -> dict[str, set[str]]:
        found, _ = finder.find(text)
        return {kind: set(found[name]) for kind, name in _KINDS.items()}

    reached = {kind: Reach() for kind in (*_KINDS, "all")}
    for signs, hypothesis, reference in zip(glosses, hypotheses, references, strict=True):
        sides = find(finder.as_text(signs)), find(hypothesis), find(reference)
        for kind in _KINDS:
            for total in (reached[kind], reached["all"]):
                total.count(*(side[kind] for side in sides))
    return reached
