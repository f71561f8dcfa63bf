"""Learning from dev clips when a model may call itself sure."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from signtext.bundle.description import Calibration, SignCalibration, SignCalibrations
from signtext.corpora.checks.screening import FEWEST_DEV_CLIPS
from signtext.corpora.manifest import Corpus
from signtext.evaluation.non_signs import non_sign_probe
from signtext.evaluation.running import Run, run_over, suited_to
from signtext.metrics.wer import alignments
from signtext.translation.confidence import (
    chance_of_right,
    evidence,
    judge,
    non_sign_score,
    sign_evidence,
)
from signtext.translation.gaps import SHORTEST_SIGN_SECONDS, checked_against
from signtext.translation.model import Model, Reading

log = logging.getLogger(__name__)

RIGHT_WHEN_SURE = 0.9
RIGHT_FROM_CHRF = 60.0
_LEAST_SURE = 0.75
_UNFAMILIAR_SHARE = 0.1
_STANDARD_ERRORS = 1.0

# A dev set's signs recur, so they vary less than so many new ones would.
_STANDARD_ERRORS_OF_SIGNS = 1.5
_FEWEST_SIGNS_APART = 200
_FALSE_GAP_SHARE = 0.03
# Of the right signs, those that are most like non-signs are given up.
_NON_SIGN_SHARE = 0.07
# A held hand shows little more than a shape, so it must fit better than most right signs do.
_HELD_QUANTILE = 0.7


@dataclass(frozen=True, slots=True)
class Marked:
    """A reading, compared with its clip's labels."""

    reading: Reading
    right: bool
    alignment: str = ""
    """A letter a sign: Correct, Substituted, Inserted or Deleted. Empty with no reference signs."""

    @property
    def right_signs(self) -> list[bool]:
        return [step == "C" for step in self.alignment if step != "D"]


def marked_readings(run: Run, model: Model) -> list[Marked]:
    """Every gloss must be right, where the glosses decide the text; otherwise the text be close."""
    if _glosses_decide(run, model):
        right = [errors == 0 for errors in run.measure("glosses").by_sentence("wer")]
    else:
        right = [(chrf or 0) >= RIGHT_FROM_CHRF for chrf in run.measure("text").by_sentence("chrf")]
    readings = list(run.readings)
    if model.description.recognises and (hands_of := run.reader.front_end.hands):
        rows_per_step = model.description.stages[0].network.rows_per_step
        for at, raw in enumerate(map(run.reader.raw, run.clips)):
            hands = replace(raw, values=hands_of(raw.values))
            readings[at] = checked_against(hands, readings[at], rows_per_step)
    if "glosses" not in run.sides:
        return [*map(Marked, readings, right)]
    found = [reading.glosses or () for reading in readings]
    signed = [clip.glosses or () for clip in run.clips]
    return [*map(Marked, readings, right, alignments(found, signed, run.info.twins))]


def calibrate(model: Model, corpora: Sequence[Corpus], store: Path | None) -> Calibration | None:
    runs = [run_over(model, corpus, "dev", store) for corpus in corpora]
    # A reading with no sign never becomes a segment, so nobody is asked to trust it.
    marked = [e for run in runs for e in marked_readings(run, model) if e.reading.signs != ()]
    if len(marked) < FEWEST_DEV_CLIPS:
        log.warning("warning: with under %d dev clips, the model is never sure", FEWEST_DEV_CLIPS)
        return None
    if not runs[0].uses_input():
        log.warning("warning: the model does no better than with swapped inputs, so is never sure")
        return None
    glosses_decide = all(_glosses_decide(run, model) for run in runs)
    return fit_calibration(marked, glosses_decide, non_sign_probe(model, corpora))


def calibrate_languages(
    model: Model, learnt: Sequence[Corpus], named: Sequence[Corpus], store: Path | None
) -> dict[str, Calibration | None]:
    """A model may write one language well and another badly, so each has its own calibration.

    Of the corpora that it `learnt` from, typed ones give way to signed ones. One that the user
    `named` is never passed over, and is refused if the model cannot read it.
    """
    corpora = [*learnt, *named]
    languages, found = model.description.written_languages, {}
    codes = [model.description.own_code(corpus.info.written_language) for corpus in corpora]
    coded = [*zip(corpora, codes, strict=True)]
    for corpus, code in coded if len(languages) > 1 else ():
        if code is None:
            log.warning("warning: %s is in no language of the model, so is unused", corpus.folder)
    for language in languages:
        own = [corpus for corpus, code in coded if len(languages) == 1 or code == language]
        if signed := [corpus for corpus in own if corpus.has_signing]:
            own = signed + [corpus for corpus in own if not corpus.has_signing and corpus in named]
        if len(languages) > 1:
            log.info("Calibrating the confidence of text in %s", language)
        calibration = calibrate(suited_to(model, own[0]) if own else model, own, store)
        if calibration and len(model.stages) > 1 and not own[0].has_signing:
            calibration = calibration.model_copy(update={"typed": True})
        found[language] = calibration
    return found


def fit_calibration(
    marked: Sequence[Marked], glosses_decide: bool, probe: tuple[float, ...] = ()
) -> Calibration:
    readings = [each.reading for each in marked]
    right = np.array([each.right for each in marked])
    known = np.array([evidence(reading) for reading in readings])
    familiarity = np.array([reading.familiarity for reading in readings])
    weights = _fit_logistic(known, right)
    confidence = chance_of_right(known, weights)
    floor = float(np.quantile(familiarity, _UNFAMILIAR_SHARE))
    eligible = (familiarity >= floor) & np.array([not reading.doubt for reading in readings])
    calibration = Calibration(
        weights=tuple(weights.tolist()),
        sure_from=sure_threshold(confidence[eligible], right[eligible]),
        unfamiliar_below=floor,
        clips=len(right),
        sure_share=0.0,
        right_when_sure=0.0,
        signs=_fit_signs([each for each in marked if each.alignment], glosses_decide, probe),
    )
    sure = right[[not judge(reading, calibration).doubt for reading in readings]]
    right_when_sure = float(sure.mean()) if len(sure) else 0.0
    shares = {"sure_share": len(sure) / len(right), "right_when_sure": right_when_sure}
    return calibration.model_copy(update=shares)


def sure_threshold(
    confidence: np.ndarray, right: np.ndarray, standard_errors: float = _STANDARD_ERRORS
) -> float | None:
    """The lowest confidence above which enough readings are right, allowing for chance."""
    order = np.argsort(-confidence)
    counts = np.arange(1, len(order) + 1)
    chance = np.sqrt(RIGHT_WHEN_SURE * (1 - RIGHT_WHEN_SURE) / counts)
    enough = right[order].cumsum() / counts >= RIGHT_WHEN_SURE + standard_errors * chance
    thresholds = confidence[order][enough & (confidence[order] >= _LEAST_SURE)]
    return float(thresholds[-1]) if len(thresholds) else None


def _glosses_decide(run: Run, model: Model) -> bool:
    return "glosses" in run.sides and bool(model.vocabulary.lexicon or "text" not in run.sides)


def _fit_signs(
    marked: Sequence[Marked], glosses_decide: bool, probe: tuple[float, ...]
) -> SignCalibrations | None:
    if len(marked) < FEWEST_DEV_CLIPS:
        return None

    def fit(alone: bool) -> SignCalibration:
        own = [each for each in marked if (len(each.right_signs) == 1) == alone]
        enough = sum(len(each.right_signs) for each in own) >= _FEWEST_SIGNS_APART
        return _fit_sign(own if enough else marked, probe)

    return SignCalibrations(
        alone=fit(True), in_sentence=fit(False), decide_text=glosses_decide, non_sign_probe=probe
    )


def _fit_sign(marked: Sequence[Marked], probe: Sequence[float]) -> SignCalibration:
    known = np.array([row for each in marked for row in sign_evidence(each.reading)])
    right = np.concatenate([each.right_signs for each in marked])
    weights = _fit_logistic(known, right)
    familiarity = np.array([each.reading.familiarity for each in marked])
    floor = float(np.quantile(familiarity, _UNFAMILIAR_SHARE))
    eligible = np.repeat(familiarity >= floor, [len(each.right_signs) for each in marked])
    ceiling = held_floor = None
    if probe and right.any():
        signs = [sign for each in marked for sign in each.reading.signs or ()]
        scores, fits, held = np.array([(non_sign_score(s, probe), s.fit, s.held) for s in signs]).T
        ceiling = float(np.quantile(scores[right], 1 - _NON_SIGN_SHARE))
        held_floor = float(np.quantile(fits[right], _HELD_QUANTILE))
        eligible &= (scores <= ceiling) & ((held == 0) | (fits >= held_floor))
    confidence = chance_of_right(known[eligible], weights)
    # Where no sign was missed, what lies between the signs is ordinary transitions and rests.
    whole = (each.reading for each in marked if "D" not in each.alignment)
    longest = [max(reading.unspotted, default=0) for reading in whole] or [0]
    ordinary = float(np.quantile(longest, 1 - _FALSE_GAP_SHARE, method="higher"))
    return SignCalibration(
        weights=tuple(weights.tolist()),
        sure_from=sure_threshold(confidence, right[eligible], _STANDARD_ERRORS_OF_SIGNS),
        unfamiliar_below=floor,
        missed_from=max(ordinary + 0.001, SHORTEST_SIGN_SECONDS),
        non_sign_above=ceiling,
        held_below=held_floor,
    )


def _fit_logistic(known: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Newton's method, with a ridge so that all-right or all-wrong dev sets stay finite."""
    weights, ridge = np.zeros(known.shape[1]), 0.05 * np.eye(known.shape[1])
    for _ in range(25):
        chance = chance_of_right(known, weights)
        curvature = known.T * (chance * (1 - chance)) @ known + ridge
        weights += np.linalg.solve(curvature, known.T @ (right - chance) - ridge @ weights)
    return weights
