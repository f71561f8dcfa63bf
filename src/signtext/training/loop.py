"""The one training loop."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from signtext.core.errors import SigntextError
from signtext.models.network import Network
from signtext.runtime.devices import gains_from_bfloat16, spare_threads
from signtext.runtime.memory import keep_freed_memory
from signtext.runtime.progress import progress_bar
from signtext.training.checkpoint import Progress, Tensors, save_checkpoint
from signtext.training.examples import Example, Examples
from signtext.training.losses import batch_loss, in_parts
from signtext.training.optimizers import Optimizers
from signtext.training.recipe import TrainingSettings
from signtext.translation.description import DevScoring

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKPOINTS = 60

DevScorer = Callable[[Network], dict[str, Any]]
"""A network -> the fields of a DevScoring that dev clips give."""

IGNORES_INPUT = (
    "so far the model ignores its input: its dev loss is no worse with swapped clips. Unless that "
    "changes soon, check that features and texts belong together (stride, rate, timestamps)"
)


class Loop:
    def __init__(
        self, name: str, network: Network, settings: TrainingSettings, seed: int, checkpoint: Path
    ) -> None:
        self._name, self._settings, self._seed, self._checkpoint = name, settings, seed, checkpoint
        self._network = network.train()
        self._averaged = copy.deepcopy(network).eval().requires_grad_(False)
        self._best = copy.deepcopy(self._averaged)
        self._optimizers = Optimizers(network, settings)
        self._bfloat16 = settings.precision == "bfloat16" or (
            settings.precision == "auto" and gains_from_bfloat16(network.device)
        )

    def restore(self, tensors: Tensors) -> None:
        self._best.load_state_dict(tensors["best"])
        if "network" in tensors:
            self._network.load_state_dict(tensors["network"])
            self._averaged.load_state_dict(tensors["averaged"])
            self._optimizers.restore(tensors["optimizer"])

    def run(self, progress: Progress, examples: Examples, score_dev: DevScorer | None) -> Network:
        """Train on from `progress`, which is kept up to date. Gives the best averaged weights.

        With no dev clips to score, those are the last.
        """
        settings = self._settings
        began, saved = time.monotonic() - progress.seconds, time.monotonic()
        keep_freed_memory()
        batches = examples.batches(progress.position)
        with closing(batches), spare_threads(examples.workers), progress_bar() as bar:
            task = bar.add_task(self._name, total=settings.steps, completed=progress.step)
            while not progress.finished:
                batch, progress.position = next(batches)
                if not progress.step:
                    log.info("%s: training for up to %d steps", self._name, settings.steps)
                progress.step += 1
                progress.losses.append(self._step(batch, progress.step))
                progress.seconds = time.monotonic() - began
                due = progress.step % settings.dev_every == 0 or progress.step == settings.steps
                if due and score_dev:
                    self._score(progress, score_dev)
                elif progress.step == settings.steps:
                    self._best, progress.finished = self._averaged, True
                if due or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    save_checkpoint(self._checkpoint, progress, self._tensors(progress.finished))
                    saved = time.monotonic()
                bar.advance(task)
        return self._best

    def _step(self, batch: Sequence[Example], step: int) -> float:
        settings, network = self._settings, self._network
        # Seeding each step makes a resumed run draw the same dropout masks on any device.
        torch.manual_seed(self._seed * 1_000_003 + step)
        network.zero_grad()
        loss = torch.zeros((), device=network.device)
        for part, share in in_parts(network, batch) if settings.sentences else [(batch, 1.0)]:
            with torch.autocast(network.device.type, torch.bfloat16, enabled=self._bfloat16):
                its_loss = share * batch_loss(network, part, settings)
            its_loss.backward()
            loss += its_loss.detach()
        size = torch.nn.utils.clip_grad_norm_(
            network.parameters(), settings.clip_norm, foreach=True
        )
        if not (loss + size).isfinite():
            ids = ", ".join(example.id for example in batch[:5])
            raise SigntextError(
                f"the loss is not a number at step {step}, in a batch of {len(batch)} with {ids}; "
                "check those clips' features or lower training.learning_rate"
            )
        self._optimizers.step(step)
        # A short memory at first, or the average would hold on to the untrained weights.
        decay = min(settings.averaging, step / (step + 9))
        with torch.no_grad():
            for mean, weight in zip(self._averaged.parameters(), network.parameters(), strict=True):
                if weight.requires_grad:
                    mean.lerp_(weight, 1 - decay)
        return loss.item()

    def _score(self, progress: Progress, score_dev: DevScorer) -> None:
        latest = DevScoring(
            stage=self._name,
            step=progress.step,
            seconds=round(progress.seconds, 1),
            train_loss=round(fmean(progress.losses), 4),
            **score_dev(self._averaged),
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
            self._best.load_state_dict(self._averaged.state_dict())
        waited = (latest.step - best.step) // self._settings.dev_every
        progress.finished = waited >= self._settings.patience or latest.step >= self._settings.steps

    def _tensors(self, finished: bool) -> Tensors:
        tensors = {"best": self._best.state_dict()}
        if not finished:
            tensors["network"] = self._network.state_dict()
            tensors["averaged"] = self._averaged.state_dict()
            tensors["optimizer"] = self._optimizers.tensors()
        return tensors
