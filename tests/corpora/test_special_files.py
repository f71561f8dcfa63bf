"""A manifest may name any path. A pipe, which would be waited on for ever, is never opened."""

import os

import pytest

from signtext.core.clip import Clip, Layout, Source
from signtext.core.errors import InputError
from signtext.corpora.checks.screening import Needs, usable_clips
from signtext.corpora.composing.dictionary import Dictionary
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.features.front_ends import front_end
from signtext.features.probing import picture_size

pytestmark = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


@pytest.mark.parametrize(
    ("field", "name", "more"),
    [
        ("media", "a.mp4", {}),
        ("media", "a.npy", {}),
        ("media", "a.pose", {}),
        ("features", "a.npy", {}),
        ("features", "data.mdb", {"layout": Layout(25, key="a")}),
        ("dictionary", "a.safetensors", {"glosses": ("A",)}),
    ],
)
def test_a_clip_that_names_a_pipe_is_left_out(tmp_path, field, name, more):
    os.mkfifo(tmp_path / name)
    clip = Clip("a", text="A.", **{field: tmp_path / name}, **more)
    write_corpus(tmp_path, CorpusInfo("own"), {"train": [clip]})
    needs = Needs("features" if field == "features" else "media", text=True, glosses=False)
    assert "not a regular file" in usable_clips(read_corpus(tmp_path), "train", needs).left_out["a"]


@pytest.mark.parametrize(("kind", "name"), [("hands", "a_0_keypoints.json"), ("dense", "a.npy")])
def test_no_reader_opens_one(tmp_path, kind, name):
    os.mkfifo(tmp_path / name)
    source = Source(tmp_path / name if kind == "dense" else tmp_path)
    with pytest.raises(InputError, match="not a regular file"):
        front_end(kind).read_whole(source, 25)


def test_nor_is_a_frame_or_a_dictionary_one(tmp_path):
    os.mkfifo(tmp_path / "1.png")
    with pytest.raises(InputError, match="not a whole image"):
        picture_size(Source(tmp_path))
    with pytest.raises(InputError, match="not a regular file"):
        Dictionary.load(tmp_path / "1.png")


@pytest.mark.parametrize("name", ["corpus.json", "dev.jsonl"])
def test_nor_is_a_manifest_one(tmp_path, name):
    write_corpus(tmp_path, CorpusInfo("own"), {})
    (tmp_path / name).unlink()
    os.mkfifo(tmp_path / name)
    with pytest.raises(InputError, match=name):
        read_corpus(tmp_path)
