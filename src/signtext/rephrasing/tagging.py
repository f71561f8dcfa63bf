"""English words with their parts of speech, by the Brill tagger that TextBlob's wheel holds."""

import re
from functools import lru_cache
from typing import NamedTuple

from signtext.rephrasing.backend import EXTRA
from signtext.runtime.extras import require

# As in the Penn Treebank, "don't" is "do" and "n't". Addresses and "3.5" stay in one piece.
_TOKEN = re.compile(r"(?i)\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+(?:[-./@:]+\w+)*|\S")


class Word(NamedTuple):
    text: str
    tag: str
    start: int
    is_name: bool


@lru_cache(maxsize=4096)
def tag_words(text: str) -> tuple[Word, ...]:
    english = require("textblob.en", EXTRA)
    words: list[Word] = []
    sentences: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(text.replace("’", "'")):
        sentences[-1].append(token)
        if token[0] in '.!?"“':
            sentences.append([])
    for tokens in sentences:
        written = [token[0].lower() if text.isupper() else token[0] for token in tokens]
        tagged = english.lexicon.context.apply(english.parser.find_tags(written))
        for at, (token, (word, tag)) in enumerate(zip(tokens, tagged, strict=True)):
            capital = word != word.lower() and word != "I"
            is_name = capital and (at > 0 or tag.startswith("NNP"))
            words.append(Word(token[0], tag, token.start(), is_name))
    return tuple(words)
