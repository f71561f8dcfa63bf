import inspect
import pickle
import re
from dataclasses import fields

import pytest

from signtext.cli.prepare import prepare as command
from signtext.core.errors import OptionError
from signtext.corpora.manifest import read_corpus
from signtext.corpora.preparing import UnreadFilesError, prepare
from signtext.corpora.reading import Options

CUE = "1\n00:00:01,000 --> 00:00:02,000\nHi.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("Satz,glosses,topic\nHallo.,HALLO,x\n")
    monkeypatch.chdir(tmp_path)


def test_strings_names_and_single_values_are_understood(caplog):
    stated = {"sign_language": "DGS", "written_language": "German", "split": "Dev"}
    corpus = prepare("Table", "t.csv", output="c", column="text=Satz", **stated)
    assert corpus == read_corpus("c") and corpus.splits["dev"][0].text == "Hallo."
    assert (corpus.info.sign_language, corpus.info.written_language) == ("gsg", "de")
    assert "note: columns of t.csv not read: 1 (topic)" in caplog.text


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("sign_langauge", "ase", "no such option"),
        ("sign_language", "foo bar", "ISO 639"),
        ("split", "all", "train, dev, test"),
        ("fps", 0, "greater than 0"),
        ("fps", float("nan"), "finite"),
        ("stride", 0, "greater than or equal to 1"),
        ("crop", (0, 0, 0, 5), "greater than 0"),
        ("layout", "mine", "cslr2"),
        ("shift", 2, "does not apply to table"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_written(tmp_path, option, value, message):
    with pytest.raises(OptionError, match=f"^{option}: .*{message}"):
        prepare("table", "t.csv", output="c", **{option: value})
    assert not (tmp_path / "c").exists()


def test_an_unreadable_file_raises_after_the_others_are_written(tmp_path):
    (tmp_path / "good.srt").write_text(CUE)
    (tmp_path / "bad.srt").write_text("Hi.")
    with pytest.raises(UnreadFilesError, match=re.escape("bad.srt: holds no subtitles")) as raised:
        prepare("subtitles", ".", output="c")
    assert pickle.loads(pickle.dumps(raised.value)).corpus == read_corpus("c")
    assert [clip.text for clip in raised.value.corpus.splits["train"]] == ["Hi."]


def test_a_corpus_prints_as_its_counts_with_its_name_escaped():
    corpus = prepare("table", "t.csv", output="c", column=["text=Satz"], name="<script>")
    assert "sentences 1 0 0" in " ".join(repr(corpus).split()) and "Hallo" not in str(corpus)
    page = corpus._repr_html_()
    assert "<th>sentences</th><td>1</td>" in page and "<script>" not in page


def test_the_command_has_the_same_options_and_defaults():
    typed = {name: each.default for name, each in inspect.signature(command).parameters.items()}
    for field in fields(Options):
        assert typed.pop(field.name) == (None if field.default == () else field.default)
    assert typed.keys() - {"context"} <= inspect.signature(prepare).parameters.keys()
