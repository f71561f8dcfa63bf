"""Training one network of a recipe, from the start or from its checkpoint."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from signtext.bundle.description import DevScoring
from signtext.bundle.vocabulary import Vocabulary
from signtext.core.errors import InputError
from signtext.engines.torch_engine import TorchEngine
from signtext.evaluation.running import read_clips, score_of
from signtext.models.heads import RowProjection
from signtext.models.layers import laid_over
from signtext.models.network import Network
from signtext.models.pretrained import PretrainedDecoder
from signtext.models.settings import SearchSettings
from signtext.system.devices import seed_torch
from signtext.text.subwords import PretrainedSubwords
from signtext.training import distributed
from signtext.training.checkpoints import version_1
from signtext.training.checkpoints.files import (
    Progress,
    Tensors,
    read_progress,
    read_tensors,
    save_checkpoint,
)
from signtext.training.checkpoints.fingerprints import Fingerprint, fingerprint_of
from signtext.training.data import TrainingData
from signtext.training.examples import Examples
from signtext.training.input_use import FEWEST_CLIPS, swap_test
from signtext.training.loop import Loop, Report
from signtext.training.prototypes import inherit, remember, teach
from signtext.training.recipe import Recipe
from signtext.training.recognised import as_recognised
from signtext.translation.model import Stage

log = logging.getLogger(__name__)

_CHANGES_NAMED = 4
_NAMES = ("recogniser", "translator")


def as_begun(recipe: Recipe, state: Path) -> Recipe:
    """The recipe as it was when this run began, in case its preset has changed since."""
    begun = [path for name in _NAMES if (path := _checkpoint(state, name)).exists()]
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


def _checkpoint(state: Path, name: str) -> Path:
    return state / f"{name}.safetensors"


class StageRun:
    def __init__(
        self,
        recipe: Recipe,
        index: int,
        data: TrainingData,
        state: Path,
        after: Fingerprint | None = None,
    ) -> None:
        """`after` is the fingerprint of the recogniser whose glosses it will learn from."""
        self._recipe, self._index = recipe, index
        self._stage, self._data, self._seed = recipe.stages[index], data, recipe.seed
        self._reader, self._clips = data.reader_of(index), data.clips_of(index)
        self._base = data.base_network(index)
        self._name = _NAMES[bool(self._stage.network.decoder_layers)]
        self._dev, self._checkpoint = data.dev_of(self._stage), _checkpoint(state, self._name)
        self._progress = Progress(fingerprint_of(recipe, index, data, after), origin=recipe.origin)
        self._tensors: Tensors | None = None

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
            cause = ", ".join(changed[:_CHANGES_NAMED]) or "its clips or other inputs have changed"
            raise InputError(
                self._checkpoint,
                f"comes from another recipe or corpus ({cause}); "
                "choose another folder, or add --overwrite to train from the start",
            )
        return self._tensors is not None

    def _is_known_by(self, stored: Fingerprint) -> bool:
        if stored.version == 1:
            return stored.inputs == version_1.digest_of(self._recipe, self._index, self._data)
        return self.fingerprint.covers(stored)

    def train(
        self, device: torch.device, report: Report, recogniser: Network | None = None
    ) -> Network:
        """With a recogniser, its glosses take the place of the true ones."""
        stage, data, vocabulary = self._stage, self._data, self._data.vocabulary
        if recogniser and not self._progress.finished:
            first = Stage(TorchEngine(recogniser), self._recipe.search, vocabulary)
            self._clips = as_recognised(self._clips, first, data.reader, self._seed)
            self._dev = as_recognised(self._dev, first, data.reader, self._seed)
        seed_torch(self._seed, device)
        network = Network(stage.network, vocabulary.sizes(self._reader.reads)).to(device)
        if self._base:
            inherit(network, self._base)
        if self._reader.frames:
            network.backbone = self._reader.backbone
        if self._base and stage.network.gloss_head == "spans" and not network.decoder:
            return self._teach(network.eval())
        examples = Examples(
            self._clips, self._reader, vocabulary, stage, self._seed, data.paraphrases
        )
        # A pretrained decoder's vocabulary may have gained characters since its checkpoint.
        outgrown = bool(stage.network.pretrained) and _outgrown(self._tensors, network)
        if not self._base and (self._tensors is None or outgrown):
            _begin(network, examples, vocabulary)
        loop = Loop(self._name, network, stage.training, self._seed, self._checkpoint)
        if self._tensors is not None:
            loop.restore(_grown(self._tensors, network) if outgrown else self._tensors)
        best = loop.run(self._progress, examples, self._score_dev if self._dev else None, report)
        remember(best, examples)
        return best

    def _teach(self, network: Network) -> Network:
        if clips := [clip for clip in self._clips if clip.gloss_spans or clip.dictionary]:
            examples = Examples(clips, self._reader, self._data.vocabulary, self._stage, self._seed)
            teach(network, examples, self._stage.training.label_smoothing)
        # It takes seconds, so only the fingerprint is kept.
        self._progress.finished = True
        if distributed.leads():
            save_checkpoint(self._checkpoint, self._progress, {})
        return network

    def _score_dev(self, network: Network) -> dict[str, Any]:
        # Plain and unaided, so that the search can be changed without training again.
        training, vocabulary = self._stage.training, replace(self._data.vocabulary, lexicon=None)
        stage = Stage(TorchEngine(network), SearchSettings(beam=training.dev_beam), vocabulary)
        metric = training.dev_metric if network.decoder else "wer"
        readings = distributed.in_shares(
            lambda clips: read_clips(stage.run, clips, self._reader)[0], self._dev
        )
        score = score_of(readings, self._dev, self._data.info, metric)
        scored: dict[str, Any] = {"metric": metric, "dev_score": round(score, 4)}
        if network.decoder and len(self._dev) >= FEWEST_CLIPS and distributed.leads():
            own, swapped, uses = swap_test(network, self._dev, self._reader, vocabulary)
            scored.update(dev_loss=round(own, 4), swapped_loss=round(swapped, 4), uses_input=uses)
        return scored


def _outgrown(stored: Tensors | None, network: Network) -> bool:
    now = network.state_dict()
    return stored is not None and any(now[k].shape != t.shape for k, t in stored["best"].items())


def _grown(stored: Tensors, network: Network) -> Tensors:
    """Each stored copy of the weights, with this new network's rows at the ends of its tables."""
    new, grown = network.state_dict(), dict(stored)
    for group in stored.keys() - {"optimizer"}:
        grown[group] = {k: laid_over(new[k].clone(), old) for k, old in stored[group].items()}
    return grown


@torch.no_grad()
def _begin(network: Network, examples: Examples, vocabulary: Vocabulary) -> None:
    """Give a new network what it takes from elsewhere: published weights, its rows' statistics."""
    if isinstance(network.decoder, PretrainedDecoder):
        assert vocabulary.writing and isinstance(vocabulary.writing.subwords, PretrainedSubwords)
        network.decoder.load_published(network.settings, vocabulary.writing.subwords.kept)
    if isinstance(network.rows, RowProjection) and network.rows.standardises:
        sources = (torch.as_tensor(example.source) for example in examples.sample())
        network.rows.fit(torch.cat([*map(network.backbone or torch.as_tensor, sources)]))
