import shutil

import numpy as np
from pose_format import Pose

from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, write_corpus

VIDEO = "phoenix14t/videos/train/01April_2010_Thursday_heute-6696.mp4"


def test_a_video_gives_a_file_and_bad_inputs_one_line_each(cli, data, tmp_path):
    video = shutil.copy(data / VIDEO, tmp_path / "a.mp4")
    twin = shutil.copy(video, tmp_path / "a.mov")
    result = cli("extract", tmp_path / "gone.mp4", video, twin, status=1)
    assert result.stdout == f"{tmp_path / 'a.npy'}\n"
    missing, taken = [line for line in result.stderr.splitlines() if "first use" not in line]
    assert "no such file" in missing
    assert "is taken by" in taken
    assert np.load(tmp_path / "a.npy").shape == (28, 2, 21, 3)


def test_an_existing_file_is_replaced_only_when_asked(cli, data, tmp_path):
    target = tmp_path / "wholebody.pose"
    target.write_text("mine")
    command = ("extract", "--features", "holistic", "--output", tmp_path)
    assert "was kept" in cli(*command, data / "formats/pose/wholebody.pose").stderr
    cli(*command, target, "--overwrite", status=1)
    assert target.read_text() == "mine"
    cli(*command, data / "formats/pose/wholebody.pose", "--overwrite")
    pose = Pose.read(target.read_bytes())
    assert (pose.body.fps, pose.header.dimensions.width, len(pose.body.data)) == (12.5, 320, 18)


def test_a_corpus_fills_its_store_and_counts_what_it_could_not(cli, data, tmp_path):
    clips = [
        Clip("seen", data / VIDEO, end=0.4),
        Clip("late", data / VIDEO, start=50),
        Clip("words", text="only text"),
    ]
    write_corpus(tmp_path, CorpusInfo("tiny"), {"train": clips})
    result = cli("extract", tmp_path, status=1)
    assert "1 clips ready (hands, 12.5 rows a second), 1 failed, 1 without media" in result.stdout
    assert "clip late" in result.stderr
    [entry] = (tmp_path / "features").rglob("*.npy")
    assert np.load(entry).shape == (5, 2, 21, 3)
