from types import SimpleNamespace

import numpy as np
import pytest

from signtext.bundle.vocabulary import Vocabulary
from signtext.core.clip import Clip
from signtext.core.features import Features, FrontEndSettings
from signtext.corpora.checks.screening import Screened
from signtext.corpora.dataset import ClipReader
from signtext.decoding.spotting import BLANK, Spotted, label_steps
from signtext.features.front_ends import FrontEnd
from signtext.models.settings import NetworkSettings
from signtext.training.data import StageData
from signtext.training.examples import Examples
from signtext.training.objectives.spans import STEP_LABELS
from signtext.training.pseudo_labels import with_pseudo_labels
from signtext.training.settings import StageRecipe
from signtext.translation.model import Reading

FPS, START, ROWS = 25, 4.0, 60
FOUND = [(2, 9), (12, 19)]


@pytest.mark.parametrize(("window", "stride", "rows_per_step"), [(1, 1, 1), (16, 1, 3), (16, 2, 2)])
def test_spans_are_in_the_videos_time_and_teach_the_steps_that_were_found(
    tmp_path, window, stride, rows_per_step
):
    rows = Features(np.ones((ROWS, 4), np.float32), FPS / stride, START)
    front = FrontEnd("windows", None, lambda raw: raw, FPS, stride=stride, window=window)
    store = SimpleNamespace(get=lambda *_: rows)
    reader = ClipReader(FrontEndSettings("i3d", FPS, 4), store, front)
    network = NetworkSettings(decoder_layers=0, gloss_head="spans", rows_per_step=rows_per_step)
    signs = tuple(Spotted(0, *span, 1.0, 1.0, ()) for span in FOUND)
    stage = SimpleNamespace(
        run=lambda _: [Reading(signs)], engine=SimpleNamespace(settings=network)
    )
    base = SimpleNamespace(stages=[stage], vocabulary=Vocabulary(("A", "B")))

    clip = Clip("a", tmp_path / "a.mp4", glosses=("A", "B"))
    [labelled] = with_pseudo_labels(Screened([clip], {}), base, reader).clips

    middle_frames = np.array(FOUND) * rows_per_step * stride + (window - 1) / 2
    np.testing.assert_allclose(labelled.gloss_spans, START + middle_frames / FPS)
    data = StageData([labelled], reader, base.vocabulary)
    [[example]] = Examples(data, StageRecipe(network=network), seed=1)[0]
    taught = example.targets[STEP_LABELS]
    assert taught.tolist() == label_steps(FOUND, ROWS // rows_per_step).tolist()
    assert set(taught) == {BLANK, 0, 1}
