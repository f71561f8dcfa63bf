"""Which of a dictionary's clips, and which sentences, a composed corpus keeps from training."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signtext.core.accounting import Unused
from signtext.corpora.checking import FEWEST_DEV_CLIPS
from signtext.corpora.dictionary import Dictionary, Sign
from signtext.corpora.signed_text import (
    FEWEST_HELD_OUT_SIGNS,
    FEWEST_SIGNS,
    LARGEST_HELD_OUT_SHARE,
    Line,
    split_lines,
)
from signtext.text.lexicon import Lexicon, Signed

_SHARED_NOTE = "Dev and test have different sentences but share clips, none of them in training."
_SINGLE_NOTE = "Dev holds single signs, since no sentence has a held-out clip of every sign."


@dataclass(frozen=True, slots=True)
class Division:
    lines: dict[str, list[Line]]
    dictionaries: dict[str, Dictionary]
    """What each split is joined from. Dev and test may have the same."""
    clips: dict[str, int]
    """How many train and score. One that dev and test share counts for dev."""
    notes: tuple[str, ...]
    unused: Unused


def divide(
    lines: Sequence[Line],
    built: Mapping[str, Dictionary],
    lexicon: Lexicon,
    *,
    stated: bool,
    size: int,
    rng: np.random.Generator,
) -> Division:
    """Hold out up to `size` lines for dev and for test.

    Unless the table `stated` its splits, every clip that no held-out line uses goes to training.
    """
    unused = Unused()
    trained = set(map(_footage, built["train"].signs))
    spare = {}
    for split in ("dev", "test"):
        spare[split] = Dictionary(s for s in built[split].signs if _footage(s) not in trained)
    enough = min(size, FEWEST_DEV_CLIPS, max(1, int(len(lines) * LARGEST_HELD_OUT_SHARE)))

    tried = []
    for dev, test, fewest in _ways(built["train"], spare["dev"], spare["test"], stated, rng):
        signable = {"dev": dev.clips_of, "test": test.clips_of}
        splits = split_lines(lines, signable, size, rng, fewest)
        merit = min(len(splits["dev"]), enough), 2 * len(splits["test"]) >= len(splits["dev"])
        tried.append((merit, splits, dev, test))
        if merit == (enough, True):
            break
    # Where no way gives a sentence, the last has the most signs to score alone.
    best = max(tried, key=lambda way: way[0])
    _, splits, dev, test = best if best[1]["dev"] else tried[-1]
    notes = [_SHARED_NOTE] if dev is test and splits["test"] else []
    if not splits["dev"] and (alone := _single_signs(dev, lexicon, size, rng)):
        splits["dev"] = alone
        notes.append(_SINGLE_NOTE)

    in_dev, in_test = _used(dev, splits["dev"]), _used(test, splits["test"])
    train = []
    for split, dictionary in built.items():
        for sign in dictionary.signs:
            if sign in in_dev or sign in in_test:
                continue
            if split == "train" or not stated:
                train.append(sign)
            elif _footage(sign) in trained:
                unused.add(f"{split} clips left out as copies of training clips", sign.gloss)
            else:
                unused.add(f"{split} clips whose sign no held-out sentence has", sign.gloss)
    clips = {"train": len(train), "dev": len(in_dev), "test": len(in_test - in_dev)}
    dictionaries = {"train": Dictionary(train), "dev": dev, "test": test}
    return Division(splits, dictionaries, clips, tuple(notes), unused)


def _ways(
    train: Dictionary, dev: Dictionary, test: Dictionary, stated: bool, rng: np.random.Generator
) -> Iterator[tuple[Dictionary, Dictionary, int]]:
    """Dev's clips, test's, and the fewest signs of a sentence, from the best way to the last."""
    if test.signs:
        yield dev, test, FEWEST_HELD_OUT_SIGNS
    if not (stated and test.signs):
        test = dev
        yield dev, test, FEWEST_HELD_OUT_SIGNS
    if not stated:
        dev = test = Dictionary([*dev.signs, *_second_clips(train, dev, rng)])
        yield dev, test, FEWEST_HELD_OUT_SIGNS
    yield dev, test, FEWEST_SIGNS


def _second_clips(train: Dictionary, dev: Dictionary, rng: np.random.Generator) -> Iterator[Sign]:
    """One of each sign that has none in dev and would keep another to train on."""
    uses = Counter(map(_footage, train.signs))
    for gloss, clips in train.clips_of.items():
        own = [sign for sign in clips if uses[_footage(sign)] == 1]
        if gloss not in dev.clips_of and len(clips) > 1 and own:
            yield own[rng.integers(len(own))]


def _single_signs(
    dev: Dictionary, lexicon: Lexicon, size: int, rng: np.random.Generator
) -> list[Line]:
    known = [gloss for gloss in dev.glosses if gloss in lexicon.glosses]
    drawn = [known[at] for at in rng.permutation(len(known))[: min(size, FEWEST_DEV_CLIPS)]]
    return [
        Line(f"dev-sign:{gloss}", lexicon.one_sign_sentence(gloss), Signed((gloss,)), gloss)
        for gloss in drawn
    ]


def _used(dictionary: Dictionary, lines: Sequence[Line]) -> set[Sign]:
    glosses = {gloss for line in lines for gloss in line.signed.glosses}
    return {sign for gloss in glosses for sign in dictionary.clips_of[gloss]}


def _footage(sign: Sign) -> int:
    """Copies of a file, and one recording under two glosses, have the same landmarks."""
    return hash(sign.hands.tobytes())
