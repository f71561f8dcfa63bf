"""Running text as sentences and clauses that can be signed, and whether it is English."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from simplemma import is_known

from signtext.text.rules import LONGEST_PHRASE, Rules, Words, among
from signtext.text.words import MARKS, split_words, tidy

_WORD = re.compile(r"[^\W\d_]+")
_ENDING = re.compile(r"n't\b|'[a-z]{1,2}\b")
# Words such as "is", "her" and a small "i" are common in other languages too.
_FUNCTION_WORD = re.compile(
    "I|(?i:you|she|it|we|they|my|your|his|our|their|the|this|that|these|those|are|were|does|and|"
    "not|with|from|what|where|why|how|who)"
)
_FEWEST_KNOWN = 0.9
_FEWEST_FUNCTION_WORDS = 0.08
_TELLING_VOCABULARY = 15
"""With this many different words, another language does not look English by chance."""


def is_english(text: str) -> bool:
    written = Counter(_WORD.findall(_ENDING.sub("", tidy(text))))
    known = sum(count for word, count in written.items() if is_known(word, "en"))
    function = sum(count for word, count in written.items() if _FUNCTION_WORD.fullmatch(word))
    total = written.total()
    return known >= _FEWEST_KNOWN * total and (
        function >= _FEWEST_FUNCTION_WORDS * total
        or len(set(map(str.lower, written))) >= _TELLING_VOCABULARY
    )


_ENDS = re.compile(r"[.?!][\"”')]*$")
_PLAIN = re.compile(rf"(?:[^{re.escape(MARKS)}]|,|(?<=\w)-(?=\w)|[.:](?=\d))+")
_SHORTEST_CLAUSE = 3


def split_sentences(text: str, rules: Rules) -> Iterator[str]:
    """A line break ends a sentence, unless punctuated text goes on in lower case after it."""
    lines = [line.split() for line in tidy(text).splitlines()]
    punctuated = any(line and _ENDS.search(line[-1]) for line in lines)
    sentence: list[str] = []
    for line, following in pairwise([*lines, []]):
        wrapped = punctuated and bool(following) and following[0][0].islower()
        for at, word in enumerate(line, 1):
            sentence.append(word)
            stop = _ENDS.search(word) and word.lower() not in rules.clauses.abbreviations
            if stop or (at == len(line) and not wrapped):
                yield " ".join(sentence)
                sentence = []


def whole_sentence(sentence: str, rules: Rules) -> str | None:
    """The sentence without its fillers, capitalised and stopped; None if it is a fragment."""
    written, mark = _open(sentence, rules)
    return _close(written, mark, rules)


def standalone_clauses(sentence: str, rules: Rules) -> list[str]:
    """The clauses of a longer statement that say the same alone as they do in it."""
    written, mark = _open(sentence, rules)
    clauses = rules.clauses
    pieces = _cut(written, rules)
    if mark == "?" or len(pieces) < 2:
        return []
    if _contains(split_words(" ".join(written), rules), clauses.conditions):
        return []
    found = []
    for at, piece in enumerate(pieces):
        words = [word for word in split_words(" ".join(piece), rules) if word != ","]
        negated = not rules.guarded.negations.isdisjoint(words)
        last = at == len(pieces) - 1
        # In "I don't run because I like it" it is the reason that is denied.
        denied_reason = negated and not last and not piece[-1].endswith((",", ";"))
        if (
            len(words) >= _SHORTEST_CLAUSE
            and _begins(words, clauses.openers)
            and (last or not among(words[-1], clauses.unfinished))
            and not denied_reason
            and (clause := _close(piece, ".", rules))
        ):
            found.append(clause)
        if negated or _contains(words, clauses.governing):
            break  # What follows may be denied, supposed or only reported.
    return found


def _open(sentence: str, rules: Rules) -> tuple[list[str], str]:
    """A sentence's written words without fillers, and its final mark."""
    clauses = rules.clauses
    sentence = sentence.lower() if sentence.isupper() else sentence
    body = sentence.removesuffix(".").rstrip("?! ")
    written, kept = body.lstrip("¿¡").split(), list[str]()
    at = 0
    while at < len(written):
        ahead = [word.lower() for word in written[at : at + LONGEST_PHRASE]]
        skip = 0 if kept else _begins(ahead, clauses.lead_ins)
        previous = split_words(kept[-1], rules)[-1:] if kept else []
        if not skip and clauses.fillers_stay_after.isdisjoint(previous):
            skip = _begins(ahead, clauses.fillers)
        if not skip:
            kept.append(written[at])
        at += skip or 1
    end = sentence[len(body) :]
    words = split_words(" ".join(kept[:LONGEST_PHRASE]), rules)
    asks = "?" in end or (not end and _begins(words, clauses.question_starts))
    return kept, "?" if asks else "."


def _close(written: list[str], mark: str, rules: Rules) -> str | None:
    text = " ".join(written).rstrip(",; ")
    words = split_words(text, rules)
    if not words or words[0] == "," or not _PLAIN.fullmatch(text):
        return None
    clauses = rules.clauses
    if mark == "." and (
        among(words[-1], clauses.dangling)
        or _begins(words, clauses.question_starts)
        or (among(words[0], clauses.dependent_starts) and not _has_main_clause(words, rules))
    ):
        return None
    if any(a == b for a, b in pairwise(word for word in words if word != ",")):
        return None  # A stumble in speech.
    text = re.sub(r",(?=[^\s\d])", ", ", text)
    text = re.sub(r"\w+", lambda word: _capital(word[0], rules), text)
    return text[0].upper() + text[1:] + mark


def _capital(word: str, rules: Rules) -> str:
    return word.upper() if word.upper() in rules.capitals else word


def _has_main_clause(words: list[str], rules: Rules) -> bool:
    return any(
        word == "," and _begins(words[at : at + LONGEST_PHRASE], rules.clauses.openers)
        for at, word in enumerate(words, 1)
    )


def _cut(written: list[str], rules: Rules) -> list[list[str]]:
    """Cut before each tail, and each subject that follows a comma or joiners, which are dropped."""
    pieces: list[list[str]] = [[]]
    for at, word in enumerate(written):
        piece = pieces[-1]
        ahead = split_words(" ".join(written[at : at + LONGEST_PHRASE]), rules)
        tail = _begins(ahead, rules.clauses.tails)
        if tail and len(piece) >= _SHORTEST_CLAUSE:
            pieces.append([])
        elif _begins(ahead, rules.clauses.openers):
            end = len(piece)
            while end and piece[end - 1].lower().rstrip(",") in rules.clauses.joiners:
                end -= 1
            joined = end < len(piece) or (end and piece[-1].endswith((",", ";")))
            if joined and (end >= _SHORTEST_CLAUSE or len(pieces) > 1):
                pieces[-1:] = [piece[:end], []]
        pieces[-1].append(word)
    return pieces


def _contains(words: list[str], phrases: Words) -> bool:
    return any(_begins(words[at : at + LONGEST_PHRASE], phrases) for at in range(len(words)))


def _begins(words: list[str], phrases: Words) -> int:
    """The length of the longest of these phrases that the words begin with, or 0."""
    lengths = range(min(len(words), LONGEST_PHRASE), 0, -1)
    return next((length for length in lengths if " ".join(words[:length]) in phrases), 0)
