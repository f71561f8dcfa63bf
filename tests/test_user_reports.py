"""What users of other tools meet most, where no single layer's tests can show it."""

import json
import os
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import signtext
from signtext.cli import app
from signtext.core.clip import Source
from signtext.corpora.manifest import read_corpus, write_corpus
from signtext.features.front_ends import front_end

STORED = Path(__file__).parent / "stored"
EXAMPLE = Path(__file__).parents[1] / "examples" / "synthetic-sentence.pose"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_evaluate_counts_the_clips_that_it_leaves_out(tmp_path, caplog):
    corpus = read_corpus(STORED / "corpus-1")
    clips = corpus.splits["train"][:5]
    clips[1], clips[3] = replace(clips[1], glosses=None), replace(clips[3], text=" ")
    write_corpus(tmp_path, corpus.info, {"dev": clips})
    command = ["evaluate", STORED / "model-2", tmp_path, "--resamples", 0]
    assert run(*command).startswith("model-2 on tiny, dev: 3 clips of 5, 2 left out\n")
    assert "nord-sonne: no glosses" in caplog.text
    result = json.loads(run(*command, "--json"))
    assert result["clips"] == {"scored": 3, "left_out": 2}
    assert result["left_out"] == {"nord-sonne": "no glosses", "nord-boeen": "no text"}


@pytest.mark.slow
def test_memory_does_not_grow_with_the_inputs_length(tmp_path, monkeypatch):
    # It does grow up to a full batch of sentences, and a file that is too large to read whole.
    monkeypatch.setattr("signtext.formats.poses.arrays.small_content", lambda path: None)
    monkeypatch.setattr("signtext.translation.translator.SENTENCES_AT_ONCE", 2)
    sentence = front_end("hands").read_whole(Source(EXAMPLE), 12.5).values
    block = np.concatenate([sentence, np.full_like(sentence, np.nan)])
    translator = signtext.load("asl", "cpu")

    def peak(sentences):
        np.save(path := tmp_path / f"{sentences}.npy", np.tile(block, (sentences, 1, 1, 1)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in translator.stream(path, fps=12.5)) == sentences
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    short, long = peak(4), peak(14)
    assert long - short < 10 * block.nbytes / 3


@pytest.mark.slow
def test_no_outside_program_is_needed(cli, data, tmp_path):
    def alone(*arguments):
        return cli(*arguments, env=os.environ | {"PATH": ""}, cwd=tmp_path).stdout

    (videos := tmp_path / "videos").mkdir()
    shutil.copy(data / "wlasl/videos/69546.mp4", videos / "-yes.mp4")
    (videos / "-yes.srt").write_text("1\n00:00:00,000 --> 00:00:01,900\nYes.\n")
    alone("prepare", "subtitles", "videos", "--output", "corpus")
    [clip] = [clip for split in read_corpus(tmp_path / "corpus").splits.values() for clip in split]
    assert (
        clip.id.startswith("-yes")
        and "data:image" in (tmp_path / "corpus/preview.html").read_text()
    )
    alone("check", "corpus")
    alone("extract", "corpus", "--features", "hands")
    assert alone("translate", "--guess", "--", "videos/-yes.mp4") == "Yes.\n"

    brief = ["--set", "training.steps=2", "--set", "training.warmup=1"]
    alone("train", STORED / "recipe.toml", "--corpus", STORED / "corpus-1", "--output", "m", *brief)
    assert "BLEU" in alone("evaluate", "m", STORED / "corpus-1", "--split", "train")
    (tmp_path / "seen").write_text("NORD REGEN SONNE WIND\n")
    (tmp_path / "signed").write_text("NORD REGEN NEBEL WIND\n")
    scores = alone("score", "seen", "signed", "--glosses", "--protocol", "signjoey", "--json")
    assert json.loads(scores)["wer"] == 25
