import json
from dataclasses import replace

import pytest

from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus

INFO = CorpusInfo("own", "ase", "en", "CC0", notes=("a",), twins=(("EAT", "FOOD"),))


def test_every_field_survives_a_move(tmp_path):
    def clips(root):
        full = Clip(
            "-a",
            root / "v/ü.mp4",
            0.0,
            1.5,
            "a\u2028b\n",
            ("A",),
            ((0.0, 1.0),),
            root / "c/f.npy",
            "s",
            (0, 1, 2, 3),
            30.0,
            root / "c",
        )
        return [full, Clip("b", glosses=())]

    write_corpus(tmp_path / "old/c", INFO, {"dev": clips(tmp_path / "old")})
    new = (tmp_path / "old").rename(tmp_path / "new")
    corpus = read_corpus(new / "c", allow_outside=[new / "v"])
    assert (corpus.info, corpus.splits) == (INFO, {"train": [], "dev": clips(new), "test": []})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "Invalid JSON"),
        ('{"text": "a"}', "id: Field required"),
        ('{"id": "a"}', "the id 'a' is used twice"),
        ('{"id": "b", "txet": "a"}', "unknown field 'txet'"),
        ('{"id": "b", "glosses": "A B"}', "glosses: Input should be a valid array"),
        ('{"id": "b", "start": NaN}', "start: Input should be a finite"),
        ('{"id": "b", "gloss_spans": [[0, 1]]}', "1 gloss spans for 0 glosses"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    write_corpus(tmp_path, INFO, {})
    (tmp_path / "dev.jsonl").write_bytes(f'\ufeff{{"id": "a"}}\r\n\r\n{line}\r\n'.encode())
    with pytest.raises(InputError, match=f"dev.jsonl, line 3: {message}"):
        read_corpus(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "corpus.json").write_text(json.dumps({"format_version": 3, "new": 1}))
    with pytest.raises(InputError, match=r"format version 3 .* upgrade"):
        read_corpus(tmp_path)


def test_only_an_earlier_corpus_is_replaced_and_only_by_a_whole_one(tmp_path):
    (tmp_path / "test.jsonl").write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        write_corpus(tmp_path, INFO, {})
    assert (tmp_path / "test.jsonl").read_text() == "mine"
    write_corpus(tmp_path / "c", INFO, {"train": [Clip("a")]})
    before = read_corpus(tmp_path / "c")
    with pytest.raises(SigntextError, match="used twice"):
        write_corpus(tmp_path / "c", replace(INFO, name="new"), {"test": [Clip("b"), Clip("b")]})
    assert read_corpus(tmp_path / "c") == before
