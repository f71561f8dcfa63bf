"""What a model knows of signs and words, apart from its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from signtext.core.features import Floats, FrontEndSettings
from signtext.decoding.prior import GlossPrior
from signtext.features.front_ends import front_end
from signtext.models.settings import Sizes
from signtext.text.associations import Associations
from signtext.text.display import Display
from signtext.text.gloss_spelling import gloss_key, spelt
from signtext.text.guard import DetailGuard, Guard, RuleGuard
from signtext.text.lexicon import Lexicon
from signtext.text.package_truecasing import PackageTruecaser
from signtext.text.pretrained_subwords import PretrainedSubwords
from signtext.text.subwords import UNKNOWN, Subwords
from signtext.text.truecasing import Truecaser

Input = Floats | tuple[str, ...]
"""Prepared rows, or glosses; or frames, for a network whose backbone is learning."""


@dataclass(frozen=True, slots=True)
class Writing:
    subwords: Subwords | PretrainedSubwords
    truecaser: Truecaser | PackageTruecaser
    spellings: dict[str, str] = field(default_factory=dict)
    """Glosses as the text spells them, KOENNEN as "können", so that they share its pieces."""
    display: Display | None = None
    """For a corpus without capitals: how readers are shown its sentences."""
    language: str = "und"
    associations: Associations | None = None
    """None for a model with no glosses, with rules, or from before format version 3."""

    def spell(self, glosses: Sequence[str]) -> str:
        return spelt(glosses, self.spellings)

    def encode_glosses(self, glosses: Sequence[str]) -> np.ndarray:
        return self.subwords.encode(self.spell(glosses))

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

    def sizes(self, reads: FrontEndSettings | None) -> Sizes:
        """Of a network that reads such rows, or else glosses."""
        subwords = self.writing.subwords if self.writing else None
        return Sizes(
            row_width=reads.width if reads else 0,
            row_parts=front_end(reads.kind).parts if reads else 1,
            tokens=len(subwords or ()),
            glosses=len(self.glosses),
            pretrained=subwords.config if isinstance(subwords, PretrainedSubwords) else None,
        )

    def source(self, item: Input) -> np.ndarray:
        """What an encoder takes: rows as they are, or the tokens of glosses."""
        if isinstance(item, np.ndarray):
            return item
        assert self.writing is not None
        return self.writing.encode_glosses(item)

    def known_as(self, typed: str) -> str:
        """The gloss that is meant, in whatever letter case and with Ä or AE; else as typed."""
        return typed if typed in self.ids else self._by_key.get(gloss_key(typed), typed)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {gloss_key(gloss): gloss for gloss in self.glosses}

    @cached_property
    def twins_of(self) -> dict[int, list[int]]:
        ids = self.ids
        twins: dict[int, list[int]] = {}
        for one, other in self.twins:
            twins.setdefault(ids[one], []).append(ids[other])
            twins.setdefault(ids[other], []).append(ids[one])
        return twins

    @cached_property
    def guard(self) -> Guard:
        """For a model that has both glosses and text."""
        assert self.writing is not None
        if self.lexicon:
            return RuleGuard(self.lexicon)
        language, learnt = self.writing.language, self.writing.associations
        return DetailGuard.of(self.glosses, language, learnt, self._by_spelling)

    def _by_spelling(self) -> Associations:
        """A gloss that is spelt as one whole piece is taken for that word of the text."""
        assert self.writing is not None
        words = {}
        for gloss in self.glosses:
            pieces = self.writing.encode_glosses([gloss])[:-1]
            if len(pieces) == 1 and pieces[0] != UNKNOWN:
                words[gloss] = self.writing.spell([gloss])
        return Associations.by_spelling(words)

    def bare_words(self, glosses: Sequence[str]) -> str:
        """The glosses as text, in the order they were signed."""
        assert self.writing is not None
        words = self.lexicon.plain_words(glosses) if self.lexicon else self.writing.spell(glosses)
        return self.writing.truecaser.restore(words)
