"""Models write lower case; this restores the capitals that their training text had."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?=\s)")


@dataclass(frozen=True, slots=True)
class Truecaser:
    forms: dict[str, str]
    """The usual form of each word that is not usually lower case."""
    capital_starts: bool

    @classmethod
    def learn(cls, lines: Iterable[str]) -> "Truecaser":
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        starts: Counter[bool] = Counter()
        for line in lines:
            for sentence in _SENTENCE_END.split(line):
                for position, word in enumerate(_WORD.findall(sentence)):
                    if position == 0:
                        starts[word[0].isupper()] += 1
                    # A first word's capital says nothing about the word, but its others do.
                    if position or word[1:] != word[1:].lower():
                        seen[word.lower()][word] += 1
        usual = {word: forms.most_common(1)[0][0] for word, forms in sorted(seen.items())}
        forms = {word: form for word, form in usual.items() if form != word}
        return cls(forms, starts[True] > starts[False])

    def restore(self, text: str) -> str:
        text = _WORD.sub(lambda word: self.forms.get(word[0], word[0]), text)
        if not self.capital_starts:
            return text
        return "".join(
            re.sub(r"\w", lambda letter: letter[0].upper(), sentence, count=1)
            for sentence in _SENTENCE_END.split(text)
        )
