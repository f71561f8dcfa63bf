"""Text and glosses as the plain words that rules are written in."""

import re
import unicodedata

from signtext.text.rules import Rules

MARKS = '.,;:!?"“”„«»()[]…—–-¿¡'
_LETTER = rf"[^\s{re.escape(MARKS)}]"
# A number keeps its sign and its separators, so that "-3.5" is never read as "3" and "5".
_TOKEN = re.compile(rf"(?:[-.](?=\d))?{_LETTER}(?:{_LETTER}|(?<=\d)[.,:](?=\d))*|,")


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
