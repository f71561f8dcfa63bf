import numpy as np

from signtext.evaluation.calibration import sure_threshold


def test_the_threshold_holds_on_fresh_readings():
    rng = np.random.default_rng(0)
    confidence = rng.random((2, 3000))
    right = rng.random((2, 3000)) < confidence**2
    threshold = sure_threshold(confidence[0], right[0])
    sure = confidence[1] >= threshold
    assert right[1, sure].mean() >= 0.9 and sure.mean() > 0.02


def test_a_model_that_is_often_wrong_however_confident_has_no_threshold():
    assert sure_threshold(np.linspace(0.8, 1, 500), np.arange(500) % 4 > 0) is None
