from signtext.text.truecasing import Truecaser

LINES = ["I met Anna on Monday.", "Then I'm home. We use ASL there.", "Will Anna and I go then?"]


def test_truecasing_restores_names_and_sentence_starts():
    restored = Truecaser.learn(LINES).restore("we met anna. then i'm using asl, as i will?")
    assert restored == "We met Anna. Then I'm using ASL, as I will?"


def test_a_corpus_without_capitals_gets_none():
    assert Truecaser.learn(["morgen regen ."]).restore("heute regen .") == "heute regen ."
