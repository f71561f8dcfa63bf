import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pose_format import Pose

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Features
from signtext.features.hands import read_hands
from signtext.features.probing import duration
from signtext.formats.poses.pose_files import write_hands_pose


def hands_of(path, rate=25, **span):
    return np.concatenate([chunk.values for chunk in read_hands(Source(path, **span), rate)])


def random_hands(frames):
    hands = np.random.default_rng(0).uniform(0.1, 0.9, (frames, 2, 21, 3)).astype(np.float32)
    hands[:, :, 0, 2] = 0
    return hands


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("hands") / "hands.npy"
    np.save(path, random_hands(300))
    return path


@given(
    start=st.integers(0, 400),
    length=st.integers(1, 1500),
    fps=st.sampled_from([15, 25, 29.97, 60]),
    rate=st.sampled_from([10, 12.5, 25]),
)
def test_chunks_follow_on_and_hold_the_nearest_frames(saved, start, length, fps, rate):
    start, end = start / 100, (start + length) / 100
    chunks = list(read_hands(Source(saved, start, end, fps=fps), rate))
    ticks = start + np.arange(1000) / rate
    ticks = ticks[ticks < min(end, 300 / fps) - 1e-4]
    values = np.concatenate([chunk.values for chunk in chunks])
    frames = np.abs(np.load(saved)[:, 0, :, 0] - values[:, None, 0, :, 0]).sum(-1).argmin(1)
    best = np.abs(np.arange(300) / fps - ticks[:, None]).min(1)
    assert np.abs(frames / fps - ticks) == pytest.approx(best, abs=3e-4)
    assert [chunk.start for chunk in chunks] == pytest.approx(
        [start, *(c.end for c in chunks[:-1])]
    )


def test_every_mark_of_a_missing_hand_becomes_nan(tmp_path):
    hands = random_hands(5).astype(np.float64)
    hands[0, 0], hands[1, 1], hands[2, 0], hands[3, 1, 4, 0] = 0, -1, np.nan, np.inf
    np.save(tmp_path / "a.npy", hands)
    read = hands_of(tmp_path / "a.npy")
    hands[[0, 1, 2, 3], [0, 1, 0, 1]] = np.nan
    assert read.dtype == np.float32
    np.testing.assert_array_equal(read, hands)


@pytest.mark.parametrize(
    ("array", "problem"),
    [
        (np.zeros((5, 40, 3)), "shape is 5 x 40 x 3"),
        (np.zeros((0, 2, 21, 3)), "no frames"),
        (np.zeros((5, 2, 21, 3), np.int16), "int16"),
        (np.array([{"a": 1}]), "not a whole .npy"),
    ],
)
def test_other_arrays_are_refused_by_name(tmp_path, array, problem):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=problem):
        hands_of(tmp_path / "a.npy")


def test_a_short_span_of_a_long_file_is_cheap(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, (1_000_000, 2, 21, 3))
    write_hands_pose(tmp_path / "a.pose", Features(random_hands(10_000), 25))
    tracemalloc.start()
    rows = [len(hands_of(tmp_path / name, start=300, end=301)) for name in ("a.npy", "a.pose")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == [25, 25]
    assert peak < 2_000_000


@pytest.mark.slow
def test_an_array_needs_no_decoder_and_no_network(saved):
    script = f"""
import sys, pathlib
from signtext.core.clip import Source
from signtext.features.hands import read_hands
list(read_hands(Source(pathlib.Path({str(saved)!r})), 12.5))
print(*{{"av", "cv2", "ai_edge_litert", "pose_format", "torch"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


def test_a_written_pose_reads_back_here_and_in_pose_format(tmp_path):
    hands = random_hands(30)
    hands[3, 1] = np.nan
    write_hands_pose(tmp_path / "a.pose", Features(hands, 12.5))
    np.testing.assert_allclose(hands_of(tmp_path / "a.pose", 12.5), hands, atol=1e-6)
    body = Pose.read((tmp_path / "a.pose").read_bytes()).body
    assert (body.fps, body.confidence[3].sum()) == (12.5, 21)
    assert duration(Source(tmp_path / "a.pose")) == 2.4


@pytest.mark.slow
def test_damaged_pose_files_raise_only_input_errors(tmp_path):
    path, random = tmp_path / "a.pose", np.random.default_rng(0)
    write_hands_pose(path, Features(random_hands(2), 25))
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for length in range(1, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            hands_of(path)
    for _ in range(200):
        damaged = whole.copy()
        damaged[random.integers(len(whole), size=4)] = random.integers(256, size=4)
        path.write_bytes(damaged)
        try:
            assert hands_of(path, end=1).shape[1:] == (2, 21, 3)
        except InputError as error:
            assert "\n" not in str(error)


def test_hands_of_a_holistic_file_are_normalised_as_mediapipe_gave_them(data):
    path = data / "formats/pose/25October_2010_Monday_tagesschau-17.pose"
    pose = Pose.read(path.read_bytes()).get_components(["RIGHT_HAND_LANDMARKS"])
    expected = pose.body.data[:, 0].filled(np.nan) / (210, 260, 1)
    np.testing.assert_allclose(hands_of(path)[:, 1], expected, atol=1e-3)


def test_an_openpose_hand_that_is_all_noise_is_missing(tmp_path):
    person = {
        "hand_left_keypoints_2d": [5, 6, 0.01] * 21,
        "hand_right_keypoints_2d": [5, 6, 0.05] + [10, 20, 0.8] * 20,
    }
    (tmp_path / "a_000000000000_keypoints.json").write_text(json.dumps({"people": [person]}))
    [[left, right]] = hands_of(tmp_path)
    assert np.isnan(left).all()
    np.testing.assert_allclose(right[:2], [[0.25, 0.3, 0], [0.5, 1, 0]])
