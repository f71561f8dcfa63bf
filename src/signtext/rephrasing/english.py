"""English parts of speech, and what an English paraphrase must keep."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from signtext.rephrasing.backend import EXTRA
from signtext.system.plugins import require
from signtext.text.words import written_words

# As in the Penn Treebank, "don't" is "do" and "n't". Addresses and "3.5" stay in one piece.
_TOKEN = re.compile(r"(?i)\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+(?:[-./@:]+\w+)*|\S")


_UP_TO_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_TENS = "thirty forty fifty sixty seventy eighty ninety"
_OTHER_NUMBERS = (
    "hundred thousand million billion dozen half quarter twice "
    "first second third fourth fifth sixth seventh eighth ninth tenth"
)
_NUMBERS = (
    {word: str(value) for value, word in enumerate(_UP_TO_TWENTY.split())}
    | {word: str(10 * value) for value, word in enumerate(_TENS.split(), 3)}
    | {word: word for word in _OTHER_NUMBERS.split()}
)
_NEGATION = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no|never|none|nothing|nobody|nowhere|neither|nor|without|cannot)\b"
)
_PERSONS = [
    re.compile(rf"(?i)\b(?:{forms})\b")
    for forms in (
        "i|me|my|mine|myself",
        "we|us|our|ours|ourselves",
        "you|your|yours|yourself|yourselves",
        "he|him|his|himself",
        "she|her|hers|herself",
    )
]


class Word(NamedTuple):
    text: str
    tag: str
    start: int
    is_name: bool


def seems_english(texts: Sequence[str]) -> bool:
    """Whether most words of some sentences from all over the text are English ones."""
    from simplemma import in_target_language

    sample = texts[:: max(1, len(texts) // 200)]
    return in_target_language(" ".join(sample), lang="en") >= 0.7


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


def wording(text: str) -> str:
    """What is the same in two texts that differ only in letter case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", text.casefold())


def keeps_details(text: str, other: str) -> bool:
    """The same numbers in order, negations and names; a question stays one; nobody new."""
    return (
        _numbers(text) == _numbers(other)
        and len(_NEGATION.findall(text)) == len(_NEGATION.findall(other))
        and ("?" in text) == ("?" in other)
        and all(person.search(text) or not person.search(other) for person in _PERSONS)
        and _has_names_of(text, other)
        and _has_names_of(other, text)
    )


def _numbers(text: str) -> list[str]:
    return [
        _NUMBERS.get(word, word)
        for word in written_words(text.lower())
        if word in _NUMBERS or any(map(str.isdigit, word))
    ]


def _has_names_of(source: str, text: str) -> bool:
    lacking = set(re.findall(r"\w+", source.lower())) - set(re.findall(r"\w+", text.lower()))
    # Tagging is slow, and only a capital makes a name.
    if all(
        word.lower() not in lacking for word in re.findall(r"\w+", source) if not word.islower()
    ):
        return True
    return not any(
        word.is_name and lacking.intersection(re.findall(r"\w+", word.text.lower()))
        for word in tag_words(source)
    )
