"""The one training loop."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from signtext.bundle.description import DevScoring
from signtext.models.network import Network
from signtext.system.workers import progress_bar
from signtext.training import distributed
from signtext.training.checkpoints.files import Progress, Tensors, save_checkpoint
from signtext.training.curves import curves
from signtext.training.examples import Examples, feeding
from signtext.training.learner import Learner, frozen_copy
from signtext.training.optimizers import learning_rate

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKPOINTS = 60
# A large network takes seconds to write, which must not slow its training.
_SHARE_OF_TIME_FOR_CHECKPOINTS = 0.01

DevScorer = Callable[[Network], dict[str, Any]]
"""A network -> the fields of a DevScoring that dev clips give."""
Report = Callable[[DevScoring], object]

IGNORES_INPUT = (
    "so far the model ignores its input: its dev loss is no worse with swapped clips. Unless that "
    "changes soon, check that inputs and texts belong together (for features: stride, rate, times)"
)


class Loop:
    def __init__(self, name: str, learner: Learner, checkpoint: Path) -> None:
        self._name, self._learner, self._checkpoint = name, learner, checkpoint
        self._settings, self._device = learner.settings, learner.network.device
        self._best = frozen_copy(learner.network)

    def restore(self, tensors: Tensors) -> None:
        self._best.load_state_dict(tensors["best"])
        if "network" in tensors:
            self._learner.restore(tensors)

    def run(
        self,
        progress: Progress,
        examples: Examples,
        score_dev: DevScorer | None,
        report: Report | None = None,
    ) -> Network:
        """Train on from `progress`, which is kept up to date, and return the best EMA weights.

        With no dev clips to score, the last weights are returned.
        """
        if progress.finished:
            return self._best
        settings, leads = self._settings, distributed.leads()
        began = time.monotonic() - progress.seconds
        next_save = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
        bar = progress_bar()
        bar.disable |= not leads
        with (
            feeding(examples, progress.position, self._device) as batches,
            curves(
                self._checkpoint.with_suffix("") if leads else None, progress.step + 1
            ) as record,
            bar,
        ):
            task = bar.add_task(self._name, total=settings.steps, completed=progress.step)
            while not progress.finished:
                batch, progress.position = next(batches)
                if not progress.step:
                    log.info("%s: training for up to %d steps", self._name, settings.steps)
                step = progress.step = progress.step + 1
                progress.losses.append(loss := self._learner.step(batch, step))
                progress.seconds = time.monotonic() - began
                record(step, {"train/loss": loss, "train/rate": learning_rate(settings, step)})
                due = step % settings.dev_every == 0 or step == settings.steps
                if due and score_dev:
                    record(step, _dev_curves(self._score(progress, score_dev)))
                elif step == settings.steps:
                    self._best, progress.finished = self._learner.averaged, True
                if leads and (due or time.monotonic() > next_save):
                    next_save = self._save(progress)
                if report and leads and due and score_dev:
                    report(progress.history[-1])
                bar.advance(task)
        return self._best

    def _save(self, progress: Progress) -> float:
        """Gives the time at which the next checkpoint is due."""
        began, rest = time.monotonic(), {} if progress.finished else self._learner.tensors()
        save_checkpoint(self._checkpoint, progress, {"best": self._best.state_dict(), **rest})
        wait = (time.monotonic() - began) / _SHARE_OF_TIME_FOR_CHECKPOINTS
        return time.monotonic() + max(wait, _SECONDS_BETWEEN_CHECKPOINTS)

    def _score(self, progress: Progress, score_dev: DevScorer) -> DevScoring:
        latest = DevScoring(
            stage=self._name,
            step=progress.step,
            seconds=round(progress.seconds, 1),
            train_loss=round(fmean(progress.losses), 4),
            **score_dev(self._learner.averaged),
        )
        log.info("%s", latest)
        progress.history.append(latest)
        progress.losses.clear()
        # Every model first learns the language alone, so one such scoring says little.
        if [scoring.uses_input for scoring in progress.history[-2:]] == [False, False]:
            log.warning("warning: %s", IGNORES_INPUT)
        # A tie goes to the later weights: a score can stand still while the model learns.
        best = max(reversed(progress.history), key=lambda scoring: scoring.merit)
        if best is latest:
            self._best.load_state_dict(self._learner.averaged.state_dict())
        waited = (latest.step - max(progress.history, key=_gain).step) // self._settings.dev_every
        progress.finished = waited >= self._settings.patience or latest.step >= self._settings.steps
        if progress.finished and latest.step < self._settings.steps:
            stop = "%s: no better in %d dev scorings (training.patience); keeping step %d"
            log.info(stop, self._name, waited, best.step)
        return latest


def _gain(scoring: DevScoring) -> tuple[float, float]:
    """An equal score is a gain only with a lower loss, or a perfect model would never stop."""
    return scoring.merit, -(scoring.train_loss if scoring.dev_loss is None else scoring.dev_loss)


def _dev_curves(scoring: DevScoring) -> dict[str, float | None]:
    return {
        f"dev/{scoring.metric}": scoring.dev_score,
        **{f"dev/{each.corpus}/{each.metric}": each.score for each in scoring.corpora},
        "dev/loss": scoring.dev_loss,
        "dev/loss with swapped inputs": scoring.swapped_loss,
    }
