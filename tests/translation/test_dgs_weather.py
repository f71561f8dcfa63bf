import csv
import json
import random
import re
import shutil

import pytest
import sacrebleu

import signtext
from signtext.bundle.finding import builtin_models

pytestmark = pytest.mark.slow

TYPED = [
    "JETZT WETTER MORGEN DONNERSTAG ZWOELF FEBRUAR",
    "jetzt Wetter morgen donnerstag zwölf februar",
]
SHOWN = "Und nun die Wettervorhersage für morgen Donnerstag den zwölften Februar."


def dev_rows(data):
    with (data / "phoenix14t" / "PHOENIX-2014-T.dev.corpus.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="|"))


def test_it_is_small_and_says_what_it_is(cli):
    assert sum(file.stat().st_size for file in builtin_models()["dgs-weather"].iterdir()) <= 15e6
    for said in (cli("models").stdout, cli("models", "dgs-weather").stdout):
        assert "typed glosses of weather forecasts only" in said and "Non-commercial" in said


def test_it_refuses_a_video_and_says_why(cli, tmp_path):
    (tmp_path / "clip.mp4").touch()
    refused = cli("translate", tmp_path / "clip.mp4", "--model", "dgs-weather", status=1)
    assert "typed glosses, not video" in refused.stderr and not refused.stdout


@pytest.mark.parametrize(("options", "sure"), [([], SHOWN), (["--raw"], f"{SHOWN[:-1].lower()} .")])
def test_glosses_however_typed_give_one_sentence_and_an_unknown_one_is_reported(cli, options, sure):
    typed = "\n".join([*TYPED, "SÜD SONNE PIZZA"])
    result = cli("translate", "--model", "dgs-weather", "--glosses", "-", *options, input=typed)
    *known, unknown = result.stdout.splitlines()
    assert known == [sure, sure] and (unknown == "[unclear]") != bool(options)
    assert "line 3: unknown glosses: PIZZA" in result.stderr


def test_sacrebleu_puts_it_far_above_the_founding_paper_on_a_fifth_of_dev(data):
    rows = dev_rows(data)[::5]
    said = signtext.load("dgs-weather", raw=True).translate_glosses(row["orth"] for row in rows)
    references = [f"{row['translation']} ." for row in rows]
    scored = sacrebleu.corpus_bleu(
        [s.text for s in said], [references], tokenize="none", force=True
    )
    assert scored.score > 24


@pytest.fixture(scope="module", params=["as built in", "as format 2 stored it"])
def weather(request, tmp_path_factory):
    if request.param == "as built in":
        return signtext.load("dgs-weather", raw=True)
    copy = shutil.copytree(builtin_models()["dgs-weather"], tmp_path_factory.mktemp("old") / "dgs")
    (copy / "associations.json").unlink()
    described = json.loads((copy / "model.json").read_bytes())
    (copy / "model.json").write_text(json.dumps(described | {"format_version": 2}))
    return signtext.load(copy, raw=True)


@pytest.mark.parametrize(
    ("glosses", "doubt"),
    [
        ("KEIN WARNUNG DEUTSCH WETTER DIENST", "drops a negation"),
        ("DEUTSCH WETTER DIENST WARNUNG NICHT", "drops a negation"),
        ("WIND NICHT SCHWACH MAESSIG", "drops a negation"),
        ("LIEB ZUSCHAUER GUT MORGEN", 'drops "morgen"'),
        ("JETZT WETTER WIE-AUSSEHEN MORGEN ZEHNTE MAI", 'adds "mittwoch"'),
    ],
)
def test_a_stock_sentence_that_says_otherwise_is_not_sure(weather, glosses, doubt):
    [segment] = weather.translate_glosses(glosses)
    assert not segment.sure and segment.doubt.endswith(doubt)


def test_no_negation_put_into_a_sure_dev_sentence_is_lost_while_sure(data):
    weather, rng = signtext.load("dgs-weather", raw=True), random.Random(0)
    sentences = [row["orth"].split() for row in dev_rows(data)[::3]]
    said = weather.translate_glosses(sentences)
    sure = [glosses for glosses, segment in zip(sentences, said, strict=True) if segment.sure]
    assert len(sure) >= len(sentences) / 12
    negated = [
        [*glosses[:at], negation, *glosses[at:]]
        for glosses in sure
        for negation in ("NICHT", "KEIN")
        for at in rng.sample(range(len(glosses) + 1), 2)
    ]
    for segment in weather.translate_glosses(negated):
        assert not segment.sure or re.search(r"\b(nicht|kein)", segment.text)
