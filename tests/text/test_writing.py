import pytest

from signtext.text.subwords import UNKNOWN, Subwords

LINES = ["I met Anna on Monday.", "Then I'm home. We use ASL there.", "Will Anna and I go then?"]


@pytest.mark.parametrize("kind", ["unigram", "bpe", "word"])
def test_extended_subwords_spell_new_words_and_keep_their_ids(kind):
    old, line = Subwords.learn(LINES, kind, 60), "i met zoë 北京"
    new = old.extended([line])
    assert UNKNOWN in old.encode(line)
    assert new.decode(new.encode(line).tolist()) == line
    assert new.encode(LINES[0]).tolist() == old.encode(LINES[0]).tolist()
