"""Text and glosses as plain words, and how a gloss (KOENNEN) is spelt in text (können)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from signtext.text.rules import Rules

MARKS = '.,;:!?"“”„«»()[]…—–-¿¡'
_LETTER = rf"[^\s{re.escape(MARKS)}]"
# A number keeps its sign and its separators, so that "-3.5" is never read as "3" and "5".
_TOKEN = re.compile(rf"(?:[-.](?=\d))?{_LETTER}(?:{_LETTER}|(?<=\d)[.,:](?=\d))*|,")
# Each letter is padded to the length of its ASCII spelling, so that places in both forms agree.
_PADDED = {"ä": "äe", "ö": "öe", "ü": "üe", "ß": "ßs"}
_PAD = str.maketrans(_PADDED)
_TO_ASCII = str.maketrans("äöüß", "aous")
_DIGRAPH = re.compile(r"(?=[aou]e|ss)")
_LETTERS = re.compile(r"[^\W\d_]+")
_LEAST_CONTEXT = 5
"""Letters and word edges that must agree with a word of the text. With four,
"groß" would turn the prefix poss- into "poß-"."""


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("’", "'").replace("‘", "'")


def gloss_token(name: str) -> str:
    """A dictionary's name for a sign, as one token: "a lot" is A-LOT."""
    return "-".join(tidy(name).upper().split())


def gloss_words(gloss: str) -> str:
    return re.sub(r"[-_]+", " ", gloss).strip().lower()


def written_words(text: str) -> list[str]:
    """Words and commas, as they are written."""
    return _TOKEN.findall(tidy(text))


def spell_out(written: str, rules: Rules) -> list[str]:
    """One written word in lower case, with a contraction undone and digits as words."""
    word = written.lower()
    if word in rules.spellings:
        return rules.spellings[word].split()
    for ending, meaning in rules.endings.items():
        if word.endswith(ending) and word != ending:
            return [word.removesuffix(ending), *meaning.split()]
    return [word]


def split_words(text: str, rules: Rules) -> list[str]:
    return [word for written in written_words(text) for word in spell_out(written, rules)]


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
