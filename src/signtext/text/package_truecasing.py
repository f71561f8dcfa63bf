"""The `truecase` package, with which Tarres et al. 2023 cased their English before scoring it."""

from importlib.metadata import version

from signtext.runtime.extras import require

_ABBREVIATIONS = ("a.m", "dr", "jr", "mr", "mrs", "ms", "ok", "p.m", "st", "u.s", "vs")


class PackageTruecaser:
    """`truecase.get_true_case`, which also respaces punctuation, without NLTK's downloads.

    The package finds sentence ends, to part a stop from its word, with a model that NLTK would
    have to download. The same splitter with a few abbreviations stands in for it.
    """

    def __init__(self) -> None:
        truecase = require("truecase", "truecase")
        tokenize = require("nltk.tokenize", "truecase")
        self.name = f"truecase-{version('truecase')}"
        # This unpickles the counts that are installed with the package, never a model folder's.
        self._caser = truecase.get_truecaser()
        known = tokenize.punkt.PunktParameters()
        known.abbrev_types.update(_ABBREVIATIONS)
        self._sentences = tokenize.PunktSentenceTokenizer(known).tokenize
        self._words = tokenize.NLTKWordTokenizer().tokenize

    def restore(self, text: str) -> str:
        tokens = [word for sentence in self._sentences(text) for word in self._words(sentence)]
        # Its forms are sets, whose order would break ties differently in each process.
        forms = self._caser.word_casing_lookup
        for word in map(str.lower, tokens):
            if word in forms:
                forms[word] = sorted(forms[word], reverse=True)
        return self._caser.detknzr.detokenize(self._caser.get_true_case_from_tokens(tokens))
