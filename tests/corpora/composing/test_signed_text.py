import random
from itertools import combinations

import numpy as np
import pytest

from signtext.corpora.composing.signed_text import Coverage, sign_text, split_lines
from signtext.text.lexicon import Lexicon, load_rules

PEOPLE, VERBS = ["I", "you", "we"], ["like", "see", "want"]
COLOURS, THINGS = ["red", "blue", "green"], ["cat", "dog", "book", "car"]
SIGNS = {word.upper() for word in [*PEOPLE, *VERBS, *COLOURS, *THINGS, "today"]}
LEXICON = Lexicon(SIGNS, load_rules("en"))


@pytest.mark.slow
def test_every_sentence_is_accounted_for():
    text = "I like cats. I like zebras, but you see dogs. I like zebras. The cat. If we see. "
    coverage = Coverage()
    lines = list(sign_text("t", text + "red cat " * 7, LEXICON, coverage))
    assert [(line.id, line.text) for line in lines] == [
        ("t-1", "I like cats."),
        ("t-2.1", "You see dogs."),
    ]
    assert coverage.missing["zebras"] == 2
    assert coverage.outcomes == {
        "kept whole": 1,
        "kept in part": 1,
        "left out: a word has no sign": 1,
        "left out: fewer than 2 signs": 1,
        "left out: a fragment, a quotation or an aside": 1,
        "left out: more than 12 signs": 1,
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_held_out_lines_share_nothing_with_other_splits(seed):
    pick = random.Random(seed).choice

    def clause():
        words = [PEOPLE, VERBS, ["a", "the"], COLOURS, THINGS, ["", "", "today"]]
        return " ".join(map(pick, words)).strip()

    pairs = [f"{clause()}, but {clause()}." for _ in range(80)]
    lines = list(sign_text("a", " ".join(pairs), LEXICON, Coverage()))
    extra = " ".join(clause() + "." for _ in range(100))
    lines += sign_text("b", extra, LEXICON, Coverage(), train_only=True)
    signable = {"dev": SIGNS - {"CAT"}, "test": SIGNS - {"DOG"}}
    splits = split_lines(lines, signable, 8, np.random.default_rng(seed))

    for split, signs in signable.items():
        assert len(splits[split]) == 8
        assert all(set(x.signed.glosses) <= signs and x.id[0] == "a" for x in splits[split])
    assert len({line.text for line in splits["train"]}) == len(splits["train"]) > 80
    for one, other in combinations(splits.values(), 2):
        assert not {o for x in one for o in x.orders} & {o for x in other for o in x.orders}
        for pair in pairs:
            texts = {part[0].upper() + part[1:] + "." for part in pair[:-1].split(", but ")}
            assert not (texts & {x.text for x in one} and texts & {x.text for x in other})
