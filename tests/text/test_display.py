import json
import re
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from signtext.text.display import Display

GERMAN = [
    "Ab morgen weht in Hamburg ein eisiger Wind.",
    "Am Morgen fallen im Süden dicke Flocken und am Abend wehen Böen.",
    "Morgen früh bringt ein neues Tief dem Allgäu Regen.",
    "Der Schnee liegt hoch und die Wolken hängen tief.",
    "Das Hoch schenkt uns in der Nacht minus sieben Grad.",
    "Ein Islandtief schickt uns Graupelschauerwolken und orkanartige Böen.",
    "Wir wünschen Ihnen eine ruhige Nacht.",
    "Die Wolken kommen und mit ihnen der Hagel.",
    "Hier sehen Sie die Wolken und sie ziehen ab.",
    "In Schleswig-Holstein und im Bayerischen Wald bleibt es trüb.",
    "An der Oder gibt es Nebel oder Niesel.",
    "Beim Rodeln ist es am kältesten.",
    "Das ZDF meldet, dass es taut, weil die Sonne scheint.",
    "Es friert, so dass es glatt wird und wenn es taut nass.",
    "Es bleibt kalt, auch wenn der Föhn kommt.",
    "Nicht im Osten, sondern im Westen blitzt es, aber es bleibt warm.",
    "Im Norden aber bleibt es kühl.",
    "12 Grad gibt es am dreizehnten Mai.",
]


def corpus_form(sentence):
    return " ".join(re.findall(r"\w+", sentence.lower())) + " ."


LINES = [corpus_form(sentence) for sentence in GERMAN]


@pytest.fixture(scope="module")
def german():
    return Display.learn(iter(LINES), "de-DE")


@pytest.mark.parametrize("sentence", GERMAN)
@pytest.mark.slow
def test_german_is_cased_and_punctuated(german, sentence):
    assert german.show(corpus_form(sentence)) == sentence


def test_a_missing_stop_is_added_and_nothing_stays_nothing(german):
    assert german.show("morgen regen") == "Morgen Regen."
    assert german.show("") == ""


WORDS = sorted({word for line in LINES for word in line.split()})


@given(st.lists(st.sampled_from([*WORDS, ",", "?", "ßa", "ŉ", "-3,5"]) | st.text()))
@pytest.mark.slow
def test_only_case_and_punctuation_change(german, words):
    def bare(text):
        return re.findall(r"[^\s.,?!-]+", text.lower())

    text = " ".join(words)
    assert bare(german.show(text)) == bare(text)


@pytest.mark.slow
def test_phoenix_keeps_every_word(data):
    path = data / "phoenix14t" / "PHOENIX-2014-T.train.corpus.csv"
    lines = [f"{row.split('|')[6]} ." for row in path.read_text("utf-8").splitlines()[1:]]
    display = Display.learn(lines, "de")
    assert [corpus_form(display.show(line)) for line in lines] == lines


def test_it_is_stored_as_json(german):
    assert TypeAdapter(Display).validate_json(json.dumps(asdict(german))) == german


@pytest.mark.slow
def test_a_text_with_commas_gets_no_more():
    display = Display.learn(["ja , es taut weil die sonne scheint ."], "de")
    assert display.show("ja , es taut weil die sonne scheint .") == (
        "Ja, es taut weil die Sonne scheint."
    )


def test_another_language_gets_a_first_capital_and_a_closed_stop():
    display = Display.learn(["mañana llueve en madrid ."], "es")
    assert display.show("llueve en madrid .") == "Llueve en madrid."
    assert display.show("¿llueve ?") == "¿Llueve?"


@pytest.mark.parametrize(
    ("lines", "language"), [(GERMAN, "de"), (["明天下雨。"], "zh"), ([], "de")]
)
@pytest.mark.slow
def test_some_texts_need_no_display(lines, language):
    assert Display.learn(lines, language) is None
