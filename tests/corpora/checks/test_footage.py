import os
import random
import shutil
from itertools import combinations
from pathlib import Path

import pytest

from signtext.core.clip import Clip
from signtext.corpora.checks import footage
from signtext.corpora.checks.footage import leak_warnings, originals
from signtext.corpora.checks.survey import survey
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.corpora.preparing import prepare
from signtext.corpora.reading import Entry
from signtext.corpora.splits import completed_splits


@pytest.mark.slow
@pytest.mark.parametrize("copy", [shutil.copyfile, os.symlink, os.link])
def test_a_copy_or_a_link_lands_on_its_original_s_side_and_check_finds_one(data, tmp_path, copy):
    given, videos = data / "faults/duplicate-video/v", tmp_path / "v"
    videos.mkdir()
    for path in given.iterdir():
        shutil.copyfile(path, videos / path.name)
    copy(videos / "monday.mp4", videos / "monday (1).mp4")
    shutil.copyfile(videos / "monday.srt", videos / "monday (1).srt")
    for seed in range(3):
        corpus = prepare("subtitles", videos, output=tmp_path / f"{seed}", seed=seed)
        sides = [
            [clip for clip in clips if "monday" in clip.id] for clips in corpus.splits.values()
        ]
        [(one, other)] = filter(None, sides)
    write_corpus(tmp_path / "torn", CorpusInfo("torn"), {"train": [one], "dev": [other]})
    warnings = survey(read_corpus(tmp_path / "torn")).warnings
    assert f"dev clips whose very footage is in train: 1 ({other.id})" in warnings


def test_only_files_that_could_be_copies_are_read_through(tmp_path, monkeypatch):
    body = random.Random(0).randbytes(20_000)
    contents = {"a": body, "copy": body, "start": b"x" + body[1:], "back": body[::-1]}
    contents |= {"longer": body + b"x", "empty": b"", "void": b""}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    read, content = [], footage._content
    monkeypatch.setattr(footage, "_content", lambda path: read.append(path.name) or content(path))
    found = originals(tmp_path / name for name in [*contents, "missing"])
    assert {path.name: to.name for path, to in found.items() if path != to} == {"copy": "a"}
    assert read == ["a", "copy", "start"]


def test_folders_of_frames_are_compared_by_every_frame(tmp_path):
    for name, frames in {"a": "123", "copy": "123", "other": "923"}.items():
        (tmp_path / name).mkdir()
        for n, frame in enumerate(frames):
            (tmp_path / name / f"{n}.png").write_text(frame * 9)
    found = originals(tmp_path / name for name in ("a", "copy", "other"))
    assert [path.name for path in found.values()] == ["a", "a", "other"]


def overlap(one, other):
    return one.media == other.media and max(one.start, other.start) < min(one.end, other.end)


@pytest.mark.parametrize("seed", range(20))
def test_overlaps_are_those_that_comparing_every_pair_finds(seed):
    rng, clips = random.Random(seed), []
    for n in range(40):
        start = rng.randrange(60) + rng.choice([0, 0.01])
        end = round(start + rng.randint(1, 4), 2)
        clips.append(Clip(f"c{n}", Path(rng.choice(["a", "b"])), start, end))
    splits = completed_splits([Entry(clip, recording=clip.id) for clip in clips], seed, [])
    side = {clip.id: split for split, each in splits.items() for clip in each}
    assert all(side[a.id] == side[b.id] for a, b in combinations(clips, 2) if overlap(a, b))
    assert all(splits.values()) and not leak_warnings(splits)
    for clip in clips[20:]:
        leaks = any(overlap(clip, other) for other in clips[:20])
        assert bool(leak_warnings({"train": clips[:20], "test": [clip]})) == leaks
