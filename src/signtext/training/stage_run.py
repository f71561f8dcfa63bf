"""Training one network of a recipe, from the start or from its checkpoint."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from signtext.bundle.description import CorpusScore, DevScoring
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.core.features import Input
from signtext.engines.torch_engine import TorchEngine
from signtext.evaluation.controls import uses_input
from signtext.evaluation.running import read_clips, score_of
from signtext.metrics.measurement import mean_metric
from signtext.models.encoders import ENCODERS
from signtext.models.heads import RowProjection
from signtext.models.initialisation import INITIALISERS
from signtext.models.layers import laid_over
from signtext.models.network import Network
from signtext.models.settings import SearchSettings
from signtext.system.devices import seed_torch
from signtext.training import distributed
from signtext.training.checkpoints import version_1
from signtext.training.checkpoints.files import (
    Progress,
    Tensors,
    read_progress,
    read_tensors,
    save_checkpoint,
)
from signtext.training.checkpoints.fingerprints import Fingerprint, mixed_fingerprint
from signtext.training.data import StageData, TrainingData
from signtext.training.examples import Examples, examples_of, shares_of
from signtext.training.learner import Learner
from signtext.training.loop import Loop, Report
from signtext.training.objectives import objectives_of
from signtext.training.objectives.objective import SwapLosses
from signtext.training.pseudo_labels import as_recognised
from signtext.training.settings import Recipe, TrainingSettings
from signtext.translation.model import Reading, Stage

log = logging.getLogger(__name__)

_SUFFIX = ".safetensors"
_CHANGES_NAMED = 4
_FEWEST_SWAPPED, _MOST_SWAPPED = 16, 256


def as_begun(recipe: Recipe, state: Path) -> Recipe:
    """The recipe as it was when this run began, in case its preset has changed since."""
    begun = sorted(state.glob(f"[!.]*{_SUFFIX}"))
    if not begun:
        return recipe
    progress = read_progress(begun[0])
    earlier = recipe.as_begun(progress.origin or version_1.origin_of(recipe))
    if progress.fingerprint.changes(earlier):
        return recipe
    if changes := Fingerprint(earlier.by_key, "").changes(recipe):
        note = "note: the preset has changed (%s); this run goes on as it began"
        log.info(note, ", ".join(changes[:_CHANGES_NAMED]))
    return earlier


class StageRun:
    def __init__(
        self,
        recipe: Recipe,
        index: int,
        corpora: Sequence[TrainingData],
        state: Path,
        after: Fingerprint | None = None,
    ) -> None:
        """`after` is the fingerprint of the recogniser whose glosses it will learn from."""
        self._recipe, self._index, self._corpora = recipe, index, corpora
        self._data = corpora[0]
        """For what all corpora share, such as the model to start from."""
        self._stage, self._seed = recipe.stages[index], recipe.seed
        self._parts = [own for data in corpora if (own := data.of_stage(index, self._stage)).clips]
        self._objectives = objectives_of(self._stage.network, self._stage.training)
        self._name = self._objectives[-1].stage_name
        self._checkpoint = state / f"{self._name}{_SUFFIX}"
        fingerprint = mixed_fingerprint(recipe, index, corpora, after)
        self._progress = Progress(fingerprint, origin=recipe.origin)
        self._tensors: Tensors | None = None
        self._encoder = None if index else self._data.encoder

    @property
    def fingerprint(self) -> Fingerprint:
        return self._progress.fingerprint

    @property
    def step(self) -> int:
        return self._progress.step

    @property
    def history(self) -> list[DevScoring]:
        return self._progress.history

    def resume(self, overwrite: bool) -> bool:
        """Whether this very stage was begun here before."""
        if not self._checkpoint.exists():
            return False
        progress = read_progress(self._checkpoint)
        if self._is_known_by(progress.fingerprint):
            self._progress = replace(
                progress, fingerprint=self.fingerprint, origin=self._progress.origin
            )
            self._tensors = read_tensors(self._checkpoint)
            done = "already trained" if progress.finished else f"resuming at step {progress.step}"
            log.info("%s: %s", self._name, done)
        elif not overwrite:
            changed = progress.fingerprint.changes(self._recipe)
            code = "encoder's code, " * (self._stage.network.encoder in ENCODERS.registered)
            inputs = f"its {code}clips or other inputs have changed"
            cause = ", ".join(changed[:_CHANGES_NAMED]) or inputs
            raise InputError(
                self._checkpoint,
                f"comes from another recipe or corpus ({cause}); "
                "choose another folder, or add --overwrite to train from the start",
            )
        return self._tensors is not None

    def _is_known_by(self, stored: Fingerprint) -> bool:
        if stored.version == 1 and len(self._corpora) == 1:
            return stored.inputs == version_1.digest_of(self._recipe, self._index, self._data)
        return self.fingerprint.covers(stored)

    def train(
        self, device: torch.device, report: Report, recogniser: Network | None = None
    ) -> Network:
        """Train the network. Given a recogniser, it learns from recognised glosses, not true
        ones."""
        if recogniser and not self._progress.finished:
            self._parts = [self._as_recognised(d, recogniser) for d in self._corpora if d.pairs]
        stage, own, base = self._stage, self._parts[0], self._data.base_network(self._index)
        seed_torch(self._seed, device)
        network = Network(stage.network, own.vocabulary.sizes(own.reader.reads)).to(device)
        if base:
            _inherit(network, base)
        if self._index == 0 and self._data.examples is not None:
            # Its weights stay as they are, so the checkpoint keeps only the fingerprint.
            self._progress.finished = True
            if distributed.leads():
                save_checkpoint(self._checkpoint, self._progress, {})
            return network
        network.backbone = own.learning_backbone
        examples = examples_of(self._parts, stage, self._seed)
        if len(self._corpora) > 1:
            shares = zip(self._parts, shares_of(self._parts), strict=True)
            mixed = ", ".join(f"{share:.0%} {part.info.name}" for part, share in shares)
            log.info("%s: its sentences are %s", self._name, mixed)
        # A pretrained decoder's vocabulary may have gained characters since its checkpoint.
        outgrown = bool(stage.network.pretrained) and _outgrown(self._tensors, network)
        if not base and (self._tensors is None or outgrown):
            self._begin(network, examples)
        inherited = [*self._encoder.inherited(network).values()] if self._encoder else []
        learner = Learner(network, stage.training, self._seed, inherited)
        loop = Loop(self._name, learner, self._checkpoint)
        if self._tensors is not None:
            loop.restore(_grown(self._tensors, network) if outgrown else self._tensors)
        score_dev = self._score_dev if any(part.dev for part in self._parts) else None
        best = loop.run(self._progress, examples, score_dev, report)
        labelled = [part for part in self._parts if self._objectives[0].label not in part.lacks]
        self._objectives[0].remember(best, examples_of(labelled, stage, self._seed))
        return best

    def _as_recognised(self, data: TrainingData, recogniser: Network) -> StageData:
        """A sentence that has no video keeps its true glosses."""
        first, own = data.of_stage(0, self._recipe), data.of_stage(self._index, self._stage)
        stage = Stage(TorchEngine(recogniser), self._recipe.search, own.vocabulary)
        plain = first.augmenter(TrainingSettings())

        def recognised(clips: Sequence[Clip], filmed: Sequence[Clip]) -> list[Clip]:
            ids = {clip.id for clip in filmed}
            seen = as_recognised(
                [clip for clip in clips if clip.id in ids], stage, plain, self._seed
            )
            return seen + [clip for clip in clips if clip.id not in ids]

        clips, dev = recognised(own.clips, first.clips), recognised(own.dev, first.dev)
        return replace(own, clips=clips, dev=dev)

    @torch.no_grad()
    def _begin(self, network: Network, examples: Examples) -> None:
        """Give a new network its first weights and the statistics of its rows."""
        if self._stage.training.xavier:
            network.initialise_by_xavier()
        elif initialise := INITIALISERS.get(self._stage.training.initialise_as):
            initialise(network.untrained_parts())
        for objective in self._objectives:
            objective.begin(network, self._data.vocabulary)
        if self._encoder:
            log.info(
                "%s: starting from the encoder of %s", self._name, self._encoder.description.name
            )
            language, ids = self._encoder.description.sign_language, self._data.vocabulary.ids
            alike = (part.clips for part in self._parts if part.info.sign_language == language)
            signed = {gloss for clip in chain(*alike) for gloss in clip.glosses or ()}
            self._encoder.initialise(network, {gloss: ids[gloss] for gloss in signed & ids.keys()})
        elif isinstance(network.rows, RowProjection) and network.rows.standardises:
            sources = (torch.as_tensor(example.source) for example in examples.sample())
            network.rows.fit(torch.cat([*map(network.backbone or torch.as_tensor, sources)]))

    def _score_dev(self, network: Network) -> dict[str, Any]:
        found = [self._score_corpus(network, part) for part in self._parts if part.dev]
        scores, metric = [score for score, _ in found], self._objectives[-1].dev_metric
        # A corpus that has only glosses is scored by WER, which cannot join a mean of text scores.
        alike = [each for each in scores if each.metric == metric] or scores
        return {
            "metric": alike[0].metric,
            "dev_score": round(fmean(each.score for each in alike), 4),
            "corpora": scores if len(self._corpora) > 1 else (),
        } | _input_use([loss for _, losses in found for loss in losses])

    def _score_corpus(
        self, network: Network, own: StageData
    ) -> tuple[CorpusScore, list[SwapLosses]]:
        objective, dev = own.objectives(self._stage)[-1], own.dev
        # The search is plain, so that the recipe's own can be changed without training again.
        search = SearchSettings(beam=self._stage.training.dev_beam)
        stage = Stage(TorchEngine(network), search, replace(own.vocabulary, lexicon=None))
        sample = dev[:: -(-len(dev) // _MOST_SWAPPED)] if len(dev) >= _FEWEST_SWAPPED else ()
        sampled, losses = {clip.id for clip in sample}, []

        def read_share(clips: Sequence[Clip]) -> list[Reading]:
            waiting = iter(clips)

            def read(inputs: Sequence[Input]) -> list[Reading]:
                pairs = zip(islice(waiting, len(inputs)), inputs, strict=True)
                chosen = [(clip, item) for clip, item in pairs if clip.id in sampled]
                losses.extend(objective.swap_losses(network, chosen, stage.vocabulary))
                return stage.run(inputs)

            return read_clips(read, clips, own.reader)[0]

        readings = distributed.in_shares(read_share, dev)
        score = round(score_of(readings, dev, own.info, objective.dev_metric), 4)
        scored = CorpusScore(corpus=own.info.name, metric=objective.dev_metric, score=score)
        return scored, [*chain(*distributed.gathered(losses))]


def _input_use(losses: Sequence[SwapLosses]) -> dict[str, Any]:
    """The dev loss per token with each clip's own input and another's, and which is better."""
    if not losses:
        return {}
    own, swapped, tokens = np.transpose(losses)
    return {
        "dev_loss": round(float(own.sum() / tokens.sum()), 4),
        "swapped_loss": round(float(swapped.sum() / tokens.sum()), 4),
        "uses_input": uses_input(mean_metric(own), mean_metric(swapped), lower_is_better=True),
    }


@torch.no_grad()
def _inherit(network: Network, base: Network) -> None:
    """Copy the weights. Tables of glosses and pieces may have grown at their ends."""
    ours = network.state_dict()
    for name, weights in base.state_dict().items():
        laid_over(ours[name], weights)


def _outgrown(stored: Tensors | None, network: Network) -> bool:
    now = network.state_dict()
    return stored is not None and any(now[k].shape != t.shape for k, t in stored["best"].items())


def _grown(stored: Tensors, network: Network) -> Tensors:
    """Each stored copy of the weights, with this new network's rows at the ends of its tables."""
    new, grown = network.state_dict(), dict(stored)
    for group in stored.keys() - {"optimizer"}:
        grown[group] = {k: laid_over(new[k].clone(), old) for k, old in stored[group].items()}
    return grown
