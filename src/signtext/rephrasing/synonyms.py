"""Paraphrases that swap words for their synonyms in Princeton's WordNet.

WordNet is read here, since NLTK cannot open Debian's copy, which has no `lexnames` file.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from signtext.core.errors import InputError
from signtext.formats.lines import read_text
from signtext.rephrasing.backend import EXTRA, draws_for
from signtext.rephrasing.english import Word, tag_words
from signtext.system.plugins import require

_USUAL_FOLDER = "/usr/share/wordnet"
_DATABASE_PARTS = ("noun", "verb", "adj", "adv")
_PART_OF_CODE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
_FILES = (
    "cntlist.rev",
    *(f"{kind}.{part}" for kind in ("index", "data") for part in _DATABASE_PARTS),
)
_LEAST_SHARE = 0.25
_LEAST_SHARE_OF_PART = 0.15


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


class WordNet:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index = {part: _by_first_field(folder / f"index.{part}") for part in _DATABASE_PARTS}
        self._data = {part: _by_first_field(folder / f"data.{part}") for part in _DATABASE_PARTS}
        self._counts: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
        counted = re.findall(r"(?m)^(\S+)%([1-5])\S+ (\d+) (\d+)", read_text(folder / _FILES[0]))
        for lemma, code, sense, count in counted:
            self._counts[lemma, _PART_OF_CODE[code]][int(sense)] = int(count)

    def has(self, *words: str) -> bool:
        return any("_".join(words) in index for index in self._index.values())

    def synonyms(self, lemma: str, part: str) -> dict[str, float]:
        """Single words that share a sense which is common for both, weighted by how common."""
        uses = {one: sum(self._counts.get((lemma, one), {}).values()) for one in _DATABASE_PARTS}
        # A tagger that calls "take" a noun is more often wrong than right.
        if uses[part] < _LEAST_SHARE_OF_PART * sum(uses.values()):
            return {}
        found: dict[str, float] = {}
        try:
            for synset, share in self._common_senses(lemma, part).items():
                fields = self._data[part][synset].partition("|")[0].split()
                # This pointer marks slang, slurs, trade names and the like.
                if ";u" in fields:
                    continue
                # Leaves out names, phrases, and words that the sense-tagged texts never use.
                for word in fields[3 : 3 + 2 * int(fields[2], 16) : 2]:
                    usable = word != lemma and word.isalpha() and (word, part) in self._counts
                    if usable and (theirs := self._common_senses(word, part).get(synset)):
                        found[word] = found.get(word, 0) + share * theirs
        except (LookupError, ValueError):
            problem = f"is damaged at the {part} {lemma!r}; install WordNet again"
            raise InputError(self._folder, problem) from None
        return found

    def _common_senses(self, lemma: str, part: str) -> dict[str, float]:
        """Synsets with their share of the word's uses in WordNet's sense-tagged texts."""
        if lemma not in self._index[part]:
            return {}
        fields = self._index[part][lemma].split()
        synsets = fields[-int(fields[1]) :]
        counted = self._counts.get((lemma, part), {})
        # Half a use for each sense, so that a word that was never tagged has even shares.
        uses = [counted.get(sense, 0) + 0.5 for sense in range(1, len(synsets) + 1)]
        shares = {synset: used / sum(uses) for synset, used in zip(synsets, uses, strict=True)}
        return {synset: share for synset, share in shares.items() if share >= _LEAST_SHARE}


class Synonyms:
    def __init__(self, folder: Path | None, seed: int) -> None:
        self._folder, version = _find_wordnet(folder)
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


def _find_wordnet(named: Path | None) -> tuple[Path, str]:
    """The database's folder and version. WNSEARCHDIR is WordNet's own variable."""
    folder = Path(named or os.environ.get("WNSEARCHDIR") or _USUAL_FOLDER).expanduser()
    if (folder / "dict").is_dir():
        folder /= "dict"
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise InputError(
            folder,
            f"holds no WordNet (no {missing[0]}); run `apt install wordnet-base`, or unpack the "
            "database from wordnet.princeton.edu and name its folder in --wordnet or WNSEARCHDIR",
        )
    version = re.search(r"WordNet (\S+) Copyright", read_text(folder / "index.adv"))
    return folder, version[1] if version else "unknown"


def _by_first_field(path: Path) -> dict[str, str]:
    return dict(line.partition(" ")[::2] for line in read_text(path).split("\n"))
