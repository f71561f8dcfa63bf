import json
import random
import runpy
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import pytest
from typer.testing import CliRunner

from signtext import SigntextError
from signtext.cli import app
from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.evaluation.baseline import against_baseline, baseline_notes
from signtext.evaluation.evaluating import SWEEP_ON_TEST
from signtext.evaluation.running import run_over
from signtext.evaluation.systems import load_system
from signtext.metrics.scoring import score_text
from signtext.rephrasing.files import Entry
from signtext.rephrasing.rephraser import Rephraser
from signtext.translation.model import Model

pytestmark = pytest.mark.slow

RECIPE = """
input = "glosses"
[network]
width = 16
feed_forward = 32
encoder_layers = 1
decoder_layers = 1
[training]
steps = 40
batch = 256
learning_rate = 1e-2
warmup = 5
dev_every = 40
precision = "float32"
[search]
beam = 2
[subwords]
kind = "word"
"""
PARTS = [["two", "five", "nine"], ["storms", "showers", "clouds"], ["monday", "friday", "sunday"]]


def signtext(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else result.stdout


def scored(*arguments):
    return json.loads(signtext("evaluate", *arguments, "--json", "--resamples", 100))


def clip(id, number, thing, day):
    glosses = (day.upper(), thing.upper(), number.upper())
    return Clip(id, text=f"Expect {number} big {thing} on {day.title()}.", glosses=glosses)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A corpus, whose dev split has 4 sentences of train and 8 others, and three seeds."""
    folder = tmp_path_factory.mktemp("evaluating")
    every = [(a, b, c) for a in PARTS[0] for b in PARTS[1] for c in PARTS[2]]
    random.Random(0).shuffle(every)
    chosen = {"train": every[:19] * 3, "dev": every[15:], "test": every[22:]}
    splits = {
        split: [clip(f"{split}{n}", *parts) for n, parts in enumerate(sentences)]
        for split, sentences in chosen.items()
    }
    write_corpus(folder / "corpus", CorpusInfo("weather", written_language="en"), splits)
    (folder / "tiny.toml").write_text(RECIPE)
    where = ["--corpus", folder / "corpus", "--output", folder / "seeds"]
    signtext("train", folder / "tiny.toml", *where, "--seeds", 3)
    return folder


@pytest.fixture
def model(folder):
    return folder / "seeds" / "seed-1"


@pytest.fixture
def corpus(folder):
    return folder / "corpus"


@pytest.fixture
def reads(monkeypatch):
    """The beam width of each pass over the clips."""
    widths, read = [], Model.read

    def counted(model, inputs):
        widths.append(model.stages[-1].search.beam)
        return read(model, inputs)

    monkeypatch.setattr(Model, "read", counted)
    return widths


def written(model, corpus):
    return run_over(load_system(model).model, read_corpus(corpus), "dev").written


def references(corpus):
    return [clip.text for clip in read_corpus(corpus).splits["dev"]]


def test_one_model_with_and_without_the_sentences_of_train(model, corpus):
    result = scored(model, corpus)
    assert " ".join(result) == "model corpus split notes scores left_out clips details"
    assert list(result["scores"]) == ["text", "text, inputs swapped", "text, not in train"]
    guessed, wanted = written(model, corpus), references(corpus)
    for row, first in [("text", 0), ("text, not in train", 4)]:
        expected = score_text(guessed[first:], wanted[first:])
        assert {name: result["scores"][row][name] for name in expected.values} == expected.values
        assert result["scores"][row]["signature"].startswith(
            f"{expected.signature}|truecaser:learnt"
        )
    days = sum(line.split()[-1] in own for own, line in zip(guessed, wanted, strict=True))
    assert result["details"]["text"]["days"]["share"] == pytest.approx(100 * days / 12)
    assert result["details"]["text"]["all"]["in_reference"] == 24
    assert "text, not in train" not in scored(model, corpus, "--split", "train")["scores"]


def test_seeds_have_their_own_scores_a_mean_and_an_ensemble(folder, corpus, reads):
    result = scored(folder / "seeds", corpus)
    assert len(reads) == 4 and next(iter(result["scores"])) == "text"
    alone = [scored(folder / "seeds" / f"seed-{n}", corpus) for n in (1, 2, 3)]
    for row in ("text", "text, not in train"):
        own = [each["scores"][row] for each in alone]
        assert [result["scores"][f"{row}, seed-{n}"] for n in (1, 2, 3)] == own
        chrf, mean = [each["chrf"] for each in own], result["scores"][f"{row}, mean of seeds"]
        assert mean["chrf"] == pytest.approx(fmean(chrf)) and stdev(chrf) > 0
        assert mean["spread"]["chrf"] == {"sd": stdev(chrf), "least": min(chrf), "most": max(chrf)}
    shares = [each["details"]["text"]["all"]["share"] for each in alone]
    assert result["details"]["text, mean of seeds"]["all"]["share"] == pytest.approx(fmean(shares))


def test_a_baseline_in_text_json_and_the_report(folder, model, corpus, tmp_path):
    result = scored(folder / "seeds", corpus, "--baseline", model)
    compared, scores = result["baseline"]["text"], result["scores"]
    assert compared["bleu4"] == scores["text, mean of seeds"]["bleu4"]
    assert compared["baseline"]["bleu4"] == scores["text, seed-1"]["bleu4"]
    assert compared["p_values"]["bleu4"] > 0.05

    report = tmp_path / "report.html"
    text = signtext("evaluate", model, corpus, "--baseline", folder / "seeds", "--report", report)
    assert "text, against seeds: 12 clips" in text and "1 against 3" in text
    assert "text: numbers, days and places" in text and ", p = " in report.read_text()


def test_a_baseline_is_compared_on_the_clips_that_both_could_use(model, corpus):
    system, whole = load_system(model), read_corpus(corpus)

    def without_glosses(*ids):
        dev = [replace(c, glosses=None) if c.id in ids else c for c in whole.splits["dev"]]
        return replace(whole, splits={**whole.splits, "dev": dev})

    run = run_over(system.model, without_glosses("dev0"), "dev")
    compared = against_baseline([run], system, without_glosses("dev5"), "dev", None, 100)
    text = compared.comparisons["text"]
    assert compared.clips == 10 and text.system == text.baseline
    assert "2 clips, such as dev0" in baseline_notes(compared, run, 1, 0)[-1]
    with pytest.raises(SigntextError, match="no dev clip can be scored"):
        against_baseline([run.only({"dev5"})], system, without_glosses("dev5"), "dev", None, 100)


@pytest.mark.parametrize("typed", ["1,2,3", "1-3", "3, 1 .. 2"])
def test_a_sweep_runs_each_width_once(model, corpus, reads, typed):
    result = scored(model, corpus, "--beams", typed)
    assert reads == [2, 1, 3] and SWEEP_ON_TEST not in result["notes"]
    assert list(result["scores"])[-3:] == [f"text, beam {width}" for width in (1, 2, 3)]
    assert result["scores"]["text, beam 2"] == result["scores"]["text"]


def test_a_sweep_on_test_warns(model, corpus):
    assert SWEEP_ON_TEST in scored(model, corpus, "--beams", "1,2", "--split", "test")["notes"]


@pytest.mark.parametrize(
    "options",
    [
        *(["--beams", typed] for typed in ["", "0", "101", "5-2", "wide", "1.5"]),
        ["--oracle", "thesaurus"],
        ["--rephrased-references", "lost.jsonl"],
        ["--resamples", "0", "--baseline", "asl"],
    ],
)
def test_wrong_usage_names_the_option(model, corpus, options):
    assert options[0] in signtext("evaluate", model, corpus, *options, status=2)


class Knowing:
    """A back end that offers every dev reference for every text."""

    name = "knowing"

    def __init__(self, answers):
        self.answers, self.asked = answers, []

    def propose(self, texts, count):
        self.asked += texts
        yield dict.fromkeys(texts, self.answers)


def test_an_oracle_is_labelled_and_no_text_is_rephrased_twice(model, corpus, tmp_path, monkeypatch):
    backend = Knowing(references(corpus))
    monkeypatch.setattr(
        Rephraser, "named", lambda _, filtered, **__: Rephraser(backend, 3, filtered)
    )
    options = ["--oracle", "api:a", "--oracle", "api:b", "--rephrased-references", "api:a"]
    options += ["--no-filter", "--keep-paraphrases", tmp_path]
    result = scored(model, corpus, *options)
    assert scored(model, corpus, *options) == result
    assert sorted(backend.asked) == sorted({*written(model, corpus), *references(corpus)})

    names = ["text, oracle with api:a", "text, oracle with api:b", "text, rephrased references"]
    assert list(result["scores"])[:4] == ["text", *names]
    plain, oracle = result["scores"]["text"], result["scores"][names[0]]
    assert plain == scored(model, corpus)["scores"]["text"] and plain["bleu4"] < 95
    assert (oracle["bleu4"], oracle["rbleu"]) == pytest.approx((100, 100))
    assert "|oracle:" in oracle["signature"] and "knowing,n=3,unfiltered" in oracle["signature"]
    assert sum("is an oracle" in note for note in result["notes"]) == 2


def test_references_rephrased_in_a_file(model, corpus, tmp_path):
    file, pairs = (
        tmp_path / "other.jsonl",
        zip(references(corpus), written(model, corpus), strict=True),
    )
    file.write_text("".join(Entry(wanted, (guessed,)).line() for wanted, guessed in pairs))
    row = scored(model, corpus, "--rephrased-references", file)["scores"][
        "text, rephrased references"
    ]
    assert row["bleu4"] == pytest.approx(100) and "|most-refs:2|" in row["signature"]
    file.write_text(Entry("Another text.", ("Some other text.",)).line())
    with pytest.raises(SigntextError, match="no paraphrase of any"):
        scored(model, corpus, "--rephrased-references", file)


def test_a_corpus_without_capitals_has_no_truecaser(model, corpus, tmp_path):
    cased = read_corpus(corpus)
    dev = [replace(clip, text=clip.text.lower()) for clip in cased.splits["dev"]]
    write_corpus(tmp_path, cased.info, {"dev": dev})
    assert "truecaser" not in scored(model, tmp_path)["scores"]["text"]["signature"]
    with pytest.raises(SigntextError, match="no capitals"):
        scored(model, tmp_path, "--truecaser", "truecase")


def test_the_truecaser_can_be_swapped_either_way(model, corpus, tmp_path, monkeypatch):
    class Shouting:
        name, restore = "shouting", staticmethod(str.upper)

    for module in ("evaluation.systems", "bundle.vocabulary"):
        monkeypatch.setattr(f"signtext.{module}.PackageTruecaser", Shouting)
    swapped = scored(model, corpus, "--truecaser", "truecase")["scores"]["text"]
    shouted = [line.upper() for line in written(model, corpus)]
    assert swapped["chrf"] == score_text(shouted, references(corpus)).values["chrf"]
    assert "|truecaser:shouting|" in swapped["signature"]

    other = shutil.copytree(model, tmp_path / "other")
    description = json.loads((other / "model.json").read_text()) | {"truecaser": "truecase"}
    (other / "model.json").write_text(json.dumps(description))
    assert scored(other, corpus)["scores"]["text"] == swapped
    learnt = scored(other, corpus, "--truecaser", "learnt")["scores"]
    assert learnt == scored(model, corpus)["scores"]


def test_the_rephrasing_grid_prints_one_table_and_resumes(
    folder, corpus, tmp_path, monkeypatch, capsys
):
    try:
        Rephraser.named("synonyms", filtered=False)
    except SigntextError as error:
        pytest.skip(str(error))
    example = runpy.run_path(Path(__file__).parents[2] / "examples/rephrasing_grid.py")
    arguments = [corpus, folder / "tiny.toml", "--output", tmp_path, "--rephraser", "synonyms"]
    monkeypatch.setattr("sys.argv", ["grid", *map(str, arguments), "--no-filter"])
    real_run = subprocess.run

    def in_this_process(command, **options):
        if list(command[1:3]) != ["-m", "signtext"]:
            return real_run(command, **options)
        return subprocess.CompletedProcess(command, 0, signtext(*command[3:]))

    monkeypatch.setattr(subprocess, "run", in_this_process)
    example["main"]()
    table = capsys.readouterr().out
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:6]]
    assert [row[:2] for row in rows] == [
        [trained, tested]
        for trained in ("none", "synonyms")
        for tested in ("none", "synonyms (oracle)")
    ]
    plain = scored(tmp_path / "plain", corpus)["scores"]["text"]
    assert rows[0][2].startswith(f"{plain['bleu4']:.2f} [") and rows[0][2:] != rows[2][2:]

    monkeypatch.setattr("signtext.rephrasing.synonyms.Synonyms.propose", None)
    monkeypatch.setattr("torch.Tensor.backward", None)
    example["main"]()
    assert capsys.readouterr().out == table
