import csv

import cv2
import numpy as np
import pytest

from signtext.core.clip import Source
from signtext.features.hands import read_hands
from signtext.features.holistic import read_holistic
from signtext.features.tracking import trackers
from signtext.features.tracking.networks import Network, Region
from signtext.features.tracking.trackers import HandTracker
from signtext.formats.poses import skeleton
from signtext.formats.video import read_pictures

pytestmark = pytest.mark.slow

TRAIN_AND_DEV = ("69527", "69529", "69532", "69530", "69531", "69546")
TWO_HANDS = "how2sign/videos/train/--dANj_01AU_16-5-rgb_front.mp4"


def whole(chunks):
    return np.concatenate([chunk.values for chunk in chunks])


def stored_hands(data, clip_id):
    with (data / "wlasl/clips.tsv").open() as table:
        clip = next(row for row in csv.DictReader(table, delimiter="\t") if row["id"] == clip_id)
    hands = np.load(data / "wlasl" / clip["shard"])["hands"][int(clip["start"]) :]
    return np.where(hands == -32768, np.nan, hands / 1024)[: int(clip["frames"])]


@pytest.mark.parametrize("clip_id", TRAIN_AND_DEV)
def test_landmarks_lie_within_two_percent_of_mediapipes(data, clip_id):
    ours = whole(read_hands(Source(data / f"wlasl/videos/{clip_id}.mp4"), 12.5))
    stored = stored_hands(data, clip_id)
    stored = stored[
        np.rint(np.arange(len(ours)) / 12.5 * 29.97).astype(int).clip(0, len(stored) - 1)
    ]
    offsets = (stored[:, :, None] - ours[:, None])[..., :2] * (1, 720 / 1280)
    # A stored hand that we did not find counts as infinitely far.
    gaps = np.nan_to_num(np.linalg.norm(offsets, axis=-1).mean(-1), nan=np.inf).min(-1)
    gaps = gaps[np.isfinite(stored).all((2, 3))]
    print(f"{clip_id}: median {np.median(gaps):.2%} of the width")
    assert np.median(gaps) < 0.02
    assert (gaps < 0.05).mean() > 0.85


def test_tracking_is_deterministic(data):
    source = Source(data / TWO_HANDS, end=0.8)
    first = whole(read_hands(source, 12.5))
    assert np.isfinite(first).mean() > 0.8
    np.testing.assert_array_equal(first, whole(read_hands(source, 12.5)))


@pytest.fixture(scope="module")
def picture(data):
    """A signer with both hands raised, one on each side of x = 700."""
    return next(read_pictures(Source(data / TWO_HANDS, start=1.2), 12.5))


def test_the_detector_rests_while_both_hands_are_followed(picture, monkeypatch):
    runs, find_palms = [], trackers.find_palms
    monkeypatch.setattr(trackers, "find_palms", lambda *a: runs.append(1) or find_palms(*a))
    track = HandTracker()
    assert [len(track.start(picture)()) for _ in range(4)] == [2] * 4
    assert len(runs) == 1


@pytest.mark.parametrize("light", [1, 0.25], ids=["bright", "dim"])
def test_the_detector_rests_on_a_still_picture_and_wakes_for_a_hand(data, monkeypatch, light):
    empty, *_, picture = read_pictures(Source(data / "wlasl/videos/69530.mp4", end=1.2), 12.5)
    empty, picture = ((each * light).astype(np.uint8) for each in (empty, picture))
    expected = HandTracker().start(picture)()
    runs, find_palms = [], trackers.find_palms
    monkeypatch.setattr(trackers, "find_palms", lambda *a: runs.append(1) or find_palms(*a))
    track = HandTracker()
    assert [track.start(empty)() for _ in range(7)] == [[]] * 7
    assert len(runs) == 2
    assert expected
    np.testing.assert_equal(track.start(picture)(), expected)


def test_hands_are_not_sought_while_the_wrists_are_below_the_picture(data, monkeypatch):
    runs, find_palms = [], trackers.find_palms
    monkeypatch.setattr(trackers, "find_palms", lambda *a: runs.append(1) or find_palms(*a))
    rows = whole(read_holistic(Source(data / "wlasl/videos/69530.mp4", end=1.2), 12.5))
    assert np.isfinite(rows[-1, skeleton.HANDS]).any()
    assert len(runs) < len(rows) / 2


def test_a_hand_that_enters_or_leaps_is_found_in_the_same_picture(picture):
    track, covered = HandTracker(), picture.copy()
    covered[:, :700] = picture[0, 0]
    assert len(track.start(covered)()) == 1
    before = sorted(hand[:, 0].mean() for hand in track.start(picture)())
    after = sorted(hand[:, 0].mean() for hand in track.start(np.roll(picture, -400, 1))())
    assert np.subtract(before, after) == pytest.approx([400, 400], abs=8)


def test_nobody_in_view_gives_no_landmarks(tmp_path):
    for frame in range(2):
        cv2.imwrite(str(tmp_path / f"{frame}.png"), np.full((90, 160, 3), 90, np.uint8))
    for read in (read_hands, read_holistic):
        rows = whole(read(Source(tmp_path), 25))
        assert len(rows) == 2
        assert np.isnan(rows).all()


def test_of_two_people_only_the_one_who_signs_is_read(data, picture, tmp_path):
    signing = read_pictures(Source(data / "wlasl/videos/69530.mp4", 0.9, 1.6), 12.5)
    for frame, signer in enumerate(signing):
        both = np.hstack([picture[:, 400:1040], signer[:, 320:960]])
        cv2.imwrite(str(tmp_path / f"{frame}.bmp"), both[..., ::-1])
    source = Source(tmp_path, fps=12.5)
    hands, holistic = whole(read_hands(source, 12.5)), whole(read_holistic(source, 12.5))
    assert np.isfinite(hands).any((1, 2, 3)).mean() > 0.8
    assert np.isfinite(holistic[:, skeleton.FACE]).all()
    assert min(np.nanmin(hands[..., 0]), np.nanmin(holistic[..., 0])) > 0.5


def test_starting_pictures_ahead_changes_no_hand(data):
    pictures = list(read_pictures(Source(data / "wlasl/videos/69532.mp4", 0.2, 0.9), 12.5))
    in_turn, ahead = HandTracker(), HandTracker()
    expected = [in_turn.start(picture)() for picture in pictures]
    assert {0, 2} <= set(map(len, expected))
    started = [ahead.start(picture) for picture in pictures]
    np.testing.assert_equal([finish() for finish in started], expected)


def test_a_network_without_its_unread_outputs_gives_the_same_numbers(picture):
    region = Region.whole(picture)
    every = Network("pose_landmark_full.tflite", 256, outputs=(0, 1, 2, 3, 4))(picture, region)
    some = Network("pose_landmark_full.tflite", 256, outputs=(0, 1, 3))(picture, region)
    np.testing.assert_equal(some, [every[0], every[1], every[3]])
