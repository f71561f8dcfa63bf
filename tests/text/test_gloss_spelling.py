import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.formats.tables import read_table
from signtext.text.words import gloss_key, spellings


@pytest.fixture(scope="module")
def phoenix(data):
    path = data / "phoenix14t" / "PHOENIX-2014-T.train.corpus.csv"
    rows = [line.split("|") for line in path.read_text("utf-8").splitlines()[1:]]
    return {gloss for row in rows for gloss in row[5].split()}, [row[6] for row in rows]


TYPINGS = [["ä", "Ä", "ae", "AE", "Ae"], ["ö", "Ö", "OE"], ["ü", "Ü", "ue"], ["ß", "ẞ", "SS", "ss"]]
TYPINGS += [["e", "E"], ["s", "S"], ["u", "U"], ["é", "É"], ["-"]]


@given(st.lists(st.sampled_from(TYPINGS)), st.randoms())
def test_every_way_to_type_a_gloss_has_one_key(letters, random):
    one, other = ("".join(map(random.choice, letters)) for _ in range(2))
    assert gloss_key(one) == gloss_key(unicodedata.normalize("NFD", other))


def test_different_glosses_keep_different_keys(phoenix):
    glosses, _ = phoenix
    assert len({gloss_key(gloss) for gloss in glosses}) == len(glosses) == 1085
    assert gloss_key("SCHÖN") != gloss_key("SCHON")


def test_spellings_come_from_words_and_their_parts():
    texts = ["Im Südwesten können neue Schauer fallen", "aktuell dreißig grad im wasser", "maßstab"]
    kept = ["AKTUELL", "NEUE", "WASSER", "SCHAUER", "poss-EUCH", "FUEHLEN", "KÖNNEN"]
    changed = {
        "KOENNEN": "können",
        "neg-KOENNEN": "neg-können",
        "SUED": "süd",
        "DREISSIG": "dreißig",
        "MASSSTAB": "maßstab",
    }
    assert spellings([*kept, *changed], texts) == changed


def test_a_text_without_umlauts_decides_too():
    assert spellings(["SÜD", "GROSS"], ["gross im sueden"]) == {"SÜD": "sued"}


def test_phoenix_glosses_get_the_corpus_spelling_and_keep_their_keys(phoenix):
    spelt = spellings(*phoenix)
    assert [spelt[gloss] for gloss in ("KOENNEN", "SUED", "BOEE")] == ["können", "süd", "böe"]
    assert not spelt.keys() & {"AKTUELL", "WASSER", "ZUERST", "poss-EUCH", "FLUSS"}
    assert all(gloss_key(spelling) == gloss_key(gloss) for gloss, spelling in spelt.items())


@pytest.mark.slow
def test_an_english_corpus_has_no_spellings(data):
    glosses = {row["gloss"].upper() for row in read_table(data / "wlasl" / "clips.tsv", ["gloss"])}
    texts = (data / "how2sign" / "train_text.tsv").read_text("utf-8").splitlines()
    assert spellings(glosses, texts) == {}
