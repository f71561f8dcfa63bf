from itertools import product

import numpy as np
import pytest
import torch

from signtext.core.clip import Clip
from signtext.corpora.checks.screening import Needs, corpus_warnings, score_warnings, usable_clips
from signtext.corpora.checks.survey import survey
from signtext.corpora.manifest import Corpus, CorpusInfo

ROWS = np.random.default_rng(0).random((50, 8), np.float32)


def corpus(train, dev=(), test=()):
    return Corpus(None, CorpusInfo("c"), {"train": train, "dev": list(dev), "test": list(test)})


@pytest.fixture
def saved(tmp_path):
    def save(name, array):
        np.save(tmp_path / f"{name}.npy", array)
        return tmp_path / f"{name}.npy"

    return save


def assert_screened(clips, needs, usable):
    """Each clip but the usable ones is named after the reason that it should be given."""
    screened = usable_clips(corpus(clips), "train", needs)
    assert [clip.id for clip in screened.clips] == usable
    assert len(screened.left_out) == len(clips) - len(usable)
    for name, reason in screened.left_out.items():
        assert name in reason.rpartition(".npy")[2].rpartition(".mp4")[2]


def test_each_fault_of_features_is_named(tmp_path, saved):
    nearly_still = np.ones((50, 8))
    nearly_still[7] = 2
    arrays = {
        "good": ROWS,
        "still": nearly_still,
        "wrong width": ROWS[:, :4],
        "extra axis": np.ones((5, 8, 16)),
        "features are empty": ROWS[:0],
        "constant": np.tile(ROWS[0], (9, 1)),
        "NaN": ROWS * np.nan,
    }
    clips = [Clip(name, text="a", features=saved(name, array)) for name, array in arrays.items()]
    good = clips[0].features
    clips += [
        Clip("span", text="a", features=good, start=4, end=5, fps=10),
        Clip("past the end", text="a", features=good, start=1, end=3),
        Clip("span is empty", text="a", features=good, start=1, end=0.5),
        Clip("missing", text="a", features=tmp_path / "gone.npy"),
        Clip("no features", text="a"),
        Clip("no text", features=good),
    ]
    assert_screened(clips, Needs("features", True, False), ["good", "still", "span"])
    assert not usable_clips(corpus(clips[:1]), "train", Needs("features", True, False, 9)).clips


def test_each_fault_of_media_is_named(tmp_path, saved):
    (tmp_path / "signs").touch()
    hands = np.full((50, 2, 21, 3), np.nan, np.float32)
    hands[3, 0] = 0.5
    path = saved("hands", hands)
    (tmp_path / "broken.mp4").write_text("no film")
    media = {
        "good": {"media": path},
        "composed": {"dictionary": tmp_path / "signs"},
        "missing": {"dictionary": tmp_path / "gone.npy"},
        "past the end": {"media": path, "end": 2.5},
        "landmarks are empty": {"media": path, "start": 1},
        "too short": {"media": path, "end": 0.2},
        "not a video": {"media": tmp_path / "broken.mp4"},
        "no media": {},
    }
    clips = [Clip(name, glosses=("A", "A"), **fields) for name, fields in media.items()]
    assert_screened(clips, Needs("media", False, True, steps_per_second=10), ["good", "composed"])
    assert len(usable_clips(corpus(clips), "train", Needs("glosses", False, False)).clips) == 8


def test_too_short_means_exactly_that_the_ctc_loss_is_infinite(saved):
    for steps in range(2, 7):
        path = saved(steps, ROWS[: 2 * steps])
        for labels in product((1, 2), repeat=3):
            clip = Clip("a", glosses=tuple(map(str, labels)), features=path)
            usable = usable_clips(
                corpus([clip]), "train", Needs("features", False, True, rows_per_step=2)
            )
            loss = torch.nn.functional.ctc_loss(
                torch.zeros(steps, 3), torch.tensor(labels), [steps], [3]
            )
            assert bool(usable.clips) == bool(loss.isfinite())


def test_warnings_of_leaks_and_too_little_data(tmp_path):
    train = [Clip(str(at), tmp_path / "a", at, at + 1, f"Line {at}.") for at in range(1000)]
    dev = [Clip("d", text="New")]
    assert corpus_warnings(corpus(train, dev, dev)) == []
    test = [Clip("words", text="line 7"), Clip("footage", tmp_path / "a", 3, 4, "New")]
    footage, words, little = corpus_warnings(leaky := corpus(train[:-1], dev, test), split="test")
    assert footage.endswith("1 (footage)") and words.endswith("1 (words)") and "999" in little
    assert "from video" in little and corpus_warnings(leaky) == [footage, little]
    assert score_warnings(leaky, "dev") == [footage]
    assert score_warnings(leaky, "test") == [footage, words]


def test_check_warns_of_a_dev_too_small_to_calibrate_on(saved):
    path = saved("good", ROWS)
    clips = [Clip(str(at), text="Hi", features=path) for at in range(50)]

    def warned(dev):
        return [each for each in survey(corpus(clips, dev)).warnings if "[unclear]" in each]

    assert not warned(clips)
    unusable = [Clip("text only", text="Hi"), Clip("late", text="Hi", features=path, start=9)]
    assert "dev has 49 of the 50" in warned(clips[1:] + unusable)[0]


@pytest.mark.slow
def test_flat_mediapipe_rows_are_judged_by_all_their_points(data, saved):
    rows = np.load(next((data / "faults/mediapipe-npy").glob("*1662*.npy")))
    rows[:, :2] = 0
    found = survey(corpus([Clip("a", saved("flat", rows), text="Hi")]))
    assert not found.problems
    assert any("25 is assumed" in each and "flat.npy" in each for each in found.warnings)
