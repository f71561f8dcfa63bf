"""Errors in numbers, dates and names, which change a sentence's meaning but hardly its BLEU."""

import re
from dataclasses import dataclass

from signtext.metrics.reduction import content_words
from signtext.text.details import CAPITALISED_MID_SENTENCE, KINDS, DetailFinder, word_lists

__all__ = ["KINDS", "DetailComparer", "Details", "detail_finder"]


@dataclass(frozen=True, slots=True)
class Details:
    """The details of one kind in one sentence. A wrong one is both missed and added."""

    right: list[str]
    missed: list[str]
    added: list[str]


class DetailComparer(DetailFinder):
    def compare(self, hypothesis: str, reference: str) -> dict[str, Details]:
        (guessed, guessed_rest), (wanted, wanted_rest) = map(self.find, (hypothesis, reference))
        if self._lists["capitals_mark_names"]:
            # One side's capitals name the word on both, so a lowercase model is judged fairly.
            capitalised = CAPITALISED_MID_SENTENCE.findall(f"{guessed_rest}\n{wanted_rest}")
            names = {name.lower() for name in capitalised if content_words(name)}
            for found, rest in ((guessed, guessed_rest), (wanted, wanted_rest)):
                found["names"].update(w for w in re.findall(r"\w+", rest.lower()) if w in names)
        return {
            kind: Details(
                right=list((wanted[kind] & guessed[kind]).elements()),
                missed=list((wanted[kind] - guessed[kind]).elements()),
                added=list((guessed[kind] - wanted[kind]).elements()),
            )
            for kind in KINDS
        }


def detail_finder(language: str | None) -> DetailComparer | None:
    lists = word_lists(language)
    return DetailComparer(lists) if lists else None
