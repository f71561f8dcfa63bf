"""Learning from dev clips when a model may call itself sure."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from signtext.bundle.description import Calibration
from signtext.corpora.checks.screening import FEWEST_DEV_CLIPS
from signtext.corpora.manifest import Corpus
from signtext.evaluation.running import Run, run_over
from signtext.translation.confidence import chance_of_right, evidence
from signtext.translation.model import Model

log = logging.getLogger(__name__)

RIGHT_WHEN_SURE = 0.9
RIGHT_FROM_CHRF = 60.0
_LEAST_SURE = 0.75
_UNFAMILIAR_SHARE = 0.1
_STANDARD_ERRORS = 1.0


def right_readings(run: Run, model: Model) -> list[bool]:
    """Every gloss is right, where the glosses decide the text; otherwise the text is close."""
    if "glosses" in run.sides and (model.vocabulary.lexicon or "text" not in run.sides):
        return [errors == 0 for errors in run.measure("glosses").by_sentence("wer")]
    return [(chrf or 0) >= RIGHT_FROM_CHRF for chrf in run.measure("text").by_sentence("chrf")]


def calibrate(model: Model, corpora: Sequence[Corpus], store: Path | None) -> Calibration | None:
    runs = [run_over(model, corpus, "dev", store) for corpus in corpora]
    # A reading with no sign never becomes a segment, so nobody is asked to trust it.
    judged = [
        (reading, right)
        for run in runs
        for reading, right in zip(run.readings, right_readings(run, model), strict=True)
        if reading.signs != ()
    ]
    readings = [reading for reading, _ in judged]
    if len(readings) < FEWEST_DEV_CLIPS:
        log.warning("warning: with under %d dev clips, the model is never sure", FEWEST_DEV_CLIPS)
        return None
    if not runs[0].uses_input():
        log.warning("warning: the model does no better than with swapped inputs, so is never sure")
        return None
    right = np.array([right for _, right in judged])
    known = np.array([evidence(reading) for reading in readings])
    familiarity = np.array([reading.familiarity for reading in readings])
    weights = _fit_logistic(known, right)
    confidence = chance_of_right(known, weights)
    floor = float(np.quantile(familiarity, _UNFAMILIAR_SHARE))
    eligible = (familiarity >= floor) & np.array([not reading.doubt for reading in readings])
    threshold = sure_threshold(confidence[eligible], right[eligible])
    sure = right[eligible & (confidence >= (threshold or np.inf))]
    return Calibration(
        weights=tuple(weights.tolist()),
        sure_from=threshold,
        unfamiliar_below=floor,
        clips=len(right),
        sure_share=len(sure) / len(right),
        right_when_sure=float(sure.mean()) if len(sure) else 0.0,
    )


def sure_threshold(confidence: np.ndarray, right: np.ndarray) -> float | None:
    """The lowest confidence above which enough readings are right, allowing for chance."""
    order = np.argsort(-confidence)
    counts = np.arange(1, len(order) + 1)
    chance = np.sqrt(RIGHT_WHEN_SURE * (1 - RIGHT_WHEN_SURE) / counts)
    enough = right[order].cumsum() / counts >= RIGHT_WHEN_SURE + _STANDARD_ERRORS * chance
    thresholds = confidence[order][enough & (confidence[order] >= _LEAST_SURE)]
    return float(thresholds[-1]) if len(thresholds) else None


def _fit_logistic(known: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Newton's method, with a ridge so that all-right or all-wrong dev sets stay finite."""
    weights, ridge = np.zeros(known.shape[1]), 0.05 * np.eye(known.shape[1])
    for _ in range(25):
        chance = chance_of_right(known, weights)
        curvature = known.T * (chance * (1 - chance)) @ known + ridge
        weights += np.linalg.solve(curvature, known.T @ (right - chance) - ridge @ weights)
    return weights
