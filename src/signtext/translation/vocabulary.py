"""What a model knows of signs and words, apart from its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from signtext.models.prior import GlossPrior
from signtext.text.lexicon import Lexicon
from signtext.text.subwords import Subwords
from signtext.text.truecasing import Truecaser


@dataclass(frozen=True, slots=True)
class Writing:
    subwords: Subwords
    truecaser: Truecaser

    def encode_glosses(self, glosses: Sequence[str]) -> np.ndarray:
        return self.subwords.encode(" ".join(glosses))

    def decode(self, tokens: Sequence[int]) -> str:
        return self.truecaser.restore(self.subwords.decode(tokens))


@dataclass(frozen=True)
class Vocabulary:
    glosses: tuple[str, ...] = ()
    prior: GlossPrior | None = None
    writing: Writing | None = None
    """None for a model that only recognises."""
    lexicon: Lexicon | None = None
    """From a composed corpus: holds the text to what the glosses say."""
    twins: tuple[tuple[str, str], ...] = ()
    """Pairs of glosses that the training dictionary shows by one recording."""

    @cached_property
    def ids(self) -> dict[str, int]:
        return {gloss: index for index, gloss in enumerate(self.glosses)}

    @cached_property
    def twins_of(self) -> dict[int, list[int]]:
        ids = self.ids
        twins: dict[int, list[int]] = {}
        for one, other in self.twins:
            twins.setdefault(ids[one], []).append(ids[other])
            twins.setdefault(ids[other], []).append(ids[one])
        return twins

    def bare_words(self, glosses: Sequence[str]) -> str:
        """The glosses as text, in the order they were signed."""
        assert self.writing is not None
        words = self.lexicon.plain_words(glosses) if self.lexicon else " ".join(glosses).lower()
        return self.writing.truecaser.restore(words)
