import inspect
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import signtext
from signtext.cli import app
from signtext.cli.evaluate import evaluate as command
from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.evaluation.evaluating import IGNORES_INPUT, ONE_CLIP, evaluate

MODEL = "dgs-weather"
SENTENCES = {
    "MORGEN REGEN": "morgen regnet es .",
    "SUED SONNE": "im süden scheint die sonne .",
    "NACHT MINUS FUENF GRAD": "in der nacht minus fünf grad .",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weather")
    clips = [
        Clip(str(number), text=text, glosses=tuple(glosses.split()))
        for number, (glosses, text) in enumerate(SENTENCES.items())
    ]
    write_corpus(folder, CorpusInfo("weather", written_language="de"), {"dev": clips})
    return folder


@pytest.fixture(scope="module")
def result(corpus):
    return evaluate(MODEL, str(corpus), split="dev")


@pytest.mark.slow
def test_names_paths_and_objects_give_what_the_command_prints(corpus, result):
    assert evaluate(signtext.load(MODEL), read_corpus(corpus)) == result
    printed = CliRunner().invoke(app, ["evaluate", MODEL, str(corpus)]).stdout
    assert printed == f"{result}\n" == f"{result!r}\n"
    assert json.dumps(result.as_json())


@pytest.mark.slow
def test_int8_is_in_every_signature_however_it_was_asked_for(corpus, result):
    asked = evaluate(MODEL, corpus, engine="onnx-int8")
    assert evaluate(signtext.load(MODEL, engine="onnx-int8"), corpus) == asked
    assert all("|precision:int8|" in row.signature for row in asked.scores.values())
    assert not any("int8" in row.signature for row in result.scores.values())


def test_one_clip_has_no_control(corpus):
    whole = read_corpus(corpus)
    alone = evaluate(MODEL, replace(whole, splits={**whole.splits, "dev": whole.splits["dev"][:1]}))
    assert list(alone.scores) == ["text"] and alone.typed_glosses
    assert alone.warnings == [ONE_CLIP] and IGNORES_INPUT not in alone.notes


def test_the_command_has_the_functions_defaults():
    ours, theirs = (inspect.signature(each).parameters for each in (evaluate, command))
    assert theirs.keys() - ours.keys() == {"as_json", "oracle"}
    for name in ours.keys() & theirs.keys():
        assert (ours[name].default or None) == (theirs[name].default or None), name


def test_a_notebook_shows_the_scores_and_takes_names_for_text(result):
    marked = "<img src=x> & co"
    rows = {marked: result.scores["text"]}
    named = replace(result, model=marked, corpus=marked, notes=[marked], scores=rows)
    page = ElementTree.fromstring(named._repr_html_())
    assert page.find(".//img") is None and page.find("p").text == marked
    heads, cells = ([cell.text for cell in row] for row in page.iter("tr"))
    assert cells[0] == marked
    assert cells[heads.index("chrF")].startswith(f"{rows[marked].values['chrf']:.2f}")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"split": "validation"}, "train, dev, test"),
        ({"engine": "tensorrt"}, "onnx-int8"),
        ({"resamples": -1}, "from 0"),
        ({"resamples": 0, "baseline": MODEL}, "needs some"),
        ({"beams": [0]}, "from 1"),
        ({"truecaser": "best"}, "learnt, truecase"),
        ({"report": "report.pdf"}, "html"),
        ({"rephrased_references": "absent.jsonl"}, "a file that exists"),
    ],
)
def test_a_mistake_is_named(corpus, mistake, message):
    with pytest.raises(signtext.SigntextError, match=message):
        evaluate(MODEL, corpus, **mistake)
