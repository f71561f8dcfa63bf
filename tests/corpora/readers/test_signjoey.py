import gzip
import pickle

import numpy as np
import pytest
import torch

from signtext.core.errors import InputError

POINTS = np.random.default_rng(0).random((6, 133, 3), np.float32)
ENTRY = {"name": "train/a", "gloss": "A B", "text": "Ab.", "signer": "s"}


def test_features_are_written_inside_the_corpus_whatever_their_names(tmp_path, prepare):
    names = ["train/../../x", "train/.._.._X", "train/empty"]
    signs = [torch.rand(5, 8), torch.rand(4, 8), torch.empty(0)]
    entries = [
        ENTRY | {"name": name, "sign": sign} for name, sign in zip(names, signs, strict=True)
    ]
    (tmp_path / "own.train").write_bytes(gzip.compress(pickle.dumps(entries)))
    for _ in range(2):
        corpus = prepare("signjoey", tmp_path)
    *clips, empty = corpus.splits["train"]
    for clip, sign in zip(clips, signs, strict=False):
        assert clip.features.is_relative_to(corpus.folder)
        np.testing.assert_array_equal(np.load(clip.features), sign.numpy())
    assert (empty.features, empty.text, corpus.info.protocol) == (None, "Ab.", "sacrebleu")


@pytest.mark.parametrize(
    "pickles",
    [
        {"Own.train": {"train/a": ENTRY | {"keypoint": torch.tensor(POINTS)}}},
        {"own.train": [ENTRY], "own-keypoints.pkl": {"train/a": {"keypoints": POINTS}}},
    ],
    ids=["MSKA", "TwoStream"],
)
def test_keypoints_become_media(tmp_path, prepare, pickles):
    for name, content in pickles.items():
        (tmp_path / name).write_bytes(pickle.dumps(content))
    [clip] = prepare("signjoey", tmp_path).splits["train"]
    assert (clip.id, clip.glosses, clip.features) == ("a", ("A", "B"), None)
    np.testing.assert_array_equal(np.load(clip.media), POINTS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([1, 2], "not of clips"),
        ([ENTRY, ENTRY | {"text": "Other."}], "a second, different text"),
        ([ENTRY | {"keypoint": POINTS[:, :5]}], "not frames x 133 x 3"),
        ({"train/a": {"keypoints": POINTS}}, "has no text or glosses"),
    ],
)
def test_other_content_is_refused(tmp_path, prepare, content, message):
    (tmp_path / "own.train").write_bytes(pickle.dumps(content))
    with pytest.raises(InputError, match=message):
        prepare("signjoey", tmp_path / "own.train")
