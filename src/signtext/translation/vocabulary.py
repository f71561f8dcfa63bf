"""What a model knows of signs and words, apart from its weights."""

from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class Vocabulary:
    glosses: tuple[str, ...] = ()
    prior: GlossPrior | None = None
    writing: Writing | None = None
    """None for a model that only recognises."""
    lexicon: Lexicon | None = None
    """From a composed corpus: holds the text to what the glosses say."""

    def bare_words(self, glosses: Sequence[str]) -> str:
        """The glosses as text, in the order they were signed."""
        assert self.writing is not None
        words = self.lexicon.plain_words(glosses) if self.lexicon else " ".join(glosses).lower()
        return self.writing.truecaser.restore(words)
