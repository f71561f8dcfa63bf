import json
import os

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def files(tmp_path):
    def write(**contents):
        for name, text in contents.items():
            (tmp_path / name).write_bytes(text.encode())
        return [tmp_path / name for name in contents]

    return write


@pytest.mark.parametrize(
    ("options", "bleu4", "period"),
    [((), 22.1742, "yes"), (("--final-period", "remove"), 21.2333, "removed")],
)
def test_phoenix_with_and_without_its_period(cli, data, options, bleu4, period):
    paths = (data / f"scoring/phoenix_signjoey.test.{side}.de" for side in ("hyp", "ref"))
    result = cli("score", *paths, "--protocol", "camgoz2018", "--json", *options)
    scores = json.loads(result.stdout)
    assert round(scores["bleu4"], 4) == bleu4
    assert scores["intervals"]["bleu4"][0] < bleu4 < scores["intervals"]["bleu4"][1]
    assert f"|period:{period}|" in scores["signature"]
    assert not result.stderr


def test_glosses(cli, data):
    paths = (data / f"scoring/stmc.dev.{side}.gloss" for side in ("hyp", "ref"))
    result = cli("score", *paths, "--glosses", "--protocol", "signjoey", "--resamples", 0)
    assert result.stdout.split()[:2] == ["WER", "19.54"]


def test_windows_files_lowercased_and_no_torch(cli, files):
    paths = files(hyp="\ufeffA B C D E\r\n\r\n", ref="a b c d e\nf g")
    traced = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = cli("score", *paths, "--json", "--lowercase", env=traced)
    scores = json.loads(result.stdout)
    assert round(scores["bleu4"], 3) == 67.032
    assert {"bleu1", "bleu2", "bleu3", "rouge_l", "chrf", "rbleu", "signature"} < set(scores)
    assert "numpy" in result.stderr and "torch" not in result.stderr


def test_a_baseline(cli, files):
    right, wrong = files(right="rain falls all day long\n" * 30, wrong="rain falls now\n" * 30)
    scores = json.loads(cli("score", right, right, "--baseline", wrong, "--json").stdout)
    assert (scores["bleu4"], scores["baseline"]["bleu4"]) == (100, 0)
    assert scores["p_values"]["bleu4"] == 1 / 1001
    row = (
        cli("score", wrong, right, "--baseline", right, "--only", "chrf,bleu4")
        .stdout.splitlines()[2]
        .split()
    )
    assert [row[0], *row[-2:]] == ["BLEU-4", "-100.00", "0.0010"]


@pytest.mark.parametrize(
    ("protocol", "notes"),
    [("signjoey", ["--final-period add", "--lowercase"]), ("tarres2023", ["hypotheses (1 here)"])],
)
def test_notes_on_what_makes_scores_incomparable(cli, files, protocol, notes):
    paths = files(hyp="rain\n\nso\n", ref="Rain\nSnow\nSo\n")
    stderr = cli("score", *paths, "--protocol", protocol).stderr
    assert [note for note in notes if note not in stderr] == []


def test_different_lengths_are_refused(cli, files):
    result = cli("score", *files(hyp="a\nb\nc\n", ref="a\nb\n"), status=1)
    assert "has 3 lines" in result.stderr and result.stderr.count("\n") == 1
    assert not result.stdout


@pytest.mark.parametrize(
    "options",
    [
        ("--protocol", "moses"),
        ("--only", "meteor"),
        ("--glosses", "--bertscore"),
        ("--baseline", "b", "--resamples", 0),
    ],
)
def test_wrong_usage(cli, options):
    assert options[-2] in cli("score", "hyp", "ref", *options, status=2).stderr
