"""Inputs share batches, and each still gets just what it gets alone."""

import csv
import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import signtext
from signtext.bundle.finding import find_model
from signtext.cli import app

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clips(data, tmp_path_factory):
    """Real dev clips; among them one in which nobody signs, and a long one."""
    with (data / "wlasl/clips.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["split"] == "dev"]
    shard = np.load(data / "wlasl" / rows[0]["shard"])["hands"]
    rows = [row for row in rows if row["shard"] == rows[0]["shard"]][:12]
    stored = [shard[int(row["start"]) :][: int(row["frames"])] for row in rows]
    signs = [np.where(each == -32768, np.nan, each / 1024) for each in stored]
    rest = np.full((200, 2, 21, 3), np.nan)
    signs[3:3] = [rest, np.concatenate([signs[0], rest, signs[1], rest])]
    folder = tmp_path_factory.mktemp("clips")
    for number, hands in enumerate(signs):
        np.save(folder / f"{number:02}.npy", hands)
    return sorted(folder.iterdir())


def test_translate_many_gives_each_input_what_it_gets_alone(clips):
    together = signtext.load("asl").translate_many(clips)
    translator = signtext.load("asl")
    assert together == [translator.translate(clip) for clip in clips]
    assert [len(segments) for segments in together[3:5]] == [0, 2]


def test_the_command_keeps_the_inputs_order_past_a_damaged_one(clips, tmp_path):
    (damaged := tmp_path / "damaged.npy").write_bytes(b"no array")
    inputs = [*clips[:2], damaged, *clips[2:]]
    result = CliRunner().invoke(app, ["translate", *map(str, inputs), "--format", "json"])
    lines = [*map(json.loads, result.stdout.splitlines())]
    assert (result.exit_code, [line["input"] for line in lines]) == (1, [*map(str, clips)])
    alone = map(signtext.load("asl").translate, clips)
    assert [[each["text"] for each in line["segments"]] for line in lines] == [
        [each.text for each in segments] for segments in alone
    ]


def test_a_damaged_model_ends_a_batch_at_once(clips, tmp_path):
    folder = shutil.copytree(find_model("asl"), tmp_path / "model")
    (folder / "weights.safetensors").write_bytes(b"cut")
    result = CliRunner().invoke(app, ["translate", *map(str, clips), "--model", str(folder)])
    assert isinstance(result.exception, signtext.SigntextError)
    assert "is a damaged model" in str(result.exception)
