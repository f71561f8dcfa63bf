"""How far to trust a reading."""

import math

import numpy as np
from numpy.typing import ArrayLike

from signtext.text.languages import text_words
from signtext.translation.description import Calibration
from signtext.translation.stage import Reading

UNCALIBRATED = (
    "this model's confidence could not be checked, as it had too few dev clips or did no better "
    "on them than with swapped inputs"
)
UNFAMILIAR = "the signing is unlike what this model was taught"
AMBIGUOUS = "other readings are nearly as likely"

_FADING = 0.05


def evidence(reading: Reading) -> list[float]:
    """What the calibration weighs: a constant, likelihood, crowding and length."""
    odds = min(max(_probability(reading), 1e-6), 1 - 1e-3)
    length = len(reading.signs or text_words(reading.text or ""))
    return [1.0, math.log(odds / (1 - odds)), reading.crowding, math.log(max(1, length))]


def judge(reading: Reading, calibration: Calibration | None) -> tuple[float, str | None]:
    """The chance that the reading is right and, unless it is sure, why not.

    The guard's doubt stands however high that chance is.
    """
    confidence, doubt = _by_calibration(reading, calibration)
    # Where the signs themselves are in doubt, how the text differs from them is beside the point.
    return confidence, (doubt or reading.doubt) if reading.signs else (reading.doubt or doubt)


def without_recognition(calibration: Calibration) -> Calibration:
    """For glosses typed into a model of video: the text's probability is its confidence."""
    plain = {"weights": (0.0, 1.0, 0.0, 0.0), "unfamiliar_below": -math.inf}
    return calibration.model_copy(update=plain)


def _by_calibration(reading: Reading, calibration: Calibration | None) -> tuple[float, str | None]:
    if calibration is None:
        return _probability(reading), UNCALIBRATED
    confidence = float(chance_of_right(evidence(reading), calibration.weights))
    if (shortfall := calibration.unfamiliar_below - reading.familiarity) > 0:
        # Dev clips say nothing about input unlike them, so their odds fade with the distance.
        return confidence * math.exp(-shortfall / _FADING), UNFAMILIAR
    if calibration.sure_from is None:
        return confidence, "this model was too seldom right on its dev clips ever to be sure"
    return confidence, None if confidence >= calibration.sure_from else AMBIGUOUS


def chance_of_right(known: ArrayLike, weights: ArrayLike) -> np.ndarray:
    """The logistic model, for one reading's evidence or a row of it for each of many."""
    return (1 + np.tanh(np.dot(known, weights) / 2)) / 2


def _probability(reading: Reading) -> float:
    return math.prod(sign.probability for sign in reading.signs or ()) * reading.text_probability
