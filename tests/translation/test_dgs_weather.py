import csv

import pytest
import sacrebleu

import signtext
from signtext.translation.builtin import builtin_models

TYPED = [
    "JETZT WETTER MORGEN DONNERSTAG ZWOELF FEBRUAR",
    "jetzt Wetter morgen donnerstag zwölf februar",
]
SHOWN = "Und nun die Wettervorhersage für morgen Donnerstag den zwölften Februar."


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
    with (data / "phoenix14t" / "PHOENIX-2014-T.dev.corpus.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="|"))[::5]
    said = signtext.load("dgs-weather", raw=True).translate_glosses(row["orth"] for row in rows)
    references = [f"{row['translation']} ." for row in rows]
    scored = sacrebleu.corpus_bleu(
        [s.text for s in said], [references], tokenize="none", force=True
    )
    assert scored.score > 24
