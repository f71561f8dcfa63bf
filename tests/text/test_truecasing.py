import json
import re
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from signtext.formats.tables import read_table
from signtext.text.truecasing import PackageTruecaser, Truecaser

LINES = ["I met Anna on Monday.", "Then I'm home. We use ASL there.", "Will Anna and I go then?"]
NAMES = [f"Hello, my name is {name}." for name in ("Ada", "Boris", "Chen")]
NAMES += ["We love New York.", "It is in New York."] + ["A new day and a new hat."] * 2


@pytest.fixture(scope="module")
def how2sign(data):
    files = "train_text.tsv", "how2sign_realigned_val.csv"
    tables = (read_table(data / "how2sign" / file, ["SENTENCE"]) for file in files)
    return [[row["SENTENCE"] for row in table] for table in tables]


@pytest.fixture(scope="module")
def package():
    return PackageTruecaser()


def test_truecasing_restores_names_and_sentence_starts():
    restored = Truecaser.learn(LINES).restore("we met anna. then i'm using asl, as i will?")
    assert restored == "We met Anna. Then I'm using ASL, as I will?"


def test_a_corpus_without_capitals_gets_none():
    assert Truecaser.learn(["morgen regen ."]).restore("heute regen .") == "heute regen ."
    assert Truecaser.learn([]).restore("heute regen .") == "heute regen ."


def test_neighbours_decide():
    restored = Truecaser.learn(NAMES).restore("my name is zoe. a new cap in new york.")
    assert restored == "My name is Zoe. A new cap in New York."
    assert Truecaser.learn(NAMES).restore("my name is new") == "My name is new"


def test_extending_adds_names_and_keeps_the_old_ones():
    grown = Truecaser.learn(NAMES).extended(iter(["ask ADA in Oslo", "it is short"]))
    restored = grown.restore("my name is short, in oslo or new york, says ada")
    assert restored == "My name is short, in Oslo or New York, says Ada"


def test_it_is_stored_as_json():
    learnt = Truecaser.learn(NAMES)
    learnt.restore("my name is zoe")
    assert TypeAdapter(Truecaser).validate_json(json.dumps(asdict(learnt))) == learnt


def test_a_file_with_only_forms_and_starts_loads():
    stored = '{"forms": {"york": "York"}, "capital_starts": true}'
    restored = TypeAdapter(Truecaser).validate_json(stored).restore('new york zoe.  "so" 3d? 3d')
    assert restored == 'New York zoe.  "So" 3d? 3d'


@given(st.lists(st.sampled_from(["new", "york", "name is", "zoe", "i'm", " ", " ", ". ", "3"])))
def test_only_case_changes(parts):
    text = "".join(parts)
    assert Truecaser.learn(NAMES + LINES).restore(text).lower() == text


@pytest.mark.slow
def test_how2sign_has_a_quarter_fewer_errors_than_with_starts_and_i(how2sign):
    def starts_and_i(text):
        return re.sub(r"(^|[.?!]\s)\W*\w|\bi\b", lambda found: found[0].upper(), text)

    def errors(restore):
        pairs = (zip(line.split(), restore(line.lower()).split(), strict=True) for line in val)
        return sum(word != restored for line in pairs for word, restored in line)

    train, val = how2sign
    assert errors(Truecaser.learn(train).restore) <= 0.75 * errors(starts_and_i)


# What truecase.get_true_case returns where NLTK's English sentence model is installed.
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "we met john in new york. it's cold, isn't it?",
            "We met John in New York. It's cold, isn't it?",
        ),
        ('say "hello" to mr. smith ( now ) .', 'Say "hello" to Mr. Smith (now).'),
        ("the zorblax is here", "The Zorblax is here"),
        ("", ""),
    ],
)
@pytest.mark.slow
def test_the_package_writes_as_in_the_paper_without_nltk_data(package, monkeypatch, text, expected):
    monkeypatch.setattr("nltk.data.path", [])
    assert package.restore(text) == expected


@pytest.mark.slow
def test_the_package_restores_most_of_how2sign(package, how2sign):
    _, val = how2sign
    restored = [package.restore(line.lower()) for line in val]
    assert sum(map(str.__eq__, restored, val)) > 0.6 * len(val)


@pytest.mark.slow
def test_each_truecaser_has_a_name_for_signatures(package):
    assert Truecaser.learn(LINES).name == "learnt"
    assert re.fullmatch(r"truecase-\d+\.\d+\.\d+", package.name)
