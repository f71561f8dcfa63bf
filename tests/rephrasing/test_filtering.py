import pytest

from signtext.rephrasing.english import keeps_details
from signtext.rephrasing.filtering import MeaningFilter

pytestmark = pytest.mark.slow

pytest.importorskip("textblob")


@pytest.mark.parametrize(
    ("text", "other", "same"),
    [
        ("Add 3 eggs.", "Put in three eggs.", True),
        ("Add twenty-one eggs.", "Add twenty-two eggs.", False),
        ("It is -3.5 degrees.", "It is 3.5 degrees.", False),
        ("Use 2 cups and 3 eggs.", "Use 3 cups and 2 eggs.", False),
        ("I don’t know.", "I do not know.", True),
        ("You can stay.", "You cannot stay.", False),
        ("Never do that.", "Do that.", False),
        ("Anna teaches yoga.", "Yoga is taught by Anna.", True),
        ("Anna teaches yoga.", "Mary teaches yoga.", False),
        ("Come on Monday.", "Come on Friday.", False),
        ("We met in the city.", "We met in Paris.", False),
        ("Begin here. Turn left.", "Start here. Go left.", True),
        ("BEGIN HERE NOW.", "START HERE NOW.", True),
        ("It is hot.", "It is hot?", False),
    ],
)
def test_details(text, other, same):
    assert keeps_details(text, other) == keeps_details(other, text) == same


def test_nobody_new_comes_in():
    assert not keeps_details("Can I see it?", "Can you see it?")
    assert keeps_details("You should sit down.", "Sit down.")


@pytest.fixture(scope="module")
def meaning():
    return MeaningFilter("cpu")


def test_copies_and_changes_of_meaning_give_way_to_spares(meaning):
    text = "Lock the bike to the fence."
    good = [
        "Lock the bicycle to the fence.",
        "Lock the bike onto the fence.",
        "Lock a bike to a fence.",
    ]
    bad = ["lock the bike to the fence", "Bake a cake.", "Never lock the bike to the fence."]
    proposed = {text: [*bad, good[0], good[0].upper(), *good[1:]], "Hi.": []}
    assert meaning.keep(proposed, 2) == {text: good[:2], "Hi.": []}


def test_similarities_are_those_that_sentence_transformers_publishes(meaning):
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    first, second, third = map(meaning.embed(texts).get, texts)
    found = [float(first @ second), float(first @ third), float(second @ third)]
    assert found == pytest.approx([0.6660, 0.1046, 0.1411], abs=1e-3)
