import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pose_format import Pose

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.features.holistic import FRONT_END, WIDTH, prepare
from signtext.formats.poses import skeleton
from signtext.formats.poses.pose_files import write_holistic_pose

SAMPLES = {
    "formats/pose/25October_2010_Monday_tagesschau-17.pose": 43,
    "formats/pose/mediapipe.pose": 89,
    "formats/pose/openpose.pose": 49,
    "formats/pose/wholebody.pose": 18,
    "formats/openpose/01April_2010_Thursday_tagesschau-4330": 41,
    "phoenix14t/videos/train/01April_2010_Thursday_heute-6696.mp4": 14,
}


def rows_of(path, rate=25, **span):
    return FRONT_END.read_whole(Source(path, **span), rate).values


@pytest.mark.parametrize(("sample", "rows"), SAMPLES.items())
@pytest.mark.slow
def test_every_layout_gives_the_same_anatomy(data, sample, rows):
    raw = rows_of(data / sample, 12.5)[..., :2]
    assert raw.shape == (rows, skeleton.POINTS, 2)
    assert prepare(rows_of(data / sample, 12.5)).shape == (rows, WIDTH)
    left, right = np.nanmedian(raw[:, skeleton.SHOULDERS], 0)
    assert left[0] > right[0]
    # Each hand starts where its own arm ends.
    wrists = raw[:, [skeleton.LEFT_HAND.start, skeleton.RIGHT_HAND.start]]
    gaps = np.linalg.norm(wrists - raw[:, skeleton.WRISTS], axis=-1)
    assert np.nanmedian(gaps) < 0.15 * (left[0] - right[0])
    if "openpose/" not in sample:  # which was made without faces
        face = dict(zip(skeleton.FACE_IN_68, np.nanmedian(raw[:, skeleton.FACE], 0), strict=True))
        for top_to_bottom in ([19, 37, 41, 51, 62, 57, 8], [24, 44, 46, 51, 66, 57]):
            assert (np.diff([face[point][1] for point in top_to_bottom]) > 0).all()
        for across in (range(17, 27), [36, 37, 38, 39, 42, 43, 44, 45], range(48, 55)):
            assert (np.diff([face[point][0] for point in across]) > 0).all()


def test_a_whole_body_array_reads_as_its_pose_file_does(data, tmp_path):
    path = data / "formats/pose/wholebody.pose"
    body = Pose.read(path.read_bytes()).body
    np.save(tmp_path / "a.npy", np.dstack([body.data.data[:, 0], body.confidence[:, 0]]))
    from_array = prepare(rows_of(tmp_path / "a.npy", fps=body.fps))
    np.testing.assert_allclose(from_array, prepare(rows_of(path)), atol=1e-4)


def test_a_written_pose_reads_back(data, tmp_path):
    features = FRONT_END.read_whole(Source(data / next(iter(SAMPLES))), 12.5)
    write_holistic_pose(tmp_path / "a.pose", features, (210, 260))
    np.testing.assert_allclose(rows_of(tmp_path / "a.pose", 12.5), features.values, atol=1e-6)


def test_hands_alone_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((5, 2, 21, 3)))
    with pytest.raises(InputError, match="no body"):
        rows_of(tmp_path / "a.npy")


def gappy(seed):
    random = np.random.default_rng(seed)
    raw = random.random((6, skeleton.POINTS, 3), np.float32)
    raw[random.random(raw.shape[:2]) < 0.2] = np.nan
    raw[1, skeleton.LEFT_HAND] = raw[2] = np.nan
    return raw


@given(st.integers(0, 99), st.floats(0.2, 5), st.floats(-2, 2), st.floats(-2, 2))
def test_prepare_ignores_position_and_scale(seed, scale, x, y):
    raw = gappy(seed)
    prepared = prepare(raw)
    np.testing.assert_allclose(prepare(raw * scale + (x, y, 0)), prepared, atol=1e-3)
    assert prepared[0].any()
    assert not prepared[2].any()


def test_moving_a_hand_changes_its_place_and_nothing_else():
    raw, moved = gappy(0), gappy(0)
    moved[0, skeleton.RIGHT_HAND] = moved[0, skeleton.RIGHT_HAND] * 1.5 + 0.1
    assert (np.abs(prepare(moved) - prepare(raw)) > 1e-4).sum() == 2


def test_prepare_takes_a_clip_with_nobody_or_no_rows():
    assert not prepare(skeleton.nobody(3)).any()
    assert prepare(skeleton.nobody(0)).shape == (0, WIDTH)


def person(x, wrist=0, size=1):
    body = np.zeros((25, 3))
    body[[2, 5, 4]] = [(x - 50 * size, 200, 1), (x + 50 * size, 200, 1), (x, 250 + wrist, 1)]
    body[3], body[6] = (-1, -1, 1), (np.nan, np.nan, 1)
    return {"pose_keypoints_2d": body.ravel().tolist()}


def openpose_folder(folder, frames):
    for frame, people in enumerate(frames):
        if people is not None:
            path = folder / f"clip_{frame:012}_keypoints.json"
            path.write_text(json.dumps({"people": people}))
    return folder


def necks(folder):
    """The followed person's x, in pixels."""
    return rows_of(folder, crop=(0, 0, 1000, 1000))[:, skeleton.SHOULDERS, 0].mean(1) * 1000


def test_empty_frames_absent_files_and_marked_points_are_missing(tmp_path):
    raw = rows_of(openpose_folder(tmp_path, [[person(300)], [], None, [person(300)]]))
    assert np.isfinite(raw).all(-1).sum(1).tolist() == [3, 0, 0, 3]


def test_the_signer_is_followed_beside_a_larger_bystander_in_any_order(tmp_path):
    random = np.random.default_rng(0)
    frames = [[person(200, size=2), person(600, frame % 2 * 40)] for frame in range(230)]
    for people in frames[100:200]:
        people[:] = person(200, random.integers(30), size=2), person(600)
    frames = [people[:: random.choice([1, -1])] for people in frames]
    frames[7] = [person(200, size=2)]
    expected = np.where(np.arange(230) == 7, np.nan, 600)
    np.testing.assert_allclose(necks(openpose_folder(tmp_path, frames)), expected, atol=0.01)
    cropped = rows_of(tmp_path, end=1, crop=(0, 0, 400, 400))
    assert cropped[:, skeleton.SHOULDERS, 0].mean() == pytest.approx(0.5)


def test_when_the_signer_leaves_for_good_the_other_is_followed(tmp_path):
    frames = [[person(200), person(600, frame % 2 * 40)] for frame in range(100)]
    found = necks(openpose_folder(tmp_path, frames + [[person(200)]] * 100))
    np.testing.assert_allclose(found, [600] * 100 + [200] * 100, atol=0.01)


@pytest.mark.parametrize("text", ["", "[]", '{"people": [{"pose_keypoints_2d": [1, 2]}]}'])
def test_a_bad_openpose_file_is_named(tmp_path, text):
    (tmp_path / "clip_0_keypoints.json").write_text(text)
    with pytest.raises(InputError, match=r"clip_0_keypoints\.json: not OpenPose JSON"):
        rows_of(tmp_path)
