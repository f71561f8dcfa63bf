import json
import os

import numpy as np
import pytest

pytestmark = pytest.mark.slow


def test_check_names_the_broken_clip_and_counts_text_only_ones(tmp_path, cli):
    np.save(tmp_path / "a.npy", np.eye(30))
    (tmp_path / "t.csv").write_text("file,text,glosses,gloss spans\na.npy,Hi,HI,0-1\ngone.mp4,Ho")
    prepare = ("prepare", "table", tmp_path / "t.csv", "--output", tmp_path, "--split", "train")
    result = cli(*prepare, "--terms", "CC0", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "without media (text only) 1 0 0" in " ".join(result.stdout.split())
    assert "numpy" in result.stderr and "torch" not in result.stderr
    checked = cli("check", tmp_path).stdout
    assert "terms: CC0" in checked and "broken clips: 0" in checked

    np.save(tmp_path / "a.npy", np.eye(10))
    [problem] = json.loads(cli("check", tmp_path, "--json", status=1).stdout)["problems"]
    assert problem["clip"] == "a" and "HI (0 to 1 s) is not inside the clip" in problem["problem"]


def test_one_bad_file_fails_the_command_but_not_the_others(tmp_path, cli):
    (tmp_path / "good.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHi.\n")
    (tmp_path / "bad.srt").write_text("Hi.")
    result = cli("prepare", "subtitles", tmp_path, "--output", tmp_path / "c", status=1)
    assert "bad.srt: holds no subtitles" in result.stderr
    assert json.loads((tmp_path / "c/train.jsonl").read_text())["text"] == "Hi."


def test_a_language_is_kept_as_its_code(tmp_path, cli):
    (table := tmp_path / "t.csv").write_text("text,glosses\nHi,HI")
    names = ("--sign-language", "ASL", "--written-language", "English")
    assert "code, ase" in cli("prepare", "table", table, "--output", tmp_path, *names).stderr
    info = json.loads((tmp_path / "corpus.json").read_text())
    assert (info["sign_language"], info["written_language"]) == ("ase", "en")


def test_a_users_page_is_not_replaced_by_the_preview(tmp_path, cli):
    (tmp_path / "preview.html").write_text("mine")
    result = cli("prepare", "subtitles", tmp_path, "--output", tmp_path, status=1)
    assert "preview.html: would be replaced" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tabel"], "choose phoenix14t"),
        (["table", "--shift", "2"], "does not apply to table"),
        (["table", "--written-language", "Klingon"], "en (English)"),
        (["subtitles", "--crop", "10x10"], "LEFT,TOP,WIDTH,HEIGHT"),
    ],
)
def test_wrong_usage(tmp_path, cli, arguments, message):
    assert message in cli("prepare", *arguments, tmp_path, "--output", tmp_path, status=2).stderr
