import re

from hypothesis import given
from hypothesis import strategies as st

from signtext.text.guard.details import word_lists
from signtext.text.guard.patterns import Rewriter, WholeWords, any_of

GERMAN = word_lists("de")
RULES = [GERMAN["guard"]["same"], *GERMAN["glosses"].values()]
PIECES = "Guten morgen NORD wind östlich see frost frei Kein es ſüd raum - , 5".split()  # noqa: SIM905
TEXTS = st.lists(st.sampled_from([*PIECES, *" " * 12, "\t"]), max_size=14).map("".join)


def plain(pattern):
    return re.compile(rf"(?<!\w){pattern}(?!\w)", re.IGNORECASE)


@given(st.lists(TEXTS, min_size=10))
def test_remembering_words_gives_what_the_plain_expressions_do(texts):
    for rules in RULES:
        rewriter = Rewriter(rules)
        for text in texts:
            expected = text
            for old, new in rules:
                expected = plain(old).sub(new, expected)
            assert rewriter(text) == expected
    for pattern in (any_of(GERMAN["guard"]["negations"]), any_of(GERMAN["ignore"]), r"nord\Wsee"):
        words = WholeWords(pattern)
        for text in texts:
            assert words.findall(text) == plain(pattern).findall(text)
            assert words.sub("#", text) == plain(pattern).sub("#", text)
