"""The sentences of a text that a dictionary can sign, and their division into splits."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from signtext.text.clauses import split_sentences, standalone_clauses, whole_sentence
from signtext.text.lexicon import Lexicon, Signed
from signtext.text.words import written_words

FEWEST_SIGNS = 2
MOST_SIGNS = 12
FEWEST_HELD_OUT_SIGNS = 4
LARGEST_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Line:
    id: str
    text: str
    signed: Signed
    source: str
    """The written sentence that this is, or is a clause of."""
    train_only: bool = False

    @property
    def orders(self) -> list[tuple[str, ...]]:
        """Signers use either order, so training sees both."""
        return list(dict.fromkeys((self.signed.glosses, self.signed.in_text_order)))

    @property
    def marks(self) -> set[tuple[str, ...]]:
        """Two lines that share one of these are the same to a model."""
        words = [word for word in written_words(self.text.lower()) if word != ","]
        return {("text", *words), *(("signs", *order) for order in self.orders)}


@dataclass(slots=True)
class Coverage:
    """What became of each written sentence, and the words that most often had no sign."""

    outcomes: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)


def sign_text(
    name: str, text: str, lexicon: Lexicon, coverage: Coverage, train_only: bool = False
) -> Iterator[Line]:
    """Each sentence whole if it can be signed, or else those of its clauses that can."""
    for number, sentence in enumerate(split_sentences(text, lexicon.rules), 1):
        source = f"{name}-{number}"
        whole = whole_sentence(sentence, lexicon.rules)
        signed = lexicon.sign(whole) if whole else Signed()
        coverage.missing.update(set(signed.missing))
        fault = _fault(whole, signed, lexicon) if whole else "a fragment, a quotation or an aside"
        if whole and not fault:
            coverage.outcomes["kept whole"] += 1
            yield Line(source, whole, signed, source, train_only)
            continue
        clauses = [(c, lexicon.sign(c)) for c in standalone_clauses(sentence, lexicon.rules)]
        kept = [(c, signed) for c, signed in clauses if not _fault(c, signed, lexicon)]
        coverage.outcomes["kept in part" if kept else f"left out: {fault}"] += 1
        for part, (clause, signed) in enumerate(kept, 1):
            yield Line(f"{source}.{part}", clause, signed, source, train_only)


def _fault(text: str, signed: Signed, lexicon: Lexicon) -> str | None:
    if signed.missing:
        return "a word has no sign"
    if len(signed.glosses) < FEWEST_SIGNS:
        return f"fewer than {FEWEST_SIGNS} signs"
    if len(signed.glosses) > MOST_SIGNS:
        return f"more than {MOST_SIGNS} signs"
    if not lexicon.keeps_meaning(text, signed.glosses):
        return "the rules would change a negation, a number or a question word"
    return None


def split_lines(
    lines: Sequence[Line],
    signable: Mapping[str, Container[str]],
    size: int,
    rng: np.random.Generator,
    fewest_signs: int = FEWEST_HELD_OUT_SIGNS,
) -> dict[str, list[Line]]:
    """Draw up to `size` lines for each split in `signable`, which names the signs it has clips of.

    A drawn line takes out of every other use its copies and the other clauses of its sentences.
    """
    copies, siblings = defaultdict(list), defaultdict(list)
    for line in lines:
        siblings[line.source].append(line)
        for mark in line.marks:
            copies[mark].append(line)

    # One candidate a text, so that a sentence is no likelier to be drawn for being common.
    candidates = {
        line.text: line
        for line in reversed(lines)
        if not line.train_only and len(line.signed.glosses) >= fewest_signs
    }
    splits: dict[str, list[Line]] = {}
    taken: set[tuple[str, ...]] = set()
    for split, signs in signable.items():
        eligible = [
            line
            for line in candidates.values()
            if all(gloss in signs for gloss in line.signed.glosses)
        ]
        # A small text keeps most of its lines for training, and dev leaves some for test.
        share = min(int(len(lines) * LARGEST_HELD_OUT_SHARE), len(eligible) // 2)
        wanted = min(size, max(1, share))
        splits[split] = []
        for at in rng.permutation(len(eligible)):
            if len(splits[split]) >= wanted:
                break
            line = eligible[at]
            if taken.isdisjoint(line.marks):
                splits[split].append(line)
                sources = {copy.source for mark in line.marks for copy in copies[mark]}
                taken.update(*(kin.marks for source in sources for kin in siblings[source]))
    train: dict[str, Line] = {}
    for line in lines:
        if taken.isdisjoint(line.marks):
            train.setdefault(line.text, line)
    return {"train": list(train.values()), **splits}
