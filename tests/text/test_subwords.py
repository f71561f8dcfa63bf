import random

import pytest

from signtext.text.subwords import Subwords

HARD = [
    "mañana el niño",
    "明天，不下雨。",
    "น้ำ 5 m² …",
    "a <s> </s> <unk> b",
    "ж▅",
    "ю " * 3000 + "я",
]


@pytest.mark.parametrize("kind", ["unigram", "bpe", "word"])
def test_no_character_of_the_training_text_is_lost(kind):
    rng = random.Random(0)
    drawn = ["".join(chr(rng.randrange(0x4E00, 0x9000)) for _ in range(30)) for _ in range(20)]
    subwords = Subwords.learn([*HARD, *drawn], kind, 100)
    for line in (*HARD, *drawn):
        assert subwords.decode(subwords.encode(line)[:-1].tolist()) == line


def test_words_beyond_a_word_vocabularys_size_are_named(caplog):
    subwords = Subwords.learn([" ".join(map(str, range(100)))], "word", 54)
    assert len(subwords) == 54 and "cannot write: 50 (" in caplog.text
