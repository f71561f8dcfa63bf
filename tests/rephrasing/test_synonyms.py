import pytest

from signtext.core.errors import InputError
from signtext.rephrasing.rephraser import Rephraser

pytestmark = pytest.mark.slow


def named(**options):
    pytest.importorskip("lemminflect")
    try:
        return Rephraser.named("synonyms", filtered=False, **options)
    except InputError:
        pytest.skip("WordNet is not installed")


@pytest.fixture(scope="module")
def synonyms():
    return named(count=20)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("She bought milk.", "She purchased milk."),
        ("He is buying milk.", "He is purchasing milk."),
        ("He buys milk.", "He purchases milk."),
        ("They have chosen it.", "They have selected it."),
        ("The kids don’t  mind.", "The children don’t  mind."),
        ("A car is here.", "An automobile is here."),
        ("It is an error.", "It is a mistake."),
        ("Cars are here.", "Automobiles are here."),
        ("IT IS A CAR.", "IT IS AN AUTOMOBILE."),
        ("It is larger.", "It is bigger."),
    ],
)
def test_inflection_articles_and_case_are_kept(synonyms, text, wanted):
    assert wanted in synonyms.rephrase([text])[0]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The kids met Mr. Car and Anna Teacher.", "Anna Teacher"),
        ("The kids gave up.", "gave up"),
        ("The kids want to take your, take your shot.", "take your, take your"),
        ("The kids check it and to change tire pressures every time.", "pressures"),
        ("The kids like cable cars.", "cable cars"),
        ("The kids are going to have it.", "are going to have"),
        ("The kids saw www.car.com.", "www.car.com"),
    ],
)
def test_names_idioms_and_grammar_stay(synonyms, text, kept):
    found = synonyms.rephrase([text])[0]
    assert found and all(kept in one for one in found)


def test_the_sentence_decides_between_noun_and_verb(synonyms):
    noun, verb = synonyms.rephrase(["It is my attempt.", "They will attempt."])
    assert "It is my effort." in noun and "They will effort." not in verb
    assert "They will try." in verb


def test_draws_depend_on_the_sentence_and_the_seed_alone():
    texts = ["The kids quickly bought a big car.", "We often use a little picture of the teacher."]
    first, second = named(), named(seed=2)
    found = first.rephrase(texts)
    assert found[1:] == first.rephrase(texts[1:]) and list(map(len, found)) == [3, 3]
    assert second.rephrase(texts) != found and second.name != first.name


def test_a_folder_without_wordnet_says_how_to_get_it(tmp_path):
    with pytest.raises(InputError, match="wordnet-base"):
        Rephraser.named("synonyms", wordnet=tmp_path)
