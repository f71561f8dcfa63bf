import pytest

from signtext.evaluation.report.analysis import Details, detail_finder


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Twenty-one, or one hundred and five.", {"numbers": ["21", "105"]}),
        ("en", "one two three, 1,500 and 2.5", {"numbers": ["1", "2", "3", "1500", "2.5"]}),
        ("en", "two thousand three hundred sixteen", {"numbers": ["2316"]}),
        ("en", "It's minus six, or -4, for 10-15 days", {"numbers": ["-6", "-4", "10", "15"]}),
        ("en", "May I have this one? You may, I'm often OK. Someone is.", {}),
        ("en-US", "On May 5th or the twenty-first of June", {"dates": ["5 may", "21 june"]}),
        ("en", "We meet on Mondays in March", {"dates": ["monday", "march"]}),
        ("en", "Hi, My name is Anna, from York. Welcome.", {"names": ["anna", "york"]}),
        ("de", "minus drei bis einundzwanzig grad", {"numbers": ["-3", "21"]}),
        ("de", "ein tief bringt ein grad in der nacht", {"numbers": ["1"]}),
        ("de", "einhundertsiebenundzwanzig oder 1.000", {"numbers": ["127", "1000"]}),
        ("de", "achtzehnhundertdreiundneunzig", {"numbers": ["1893"]}),
        ("de", "zwischen zwei und zwanzig grad", {"numbers": ["2", "20"]}),
        (
            "de",
            "für morgen sonnabend den einunddreißigsten märz .",
            {"dates": ["morgen", "samstag", "31 märz"]},
        ),
        ("de", "am Morgen und morgens Regen, am 3. Mai", {"dates": ["3 mai"]}),
        (
            "de",
            "im nordosten bayerns und an der ostseeküste",
            {"names": ["nordosten", "bayern", "ostsee"]},
        ),
    ],
)
def test_what_is_found(language, text, expected):
    found = detail_finder(language).compare("", text)
    assert {kind: sorted(each.missed) for kind, each in found.items() if each.missed} == {
        kind: sorted(values) for kind, values in expected.items()
    }


def test_values_are_compared_whatever_their_spelling_and_case():
    found = detail_finder("en").compare(
        "anna is twenty one on friday", "Well, Anna is 21 on Monday, in Paris."
    )
    assert found == {
        "numbers": Details(["21"], [], []),
        "dates": Details([], ["monday"], ["friday"]),
        "names": Details(["anna"], ["paris"], []),
    }


@pytest.mark.parametrize("language", [None, "es", "../en"])
def test_other_languages_have_no_finder(language):
    assert detail_finder(language) is None
