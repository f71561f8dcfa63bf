import pytest

from signtext.text.subwords import UNKNOWN, Subwords
from signtext.text.truecasing import Truecaser

LINES = ["I met Anna on Monday.", "Then I'm home. We use ASL there.", "Will Anna and I go then?"]


def test_truecasing_restores_names_and_sentence_starts():
    restored = Truecaser.learn(LINES).restore("we met anna. then i'm using asl, as i will?")
    assert restored == "We met Anna. Then I'm using ASL, as I will?"


def test_a_corpus_without_capitals_gets_none():
    assert Truecaser.learn(["morgen regen ."]).restore("heute regen .") == "heute regen ."


@pytest.mark.parametrize("kind", ["unigram", "bpe", "word"])
def test_extended_subwords_spell_new_words_and_keep_their_ids(kind):
    old, line = Subwords.learn(LINES, kind, 60), "i met zoë 北京"
    new = old.extended([line])
    assert UNKNOWN in old.encode(line)
    assert new.decode(new.encode(line).tolist()) == line
    assert new.encode(LINES[0]).tolist() == old.encode(LINES[0]).tolist()
