import pickle
import random

import pytest

from signtext.text.guard import DetailGuard, learn_associations
from signtext.text.guard.associations import Associations

GERMAN = ["MONTAG", "MORGEN", "NORD", "NICHT", "FUENF", "MAERZ", "DUESSELDORF"]
ENGLISH = ["MONDAY", "TOMORROW", "NOT", "FIVE"]


def listed(glosses, language):
    return DetailGuard.of(glosses, language, None, lambda: Associations({}, {}))


def doubt(guard, glosses, text):
    found = guard.choose({text: 0.0}, glosses.split()).doubt
    return found and found.removeprefix("compared with the signs, the text ")


@pytest.mark.parametrize("language", ["de", "de-AT", "und"])
@pytest.mark.parametrize(
    ("glosses", "text", "said"),
    [
        ("KEIN WARNUNG", "es gibt warnungen", "drops a negation"),
        ("KEIN WARNUNG", "Es gibt keine Warnungen.", None),
        ("REGEN neg-HABEN neg-HABEN", "es regnet nicht", None),
        ("neg-REGEN", "es regnet", "drops a negation"),
        ("REGEN", "es regnet nicht", "adds a negation"),
        ("FROST", "es bleibt frostfrei", "adds a negation"),
        ("NICHT REGEN NICHT WIND", "kein regen aber wind", "drops a negation"),
        ("NICHT REGEN", "kaum regen", 'drops a negation and adds "kaum"'),
        ("FUENF ZWANZIG GRAD", "25 Grad", None),
        ("MINUS FUENF GRAD", "fünf grad", 'drops "-5" and adds "5"'),
        ("FUENF BIS ZEHN", "zehn bis fünf", 'drops "5 before 10" and adds "10 before 5"'),
        ("ZEHNTE TAG", "der elfte tag", 'drops "10." and adds "11."'),
        ("ZEHNTE MAERZ", "freitag der zehnte märz", 'adds "freitag"'),
        ("GUT MORGEN", "guten abend", 'drops "morgen"'),
        ("GUT MORGEN", "guten morgen", None),
        ("GUT ABEND", "guten morgen", 'adds "morgen"'),
        ("MORGEN FRUEH", "morgen abend", 'drops "früh" and adds "abend"'),
        ("MONTAG ABEND", "am montagmittag", 'drops "abend" and adds "mittag"'),
        ("MONTAG ABEND", "am montagabend", None),
        ("MONTAG NACHMITTAG", "am montag", None),
        ("MONTAG1A NORD2*", "am montag in der nordhälfte", None),
        ("NORD", "im süden", 'drops "norden" and adds "süden"'),
        ("DUESSELDORF", "in Düsseldorf", None),
        ("DUESSELDORF", "dort", 'drops "düsseldorf"'),
    ],
)
def test_german_details_are_compared_by_value(language, glosses, text, said):
    assert doubt(listed(GERMAN, language), glosses, text) == said


@pytest.mark.parametrize(
    ("glosses", "text", "said"),
    [
        ("I DON'T-KNOW", "I know.", "drops a negation"),
        ("I NOT GO", "I can’t go.", None),
        ("TWENTY ONE CAT", "21 cats", None),
        ("MONDAY GO", "We go on Friday.", 'drops "monday" and adds "friday"'),
        ("GOOD MORNING", "Good evening.", 'drops "morning" and adds "evening"'),
        ("I GO BOSTON", "I go to Chicago.", 'adds "chicago"'),
        ("I GO fs-NEW-YORK", "I go to New York.", None),
    ],
)
def test_english_details_too(glosses, text, said):
    assert doubt(listed(ENGLISH, "en"), glosses, text) == said


def test_any_text_that_keeps_a_negation_wins_but_only_a_near_one_that_keeps_a_place():
    guard = pickle.loads(pickle.dumps(listed(GERMAN, "de")))
    assert guard.choose({"regen": 0, "wind": -1, "kein regen": -9}, ["NICHT", "REGEN"]) == (
        ["kein regen", "regen", "wind"],
        None,
    )
    near, far = (guard.choose({"regen": 0, "im norden": -gap}, ["NORD"]) for gap in (0.1, 9))
    assert near == (["im norden", "regen"], None)
    assert far.texts[0] == "regen" and "norden" in far.doubt


def test_lists_that_cannot_read_the_glosses_doubt_a_detail_and_do_not_pick_a_text_without_it():
    choice = listed(["17", "18", "19"], "de").choose({"am montag": 0, "dann": -0.1}, ["G"])
    assert choice.texts[0] == "am montag" and "montag" in choice.doubt


@pytest.mark.parametrize(
    ("language", "space", "negation", "numbers", "things", "filler"),
    [
        ("qaa", " ", "mip", "ak bo cu dal", "zor wex yun tev", "la"),
        ("de", " ", "nicht", "zwei drei vier fünf", "hund katze maus kuh", "da"),
        ("zh", "", "不", "二 三 四 五", "狗 猫 鱼 鸟", "了"),
    ],
)
def test_what_ids_mean_is_learnt_in_any_language(
    language, space, negation, numbers, things, filler
):
    rng, numbers, things = random.Random(0), numbers.split(), things.split()
    ids = {word: f"#{chr(65 + at)}" for at, word in enumerate([negation, *numbers, *things])}

    def sentence():
        return [rng.choice(numbers), rng.choice(things), *[negation] * (rng.random() < 0.3)]

    def signed(words):
        return [ids[word] for word in words]

    sentences = [sentence() for _ in range(200)]
    pairs = [(signed(s), space.join(s + [filler] * rng.randrange(2))) for s in sentences]
    glosses = [*ids.values()]
    guard = DetailGuard.of(glosses, language, learn_associations(pairs, glosses, language), None)
    for _ in range(200):
        meant, said = sentence(), sentence()
        for words in (meant, said):
            choice = guard.choose({space.join([*words, filler]): 0}, signed(meant))
            assert (choice.doubt is None) == (words == meant), (meant, words, choice)


def test_later_clips_add_to_what_was_learnt_and_hold_no_common_word_to_a_sign():
    old = Associations({"NO": ("mip",)}, {"mip": ("NO",)})
    later = Associations({"NO": ("nup",), "SIX": ("fe",)}, {"fe": ("SIX",), "la": ()})
    both = old.extended(later)
    assert not any(next(both.differences(["la nup fe"], ["NO", "SIX"])))
    assert next(both.differences(["la mip"], ["SIX"]))[:2] == (["SIX"], ["mip"])
