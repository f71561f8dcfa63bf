import pytest

from signtext.core.errors import InputError, SigntextError
from signtext.text.lexicon import Lexicon, load_rules

GERMAN = """
version = 1
language = "de"
dropped = ["@article"]
[classes]
article = ["der", "die", "das", "einen"]
[guarded]
negations = ["nicht"]
numbers = ["zwei"]
questions = ["wo"]
[signs]
mich = ["ICH"]
"""


def rules_from(tmp_path, text):
    path = tmp_path / "rules.toml"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    return load_rules(path)


@pytest.mark.slow
def test_another_language(tmp_path):
    lexicon = Lexicon(["KIND", "SEHEN", "ICH", "NICHT"], rules_from(tmp_path, GERMAN))
    assert lexicon.sign("Das Kind sah mich nicht.").glosses == ("KIND", "SEHEN", "ICH", "NICHT")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dropped", "droped", "did you mean 'dropped'"),
        ("numbers", "number", "guarded: unknown key 'number'; did you mean 'numbers'"),
        ("version = 1", "version = 2", "version"),
        ('["ICH"]', '"ICH"', r"signs\.mich"),
        ('["@article"]', '"der"', "dropped"),
        ("@article", "@articles", "no list called 'articles'"),
        ('"einen"', '"nicht"', "'nicht' is guarded"),
        ("[signs]", "[signs", "line 11"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        rules_from(tmp_path, GERMAN.replace(old, new))


def test_unknown_languages(tmp_path):
    with pytest.raises(InputError, match="one of: en"):
        load_rules("xx")
    unknown = GERMAN.replace('"de"', '"xx"')
    with pytest.raises(SigntextError, match="lemmatise = false"):
        Lexicon(["KIND"], rules_from(tmp_path, unknown)).sign("Das Kind.")
    lexicon = Lexicon(["KIND"], rules_from(tmp_path, "lemmatise = false" + unknown))
    assert lexicon.sign("Das Kind.").glosses == ("KIND",)
