"""Paraphrases that swap words for WordNet synonyms of the same part of speech and inflection."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from signtext.rephrasing.backend import EXTRA, draws_for
from signtext.rephrasing.tagging import Word, tag_words
from signtext.rephrasing.wordnet import WordNet, find_wordnet
from signtext.runtime.extras import require

# By the start of a Penn tag: the part of speech as WordNet and as LemmInflect name it.
_PARTS = {
    "NN": ("noun", "NOUN"),
    "VB": ("verb", "VERB"),
    "JJ": ("adj", "ADJ"),
    "RB": ("adv", "ADV"),
}
# Their commonest uses are grammar, for which WordNet has no senses.
_GRAMMAR_VERBS = frozenset({"be", "have", "do", "go", "get", "let", "please"})
_WORDS_A_SWAP = 6
_SENTENCES_AT_ONCE = 1024


class Synonyms:
    def __init__(self, folder: Path | None, seed: int) -> None:
        self._folder, version = find_wordnet(folder)
        self._seed = seed
        self._forms = require("lemminflect", EXTRA)
        self._articles = require("inflect", EXTRA).engine()
        self._known: dict[tuple[str, str], dict[str, float]] = {}
        self.name = f"synonyms:wordnet-{version},seed={seed}"

    @cached_property
    def _wordnet(self) -> WordNet:
        return WordNet(self._folder)

    def propose(self, texts: Sequence[str], count: int) -> Iterator[dict[str, list[str]]]:
        for start in range(0, len(texts), _SENTENCES_AT_ONCE):
            block = texts[start : start + _SENTENCES_AT_ONCE]
            yield {text: self._variants(text, count) for text in block}

    def _variants(self, text: str, count: int) -> list[str]:
        words = tag_words(text)
        choices = {
            at: options
            for at, word in enumerate(words)
            if (options := self._replacements(word)) and not self._in_idiom(words, at)
        }
        draws = draws_for(text, self._seed)
        most = min(len(choices), 1 + len(words) // _WORDS_A_SWAP)
        found: dict[str, None] = {}
        for _ in range(10 * count if choices else 0):
            swaps = {
                at: draws.choices(list(choices[at]), list(choices[at].values()))[0]
                for at in draws.sample(list(choices), draws.randint(1, most))
            }
            found[self._written(text, words, swaps)] = None
            if len(found) == count:
                break
        return list(found)

    def _replacements(self, word: Word) -> dict[str, float]:
        if word.tag[:2] not in _PARTS or word.is_name or not word.text.isalpha():
            return {}
        key = word.text.lower(), word.tag
        if key not in self._known:
            self._known[key] = self._inflected_synonyms(*key)
        return self._known[key]

    def _inflected_synonyms(self, word: str, tag: str) -> dict[str, float]:
        part, universal = _PARTS[tag[:2]]
        lemma = self._lemma(word, tag)
        # Short adverbs (not, so, up, just) are grammar too.
        if lemma is None or lemma in _GRAMMAR_VERBS or (part == "adv" and len(word) < 5):
            return {}
        tags = [t for t, forms in self._inflections(lemma, universal).items() if word in forms]
        if part == "noun" and len(tags) > 1:
            tags = [tag]
        found = {}
        for synonym, weight in self._wordnet.synonyms(lemma, part).items():
            forms = self._inflections(synonym, universal)
            # "Started" may be "began" or "begun", and taggers often err there: all must agree.
            agreed = {forms.get(one, (word,))[0] for one in tags}
            if len(agreed) == 1 and word not in agreed and synonym not in _GRAMMAR_VERBS:
                found[agreed.pop()] = weight
        return found

    def _lemma(self, word: str, tag: str) -> str | None:
        if tag[:2] not in _PARTS:
            return None
        universal = _PARTS[tag[:2]][1]
        return self._forms.getAllLemmas(word, universal).get(universal, (None,))[0]

    def _inflections(self, lemma: str, universal: str) -> dict[str, tuple[str, ...]]:
        forms = self._forms.getAllInflections(lemma, universal)
        # The dictionary lists a participle only where it differs from the past.
        return {"VBN": forms["VBD"], **forms} if "VBD" in forms else forms

    def _in_idiom(self, words: Sequence[Word], at: int) -> bool:
        """Whether WordNet lists the word together with its neighbours: "picked up", "hot dog"."""
        written = [word.text.lower() for word in words[max(0, at - 2) : at + 3]]
        here = min(at, 2)
        lemmas = [
            self._lemma(text, word.tag) or text
            for text, word in zip(written, words[at - here :], strict=False)
        ]
        return any(
            self._wordnet.has(*row[start:end])
            for row in (written, lemmas)
            for start in range(here + 1)
            for end in range(max(here + 1, start + 2), len(row) + 1)
        )

    def _written(self, text: str, words: Sequence[Word], swaps: dict[int, str]) -> str:
        articles = {
            at - 1: self._articles.a(new).split()[0]
            for at, new in swaps.items()
            if at and words[at - 1].text.lower() in ("a", "an")
        }
        shouted = text.isupper()
        for at, new in sorted((swaps | articles).items(), reverse=True):
            old, start = words[at].text, words[at].start
            if shouted or (old.isupper() and len(old) > 1):
                new = new.upper()
            elif old[0].isupper():
                new = new.capitalize()
            text = text[:start] + new + text[start + len(old) :]
        return text
