"""The package that the guide to adding parts shows, used as that page says."""

import json
import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import av
import numpy as np
import pytest

import signtext

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/guides/extending.md").read_text("utf-8")


def install(site):
    """As pip lays it out."""
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
    groups = tomllib.loads(files.pop("pyproject.toml"))["project"]["entry-points"]
    files["my_parts-1.dist-info/METADATA"] = "Name: my-parts\nVersion: 1\n"
    files["my_parts-1.dist-info/entry_points.txt"] = "".join(
        f"[{group}]\n{name} = {target}\n"
        for group in groups
        for name, target in groups[group].items()
    )
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)


def film(path, colour):
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 25, width=32, height=32)
        for _ in range(25):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), colour, np.uint8))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


@pytest.fixture
def with_the_package(tmp_path):
    """Options for a command that has the package, in a folder with two videos."""
    install(tmp_path / "site")
    (tmp_path / "videos").mkdir()
    for word, colour in {"yes": (0, 200, 0), "no": (200, 0, 0)}.items():
        film(tmp_path / "videos" / f"{word}.mp4", colour)
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    return {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}


@pytest.mark.slow
def test_a_users_package_adds_an_encoder_a_corpus_and_a_front_end(cli, tmp_path, with_the_package):
    brief = ["--set=training.steps=60", "--set=network.width=32", "--set=training.warmup=5"]
    for step in map(shlex.split, re.findall(r"^signtext (.*)", PAGE, re.MULTILINE)):
        said = cli(*step, *brief * (step[0] == "train"), **with_the_package).stdout
    assert said.strip(".\n").lower() == "yes"
    with pytest.raises(signtext.SigntextError, match=r"no encoder is called 'gated'.*install"):
        signtext.load(tmp_path / "model")


@pytest.mark.slow
def test_extract_takes_a_users_front_end(cli, tmp_path, with_the_package):
    cli("prepare", "named", "videos", "--output", "corpus", **with_the_package)
    command = ("extract", "videos/no.mp4", "corpus", "--features", "thumbnails")
    assert "2 clips ready (thumbnails, 12.5 rows" in cli(*command, **with_the_package).stdout
    rows = np.load(tmp_path / "videos/no.npy")
    np.testing.assert_allclose(rows, np.full((25, 8, 8, 3), (200, 0, 0)), atol=8)
    stored = (tmp_path / "corpus/features/v1/thumbnails-1").glob("*.npy")
    assert [np.load(path).shape for path in stored] == [(13, 8, 8, 3)] * 2


@pytest.mark.parametrize("name", ["trap", "trap:Encoder", "trap.Encoder"])
def test_a_model_cannot_name_a_module_to_import(name, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    path = shutil.copytree(ROOT / "tests/stored/model-2", tmp_path / "model") / "model.json"
    description = json.loads(path.read_text("utf-8"))
    description["stages"][0]["network"]["encoder"] = name
    path.write_text(json.dumps(description))
    with pytest.raises(signtext.SigntextError, match="no encoder is called"):
        signtext.load(path.parent)
