import pytest

from signtext.evaluation.gloss_details import Reach, details_reached


@pytest.mark.parametrize(
    ("glosses", "text", "numbers", "days", "places"),
    [
        ("ZWOELF BIS FUENF ZWANZIG GRAD", "zwölf bis fünfundzwanzig grad", 2, 0, 0),
        ("ZWANZIG EINS ZWANZIG EINS DREISSIG", "20, 21 oder einunddreißig", 3, 0, 0),
        ("MINUS FUENFZEHN BIS MINUS EINS", "minus fünfzehn bis minus ein grad", 2, 0, 0),
        ("SECHSZEHN HUNDERT SIEBEN ZWANZIG", "sechzehnhundertsiebenundzwanzig", 1, 0, 0),
        ("ZWISCHEN SECHSHUNDERT TAUSEND", "sechshundert bis eintausend meter", 2, 0, 0),
        ("MORGEN SAMSTAG DREI ZWANZIG MAERZ", "morgen sonnabend dreiundzwanzigster märz", 0, 3, 0),
        ("ZWOELFTE J+U+L+I HEUTE-NACHT", "heute den zwölften juli", 0, 2, 0),
        ("NORD loc-SUEDRAUM NORDWEST", "nordhälfte , südlich und im nordwesten", 0, 0, 3),
        ("SUEDOST OST SEE", "im südöstlichen teil der ostseeküste", 0, 0, 2),
        ("SUED DEUTSCH LAND ALPEN", "in süddeutschland am alpenrand", 0, 0, 3),
        ("THUERINGEN SAUER LAND E+R+Z BERG", "thüringen sauerland erzgebirge", 0, 0, 3),
        ("süd fünf BAYERN BAYERN", "Fünf Grad im Süden Bayerns.", 1, 0, 2),
        ("DEUTSCH WETTER DIENST REGEN", "der deutsche wetterdienst", 0, 0, 0),
    ],
)
def test_what_is_signed_is_found_in_its_translation(glosses, text, numbers, days, places):
    counts = {"numbers": numbers, "days": days, "places": places, "all": numbers + days + places}
    assert details_reached([glosses.split()], [text], [text]) == {
        kind: Reach(count, count, count, count) for kind, count in counts.items()
    }


@pytest.mark.parametrize(
    ("glosses", "text"),
    [
        ("FUENF ZWANZIG", "fünf bis zwanzig"),
        ("MINUS DREI", "drei grad"),
        ("DREI MAI", "den dritten juni"),
        ("NORD", "im nordwesten an der nordsee"),
        ("OST", "zu ostern"),
        ("MORGEN", "am morgen"),
    ],
)
def test_a_near_miss_is_a_miss(glosses, text):
    assert details_reached([glosses.split()], [text], [text])["all"] == Reach(in_glosses=1)


def test_the_shares_have_their_own_denominators():
    reached = details_reached(
        [["MONTAG", "NORD", "DREI"], ["SUED", "WEST"]],
        ["am montag drei grad", "im süden am montag"],
        ["am montag im norden", "im süden"],
    )
    assert reached["all"] == Reach(in_glosses=5, in_text=3, in_reference=3, in_reference_and_text=2)
    assert (reached["all"].share, reached["all"].share_of_all) == (pytest.approx(200 / 3), 60)
    assert (reached["numbers"].share, reached["numbers"].share_of_all) == (None, 100)


def test_other_languages():
    english = details_reached([["FIVE", "MONDAY"]], ["5 on Friday"], ["Five on Monday"], "en")
    assert english["all"] == Reach(2, 1, 2, 1)
    assert details_reached([["LUNES"]], ["lunes"], ["lunes"], "es") == {}
