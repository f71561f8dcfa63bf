import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from signtext.core.clip import Layout, Source
from signtext.core.features import Features
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.formats.poses.pose_files import write_hands_pose


def recording(path, seed=0):
    hands = np.random.default_rng(seed).uniform(0.1, 0.9, (50, 2, 21, 3)).astype(np.float32)
    hands[4, 0] = np.nan
    write_hands_pose(path, Features(hands, 25))
    return Source(path)


@pytest.fixture
def reads():
    """The sources that the front end has been asked for."""
    return []


@pytest.fixture
def counted(reads):
    hands = front_end("hands")
    return replace(
        hands, read=lambda source, rate: reads.append(source) or hands.read(source, rate)
    )


def test_each_span_and_rate_is_kept_apart_in_half_precision(tmp_path, reads, counted):
    store, whole = FeatureStore(tmp_path / "store"), recording(tmp_path / "a.pose")
    cases = [(whole, 25), (whole, 12.5), (replace(whole, start=1), 25), (replace(whole, end=1), 25)]
    for source, rate in cases * 2:
        kept, fresh = store.get(source, counted, rate), front_end("hands").read_whole(source, rate)
        assert (kept.start, kept.rate, kept.values.dtype) == (fresh.start, rate, np.float32)
        np.testing.assert_array_equal(kept.values, fresh.values.astype(np.float16))
    assert len(reads) == len(cases)


def test_a_moved_corpus_hits_and_a_changed_file_does_not(tmp_path, reads, counted):
    source = recording(tmp_path / "old/a.pose")
    before = FeatureStore(tmp_path / "old/features").get(source, counted, 25).values
    shutil.copytree(tmp_path / "old", tmp_path / "new", copy_function=shutil.copy)
    store, moved = FeatureStore(tmp_path / "new/features"), Source(tmp_path / "new/a.pose")
    np.testing.assert_array_equal(store.get(moved, counted, 25).values, before)
    assert len(reads) == 1
    old = moved.path.stat()
    recording(moved.path, seed=1)
    os.utime(moved.path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert (store.get(moved, counted, 25).values[0] != before[0]).any()


def test_fill_reports_failures_and_resumes(tmp_path, reads, counted):
    store = FeatureStore(tmp_path / "store")
    good = [recording(tmp_path / f"{seed}.pose", seed) for seed in range(4)]
    (tmp_path / "bad.npy").write_text("words")
    bad = [Source(tmp_path / "gone.mp4"), replace(good[0], start=60), Source(tmp_path / "bad.npy")]
    assert list(store.fill(good + bad, counted, 25)) == bad
    lost, damaged = sorted(store.folder.rglob("*.npy"))[:2]
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:500])
    reads.clear()
    assert store.fill(good, counted, 25) == {}
    assert len(reads) == 2


def test_arrays_are_read_in_place(tmp_path, counted):
    hands = np.random.default_rng(0).random((9, 2, 21, 3), np.float32)
    np.save(tmp_path / "a.npy", hands)
    store, source = FeatureStore(tmp_path / "store"), Source(tmp_path / "a.npy")
    assert store.fill([source], counted, 25) == {}
    np.testing.assert_array_equal(store.get(source, counted, 25).values, hands)
    assert not store.folder.exists()


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="open files cannot be counted")
def test_rows_hold_no_file_open(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((9, 4), np.float32))
    store = FeatureStore(tmp_path / "store")
    cases = [(recording(tmp_path / "a.pose"), "hands"), (Source(tmp_path / "a.npy"), "dense")]
    before = len(list(Path("/dev/fd").iterdir()))
    rows = [store.get(source, front_end(kind), 25) for source, kind in cases * 50]
    assert len(list(Path("/dev/fd").iterdir())) - before < len(rows) / 10


def test_each_video_in_an_lmdb_is_read_in_place(tmp_path):
    lmdb = pytest.importorskip("lmdb")
    with lmdb.open(str(tmp_path / "rows")) as database, database.begin(write=True) as writing:
        for number, video in enumerate("ab"):
            writing.put(f"{video}/0000001.np".encode(), np.full(4, number, np.float16).tobytes())
    store = FeatureStore(tmp_path / "store")
    for number, video in enumerate("ab"):
        source = Source(tmp_path / "rows/data.mdb", layout=Layout(25, key=video))
        assert store.get(source, front_end("dense"), 25).values.tolist() == [[number] * 4]
    assert not store.folder.exists()


def as_first_revision(store, change=0.0):
    """Gives the one entry the name that the first revision gave it."""
    [entry] = store.folder.rglob("*.npy")
    np.save(entry.with_name(entry.name.replace("-2.", ".")), np.load(entry) + np.float16(change))
    entry.unlink()


@pytest.mark.parametrize("change", [0, 0.5])
def test_earlier_rows_of_landmarks_are_served_only_if_right(tmp_path, reads, counted, change):
    store, source = FeatureStore(tmp_path / "store"), recording(tmp_path / "a.pose")
    right = store.get(source, counted, 25).values
    as_first_revision(store, change)
    np.testing.assert_array_equal(store.get(source, counted, 25).values, right)
    assert len(list(store.folder.rglob("*.npy"))) == (2 if change else 1)
    reads.clear()
    store.get(source, counted, 25)
    assert not reads


@pytest.mark.parametrize(
    ("video", "misread"),
    [
        ("wlasl/videos/69527.mp4", False),
        ("faults/joined-video/we-wet.mts", True),
        ("faults/b-frames/we.avi", True),
        ("faults/second-signer/dialogue.mp4", True),
        ("faults/small-signer/screen.mp4", True),
    ],
)
@pytest.mark.slow
def test_only_videos_that_were_misread_are_extracted_again(data, tmp_path, video, misread):
    zeros = Features(np.zeros((1, 2, 21, 3), np.float32), 12.5)
    reader = replace(front_end("hands"), read=lambda source, rate: iter([zeros]))
    store, source = FeatureStore(tmp_path), Source(data / video)
    store.get(source, reader, 12.5)
    as_first_revision(store, change=1)
    assert store.get(source, reader, 12.5).values.max() == (0 if misread else 1)
