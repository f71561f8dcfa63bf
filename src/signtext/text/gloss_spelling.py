"""Glosses are often written in ASCII (KOENNEN), while their text and their users write "können"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

# Each letter is padded to the length of its ASCII spelling, so that places in both forms agree.
_PADDED = {"ä": "äe", "ö": "öe", "ü": "üe", "ß": "ßs"}
_PAD = str.maketrans(_PADDED)
_TO_ASCII = str.maketrans("äöüß", "aous")
_DIGRAPH = re.compile(r"(?=[aou]e|ss)")
_LETTERS = re.compile(r"[^\W\d_]+")
_LEAST_CONTEXT = 5
"""Letters and word edges. With four, "groß" would turn the prefix poss- into "poß-"."""


def gloss_key(gloss: str) -> str:
    """Equal for glosses that differ only in letter case, Unicode form, or Ä against AE."""
    return _padded(gloss.casefold()).translate(_TO_ASCII)


def spellings(glosses: Iterable[str], texts: Iterable[str]) -> dict[str, str]:
    """Each gloss that the texts spell otherwise than `gloss.lower()`, with that spelling."""
    words = _Words(texts)
    found = {gloss: _LETTERS.sub(words.spell, _lower(gloss)) for gloss in glosses}
    return {gloss: spelling for gloss, spelling in found.items() if spelling != gloss.lower()}


def spelt(glosses: Sequence[str], spellings: dict[str, str]) -> str:
    return " ".join(spellings.get(gloss, gloss) for gloss in glosses).lower()


def _lower(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


def _padded(text: str) -> str:
    return _lower(text).translate(_PAD)


class _Words:
    """A text's distinct words between spaces, as written and in ASCII."""

    def __init__(self, texts: Iterable[str]) -> None:
        words = sorted(set(_LETTERS.findall(_lower(" ".join(texts)))))
        self.written = f" {' '.join(words)} ".translate(_PAD)
        self.plain = self.written.translate(_TO_ASCII)

    def spell(self, word: re.Match[str]) -> str:
        letters = list(f" {_padded(word[0])} ")
        plain = "".join(letters).translate(_TO_ASCII)
        for digraph in _DIGRAPH.finditer(plain):
            at = digraph.start()
            letters[at] = self._letter(plain, at) or letters[at]
        spelling = "".join(letters).strip()
        for letter, padded in _PADDED.items():
            spelling = spelling.replace(padded, letter)
        return spelling

    def _letter(self, word: str, at: int) -> str | None:
        """What the words that share the longest stretch around this digraph write there."""
        for width in range(len(word), _LEAST_CONTEXT - 1, -1):
            votes: Counter[str] = Counter()
            for start in range(max(0, at + 2 - width), min(at, len(word) - width) + 1):
                stretch = word[start : start + width]
                found = -1
                while (found := self.plain.find(stretch, found + 1)) >= 0:
                    votes[self.written[found + at - start]] += 1
            if votes:
                return votes.most_common(1)[0][0]
        return None
