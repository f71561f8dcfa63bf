import json
from pathlib import Path

import pytest

from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, write_corpus
from signtext.rephrasing.files import PARAPHRASES_FILE, read_paraphrases

pytestmark = pytest.mark.slow

needs_wordnet = pytest.mark.skipif(
    not Path("/usr/share/wordnet").is_dir(), reason="WordNet is not installed"
)


def make_corpus(folder, language):
    train = [Clip("a", text="She bought milk."), Clip("b", text="She bought milk."), Clip("c")]
    splits = {"train": train, "dev": [Clip("d", text="It is an error.")]}
    write_corpus(folder, CorpusInfo("tiny", written_language=language), splits)
    return folder


@needs_wordnet
def test_a_file_gives_a_line_for_each_of_its_lines(cli, tmp_path):
    (tmp_path / "text.txt").write_bytes("She bought milk.\r\n\r\nOkay?\r\n".encode("utf-8-sig"))
    result = cli("rephrase", tmp_path / "text.txt", "--backend", "synonyms")
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"text": "She bought milk.", "paraphrases": ["She purchased milk."]},
        {"text": "", "paraphrases": []},
        {"text": "Okay?", "paraphrases": []},
    ]


@needs_wordnet
def test_a_corpus_keeps_paraphrases_of_its_train_split_alone(cli, tmp_path):
    assert cli("rephrase", make_corpus(tmp_path, "en"), "--no-filter").stdout == ""
    kept = read_paraphrases(tmp_path / PARAPHRASES_FILE)
    assert kept == {"She bought milk.": ("She purchased milk.",)}


def test_a_german_corpus_is_refused(cli, tmp_path):
    assert "only English" in cli("rephrase", make_corpus(tmp_path, "de"), status=1).stderr
    assert not (tmp_path / PARAPHRASES_FILE).exists()


def test_wrong_inputs_are_named(cli, tmp_path):
    manifest = make_corpus(tmp_path, "en") / "train.jsonl"
    assert "corpus folder" in cli("rephrase", manifest, status=1).stderr
    assert "no back end" in cli("rephrase", tmp_path, "--backend", "gpt", status=2).stderr


def test_an_unstated_language_is_not_taken_for_english(cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("Morgen regnet es im Norden.\n")
    assert "--language de" in cli("rephrase", text, status=1).stderr
