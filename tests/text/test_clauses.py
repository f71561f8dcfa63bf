import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.text.clauses import split_sentences, standalone_clauses, whole_sentence
from signtext.text.rules import load_rules

RULES = load_rules("en")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Lee has 3.5 cats. Why?\n\nGo!", ["Dr. Lee has 3.5 cats.", "Why?", "Go!"]),
        ("I do not\r\nlike it.\r\nYou do.", ["I do not like it.", "You do."]),
        ("i like cats\nyou like dogs\n", ["i like cats", "you like dogs"]),
    ],
)
def test_split_sentences(text, sentences):
    assert list(split_sentences(text, RULES)) == sentences


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("So, and i just go ahead and cut it!", "I cut it."),
        ("WHERE IS MY DOG", "Where is my dog?"),
        ("It is not just red.", "It is not just red."),
        ("What kind of dog is it?", "What kind of dog is it?"),
        ("If it rains, we stay.", "If it rains, we stay."),
        ("Where are you from?", "Where are you from?"),
        ("If it rains.", None),
        ("if you want to the", None),
        ("Because I like it.", None),
        ("I want to and", None),
        ('He said "no".', None),
        ("I, I like it.", None),
        ("I like...", None),
    ],
)
def test_whole_sentence(sentence, expected):
    assert whole_sentence(sentence, RULES) == expected


@pytest.mark.parametrize(
    ("sentence", "clauses"),
    [
        ("I like cats, but she likes dogs.", ["I like cats.", "She likes dogs."]),
        ("We cut the bread and then eat it.", ["We cut the bread."]),
        ("The good thing is you can eat it.", ["You can eat it."]),
        ("If it rains, we stay home, and we read books.", []),
        ("We stay home, and we read books unless it rains.", []),
        ("I don't think he cooks and she cleans up.", []),
        ("I don't run because I like it.", []),
        ("I don't run, and I like it.", ["I don't run."]),
        ("She said he cooks and he cleans up.", ["She said he cooks."]),
        ("You want to make sure, you have it.", []),
        ("You like cats and she likes dogs?", []),
        ("My wife and I like cats.", []),
    ],
)
def test_standalone_clauses(sentence, clauses):
    assert standalone_clauses(sentence, RULES) == clauses


@given(st.lists(st.sampled_from(["I", "we", "so", "and", "go", "cats", "just", *",.?!-;(\né"])))
def test_whatever_is_kept_is_written_as_a_sentence(pieces):
    for sentence in split_sentences(" ".join(pieces), RULES):
        for kept in filter(
            None, [whole_sentence(sentence, RULES), *standalone_clauses(sentence, RULES)]
        ):
            assert kept[0].isupper() and kept[-1] in ".?" and kept[-2].isalpha()
