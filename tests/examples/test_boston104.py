import runpy
from pathlib import Path

import numpy as np
import pytest

from signtext.corpora.checks.survey import survey
from signtext.corpora.preparing import prepare


@pytest.mark.slow
def test_the_official_test_set_and_statistics_from_train_alone(data, tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/boston104.py")
    example["write"](data / "boston104", tmp_path / "b", seed=0)
    corpus = prepare("table", tmp_path / "b", output=tmp_path / "c")
    found = survey(corpus)
    assert not found.problems and sum(found.statistics["frames"].values()) == 15746
    assert found.statistics["sentences"] == {"train": 137, "dev": 24, "test": 40}
    assert found.statistics["glosses"]["test"] == 178
    first = corpus.splits["test"][0]
    assert (first.glosses[0], first.gloss_spans[0]) == ("JOHN", (0.233, 0.7))
    rows = np.concatenate(
        [np.load(clip.features) for clip in corpus.splits["train"] if clip.signer == "man-1"]
    )
    assert rows.dtype == np.float32
    np.testing.assert_allclose([rows.mean(0), rows.std(0) - 1], 0, atol=1e-4)
