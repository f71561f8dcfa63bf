"""Princeton's WordNet database, as far as synonyms need it. The formats are in wndb(5WN).

NLTK's reader cannot open Debian's copy, which has no `lexnames`.
"""

import os
import re
from collections import defaultdict
from pathlib import Path

from signtext.core.errors import InputError
from signtext.formats.lines import read_text

_USUAL_FOLDER = "/usr/share/wordnet"
_PARTS = ("noun", "verb", "adj", "adv")
_PART_OF_CODE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
_FILES = ("cntlist.rev", *(f"{kind}.{part}" for kind in ("index", "data") for part in _PARTS))
_LEAST_SHARE = 0.25
_LEAST_SHARE_OF_PART = 0.15


def find_wordnet(named: Path | None) -> tuple[Path, str]:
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


class WordNet:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index = {part: _by_first_field(folder / f"index.{part}") for part in _PARTS}
        self._data = {part: _by_first_field(folder / f"data.{part}") for part in _PARTS}
        self._counts: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
        counted = re.findall(r"(?m)^(\S+)%([1-5])\S+ (\d+) (\d+)", read_text(folder / _FILES[0]))
        for lemma, code, sense, count in counted:
            self._counts[lemma, _PART_OF_CODE[code]][int(sense)] = int(count)

    def has(self, *words: str) -> bool:
        return any("_".join(words) in index for index in self._index.values())

    def synonyms(self, lemma: str, part: str) -> dict[str, float]:
        """Single words that share a sense which is common for both, weighted by how common."""
        uses = {one: sum(self._counts.get((lemma, one), {}).values()) for one in _PARTS}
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


def _by_first_field(path: Path) -> dict[str, str]:
    return dict(line.partition(" ")[::2] for line in read_text(path).split("\n"))
