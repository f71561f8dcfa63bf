"""Training one network of a recipe, from the start or from its checkpoint."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.evaluation.inputs import ClipReader
from signtext.evaluation.running import dev_score
from signtext.models.network import Network
from signtext.models.settings import SearchSettings, Settings
from signtext.training.checkpoint import Progress, Tensors, load_checkpoint, save_checkpoint
from signtext.training.data import TrainingData
from signtext.training.examples import Examples
from signtext.training.loop import Loop
from signtext.training.recipe import Recipe
from signtext.training.teaching import inherit, remember, teach
from signtext.translation.description import DevScoring
from signtext.translation.stage import Stage, build_network

log = logging.getLogger(__name__)

_GREEDY = SearchSettings(beam=1)


class StageRun:
    def __init__(self, recipe: Recipe, index: int, data: TrainingData, state: Path) -> None:
        self._stage, self._data, self._seed = recipe.stages[index], data, recipe.seed
        self._reader = replace(data.reader, reads=None) if index else data.reader
        self._clips = data.pairs if index else data.train
        self._base = data.base and data.base.stages[index].network
        writes = bool(self._stage.network.decoder_layers)
        self._name = "translator" if writes else "recogniser"
        self._dev = [clip for clip in data.dev if clip.text or not writes]
        self._checkpoint = state / f"{self._name}.safetensors"
        # Defaults are left out, so that a release which adds a setting can still resume.
        sections: list[Settings] = [self._stage.network, self._stage.training]
        sections += [recipe.subwords] * writes
        changed = [section.model_dump(exclude_defaults=True) for section in sections]
        settings = [changed, recipe.seed, self._reader.reads]
        if self._base:
            settings.append(hashlib.sha256(save(self._base.state_dict())).hexdigest())
        self._progress = Progress(_fingerprint(settings, [*self._clips, *self._dev], self._reader))
        self._tensors: Tensors | None = None

    @property
    def history(self) -> list[DevScoring]:
        return self._progress.history

    def resume(self, overwrite: bool) -> bool:
        """Whether this very stage was begun here before."""
        if not self._checkpoint.exists():
            return False
        progress, tensors = load_checkpoint(self._checkpoint)
        if progress.fingerprint == self._progress.fingerprint:
            self._progress, self._tensors = progress, tensors
            done = "already trained" if progress.finished else f"resuming at step {progress.step}"
            log.info("%s: %s", self._name, done)
        elif not overwrite:
            raise InputError(
                self._checkpoint,
                "comes from another recipe or corpus; choose another folder or add --overwrite",
            )
        return self._tensors is not None

    def train(self, device: torch.device) -> Stage:
        stage, vocabulary = self._stage, self._data.vocabulary
        torch.manual_seed(self._seed)
        network = build_network(stage.network, self._reader.reads, vocabulary).to(device)
        if self._base:
            inherit(network, self._base)
            if stage.network.gloss_head == "spans" and not network.decoder:
                return Stage(self._teach(network.eval()), stage.search, vocabulary)
        examples = Examples(self._clips, self._reader, vocabulary, stage, self._seed)
        loop = Loop(self._name, network, stage.training, self._seed, self._checkpoint)
        if self._tensors is not None:
            loop.restore(self._tensors)
        best = loop.run(self._progress, examples, self._score_dev if self._dev else None)
        remember(best, examples)
        return Stage(best, stage.search, vocabulary)

    def _teach(self, network: Network) -> Network:
        if clips := [clip for clip in self._clips if clip.gloss_spans or clip.dictionary]:
            examples = Examples(clips, self._reader, self._data.vocabulary, self._stage, self._seed)
            teach(network, examples, self._stage.training.label_smoothing)
        # It takes seconds, so only the fingerprint is kept.
        self._progress.finished = True
        save_checkpoint(self._checkpoint, self._progress, {})
        return network

    def _score_dev(self, network: Network) -> tuple[str, float]:
        # Greedy and unaided, so that the search can be changed without training again.
        stage = Stage(network, _GREEDY, replace(self._data.vocabulary, lexicon=None))
        metric = self._stage.training.dev_metric if network.decoder else "wer"
        return metric, dev_score(stage.run, self._dev, self._reader, self._data.info, metric)


def _fingerprint(settings: object, clips: Sequence[Clip], reader: ClipReader) -> str:
    """Of the annotations, and of the sizes and times of the files, wherever they now lie."""
    stamps: dict[Path, tuple[int, int]] = {}
    digest = hashlib.sha256(repr(settings).encode())
    for clip in clips:
        path = reader.reads and (clip.dictionary or reader.source(clip).path)
        if path and path not in stamps:
            status = path.stat()
            stamps[path] = status.st_size, status.st_mtime_ns
        placeless = replace(clip, media=None, features=None, dictionary=None)
        digest.update(repr((placeless, path and stamps[path])).encode())
    return digest.hexdigest()
