import csv
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.words import gloss_token

SIGNS = """
    I ME YOU SHE WE MY YOUR A D TO CAN CANNOT WILL MUST NEED NOT NO NEVER WANT DON'T-WANT HAVE GO
    SEE SAW LEAVE LEFT TURN LIKE GIVE GIVE-UP UP HELP TELL EAT HOUSE SCHOOL DOG CAT MILK ICE CREAM
    ICE-CREAM EASY ONE TWO THREE FIVE SECOND WHO WHERE WHY HOW MANY QUESTION TOMORROW FOR AND A-LOT
    NEW-YORK VITAMIN SHOES
"""


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(SIGNS.split(), load_rules("en"))


@pytest.mark.parametrize(
    ("sentence", "glosses"),
    [
        ("The dogs ate the ice-cream.", "DOG EAT ICE-CREAM"),
        ("He gave up.", "SHE GIVE-UP"),
        ("I can’t go.", "I CANNOT GO"),
        ("I can not go.", "I CANNOT GO"),
        ("I won't go.", "I WILL NOT GO"),
        ("She doesn't want milk.", "SHE DON'T-WANT MILK"),
        ("I saw the saw.", "I SEE SAW"),
        ("We left the house.", "WE LEAVE HOUSE"),
        ("Turn left.", "TURN LEFT"),
        ("I have a dog.", "I HAVE DOG"),
        ("I eat a lot.", "I EAT A-LOT"),
        ("I have never seen it.", "I NEVER SEE"),
        ("I have to go.", "I MUST GO"),
        ("I don't have to go.", "I NOT NEED GO"),
        ("I'm going to eat.", "I WILL EAT"),
        ("I'm going to school tomorrow.", "TOMORROW I GO TO SCHOOL"),
        ("The milk is for tomorrow.", "MILK FOR TOMORROW"),
        ("I eat and you go tomorrow.", "I EAT AND YOU GO TOMORROW"),
        ("I have 3 cats.", "I HAVE THREE CAT"),
        ("I need vitamin D.", "I NEED VITAMIN D"),
        ("Where is my shoe?", "MY SHOES WHERE"),
        ("How many cats do you have?", "CAT YOU HAVE HOW MANY"),
        ("I see where you go.", "I SEE WHERE YOU GO"),
        ("Do you like milk?", "YOU LIKE MILK QUESTION"),
        ("Can you help us?", "CAN YOU HELP WE"),
    ],
)
def test_maps_a_sentence(lexicon, sentence, glosses):
    signed = lexicon.sign(sentence)
    assert signed.glosses == tuple(glosses.split())
    assert lexicon.keeps_meaning(sentence, signed.glosses)
    assert lexicon.keeps_meaning(sentence, signed.in_text_order)


@pytest.mark.parametrize(
    ("sentence", "word"),
    [
        ("I have 3.5 dogs.", "3.5"),
        ("I have -5 dogs.", "-5"),
        ("I have $5.", "$5"),
        ("I have twenty-one dogs.", "twenty"),
        ("I need two seconds.", "seconds"),
        ("Nobody eats.", "nobody"),
        ("I would go.", "would"),
        ("I eat at the house.", "at"),
        ("It is easier.", "easier"),
        ("I see the can.", "can"),
        ("It is like milk.", "like"),
        ("I do my school.", "do"),
        ("I was told.", "was"),
        ("I need vitamin A and milk.", "A"),
        ("I like the US.", "US"),
    ],
)
def test_a_word_without_its_sign_leaves_the_sentence_unsigned(lexicon, sentence, word):
    signed = lexicon.sign(sentence)
    assert (signed.glosses, signed.missing) == ((), (word,))


def test_a_missing_sign_is_not_replaced_by_another_sense():
    lexicon = Lexicon(["I", "YOU", "SAW", "HAVE", "GO", "DOG", "5"], load_rules("en"))
    assert lexicon.sign("I saw a dog.").missing == ("saw",)
    assert lexicon.sign("I have to go.").missing == ("have to",)
    assert lexicon.sign("Do you go?").missing == ("?",)
    assert lexicon.sign("I go to the dog.").glosses == ("I", "GO", "DOG")
    assert lexicon.sign("I have five dogs.").glosses == ("I", "HAVE", "5", "DOG")


@pytest.mark.parametrize(
    ("text", "glosses", "kept"),
    [
        ("I don't want ice cream.", "ME NOT WANT ICE CREAM", True),
        ("I cannot go.", "I CAN NOT GO", True),
        ("A zebra.", "ZEBRA", True),
        ("I go.", "I NOT GO", False),
        ("I don't go.", "I GO", False),
        ("I want milk.", "I DON'T-WANT MILK", False),
        ("I can go.", "I CANNOT GO", False),
        ("I don't eat and I don't go.", "I NOT EAT AND I GO", False),
        ("I don't have to go.", "I NOT MUST GO", False),
        ("Two cats and three dogs.", "THREE CAT AND TWO DOG", False),
        ("I have cats.", "I HAVE TWO CAT", False),
        ("Why do you go?", "YOU GO WHERE", False),
        ("You go.", "YOU GO QUESTION", False),
        ("I like cats.", "I LIKE CAT DOG", False),
        ("I like big cats.", "I LIKE CAT", False),
        ("", "CAT", False),
    ],
)
def test_keeps_meaning(lexicon, text, glosses, kept):
    assert lexicon.keeps_meaning(text, glosses.split()) is kept


def test_content_and_unsigned_words(lexicon):
    text = "She doesn't do the dishes with 2 cats."
    assert lexicon.content_words(text) == ["she", "not", "do", "dishes", "with", "two", "cats"]
    assert lexicon.unsigned_words(text, ["SHE", "NOT", "CAT"]) == ["do", "dishes", "with", "two"]


def test_signs_as_words(lexicon):
    assert lexicon.plain_words(["I", "DON'T-WANT", "NEW-YORK"]) == "I don't want New York"
    assert [lexicon.one_sign_sentence(gloss) for gloss in ("A-LOT", "WHO")] == ["A lot.", "Who?"]
    assert all(lexicon.keeps_meaning(lexicon.one_sign_sentence(g), [g]) for g in lexicon.glosses)


def guarded(text):
    """Counts by patterns that owe nothing to the rules file."""
    text = text.lower()
    patterns = [r"n't|\b(?:cannot|not|no|never|none|nothing|without)\b", r"\b(?:two|2)\b"]
    patterns += [r"\b(?:three|3)\b", *(rf"\b{w}\b" for w in ("who", "where", "why", "how", "what"))]
    return [len(re.findall(pattern, text)) for pattern in patterns]


WORDS = "I you don't can't can not no never want have to going 2 three who why do a dog tomorrow"


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8), st.sampled_from(".?"))
@pytest.mark.slow
def test_guarded_words_survive_any_sentence(lexicon, words, mark):
    sentence = " ".join(words) + mark
    signed = lexicon.sign(sentence)
    assert sorted(signed.glosses) == sorted(signed.in_text_order)
    assert signed.missing or guarded(" ".join(signed.glosses)) == guarded(sentence)


@pytest.mark.slow
def test_real_sentences_keep_their_meaning_and_lose_it_with_a_sign(data):
    def column(path, name):
        with path.open(encoding="utf-8") as file:
            return [row[name] for row in csv.DictReader(file, delimiter="\t")]

    lexicon = Lexicon(map(gloss_token, column(data / "wlasl/clips.tsv", "gloss")), load_rules("en"))
    sentences = column(data / "how2sign/train_text.tsv", "SENTENCE")[:2500]
    pairs = [(text, glosses) for text in sentences if (glosses := lexicon.sign(text).glosses)]
    assert len(pairs) > 200
    for text, glosses in pairs:
        assert guarded(" ".join(glosses)) == guarded(text), text
        assert not lexicon.unsigned_words(text, glosses), text
        assert not lexicon.keeps_meaning(text, [*glosses, "NOT"]), text
        assert not lexicon.keeps_meaning(text, [*glosses, "GIRAFFE"]), text
        assert "giraffes" in lexicon.unsigned_words("Giraffes, " + text, glosses), text
