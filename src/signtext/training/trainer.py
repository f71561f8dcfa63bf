"""From a recipe and a corpus to a model folder."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.manifest import Corpus
from signtext.evaluation.calibration import calibrate
from signtext.evaluation.inputs import ClipReader
from signtext.evaluation.running import dev_score
from signtext.features.store import FeatureStore
from signtext.models.batching import pad_sources
from signtext.models.network import Network
from signtext.models.settings import SearchSettings, Settings
from signtext.runtime.devices import choose_device
from signtext.training.card import describe, write_card
from signtext.training.checkpoint import Progress, Tensors, load_checkpoint
from signtext.training.data import TrainingData, training_data
from signtext.training.examples import Examples
from signtext.training.loop import Loop
from signtext.training.recipe import Recipe, StageRecipe
from signtext.translation.description import DESCRIPTION_FILE, DevScoring
from signtext.translation.folder import load_model, save_description, save_parts
from signtext.translation.stage import Stage, build_network

log = logging.getLogger(__name__)

_STATE_FOLDER = "checkpoints"
_GREEDY = SearchSettings(beam=1)


def train(
    recipe: Recipe,
    corpus: Corpus,
    output: Path,
    *,
    store: Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
    calibrate_on: Sequence[Corpus] = (),
) -> None:
    """Train into `output`, going on from where the same run stopped.

    A stage that was trained with other settings or data is redone only with `overwrite`.
    """
    chosen = choose_device(device)
    state = output / _STATE_FOLDER
    _refuse_foreign_folder(output, overwrite)
    data = training_data(recipe, corpus, FeatureStore(store or corpus.folder / "features"))
    state.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(state / "lock", timeout=0):
            runs = [_StageRun(recipe, index, data, state) for index in range(len(recipe.stages))]
            for run in runs:
                run.resume(overwrite)
            stages = [run.train(chosen) for run in runs]
            history = [scoring for run in runs for scoring in run.history]
            description = describe(recipe, data, output, history)
            save_parts(output, stages, data.rules)
            # Calibrated as it is stored, in half precision.
            model = load_model(output, chosen, description)
            calibration = calibrate(model, [corpus, *calibrate_on], store)
            description = description.model_copy(update={"calibration": calibration})
            save_description(output, description, write_card(description, recipe, data))
    except Timeout:
        raise InputError(output, "another run is training here; wait for it or stop it") from None
    log.info("The model is in %s", output)


def _refuse_foreign_folder(output: Path, overwrite: bool) -> None:
    if not output.exists() or (output / _STATE_FOLDER / "lock").exists():
        return
    if (output / DESCRIPTION_FILE).exists():
        if not overwrite:
            raise InputError(output, "holds a model; choose another folder or add --overwrite")
    elif not output.is_dir() or any(entry.name != _STATE_FOLDER for entry in output.iterdir()):
        raise InputError(output, "is not an empty folder; choose another")


class _StageRun:
    def __init__(self, recipe: Recipe, index: int, data: TrainingData, state: Path) -> None:
        self._stage: StageRecipe = recipe.stages[index]
        self._data, self._seed = data, recipe.seed
        self._reader = replace(data.reader, reads=None) if index else data.reader
        self._name = "translator" if self._stage.network.decoder_layers else "recogniser"
        self._checkpoint = state / f"{self._name}.safetensors"
        # Defaults are left out, so that a release which adds a setting can still resume.
        sections: list[Settings] = [self._stage.network, self._stage.training]
        sections += [recipe.subwords] if self._stage.network.decoder_layers else []
        changed = [section.model_dump(exclude_defaults=True) for section in sections]
        settings = [changed, recipe.seed, self._reader.reads]
        self._progress = Progress(_fingerprint(settings, [*data.train, *data.dev], self._reader))
        self._tensors: Tensors | None = None

    @property
    def history(self) -> list[DevScoring]:
        return self._progress.history

    def resume(self, overwrite: bool) -> None:
        if not self._checkpoint.exists():
            return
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

    def train(self, device: torch.device) -> Stage:
        data, stage = self._data, self._stage
        torch.manual_seed(self._seed)
        network = build_network(stage.network, self._reader.reads, data.vocabulary).to(device)
        loop = Loop(self._name, network, stage.training, self._seed, self._checkpoint)
        if self._tensors is not None:
            loop.restore(self._tensors)
        examples = Examples(data.train, self._reader, data.vocabulary, stage, self._seed)
        best = loop.run(self._progress, examples, self._score_dev)
        if best.familiar is not None:
            _remember(best, examples)
        return Stage(best, stage.search, data.vocabulary)

    def _score_dev(self, network: Network) -> tuple[str, float]:
        # Greedy and unaided, so that the search can be changed without training again.
        stage = Stage(network, _GREEDY, replace(self._data.vocabulary, lexicon=None))
        metric = self._stage.training.dev_metric if network.decoder else "wer"
        return metric, dev_score(stage.run, self._data.dev, self._reader, self._data.info, metric)


@torch.no_grad()
def _remember(network: Network, examples: Examples) -> None:
    states = []
    for batch in examples[0][:4]:
        sources = [example.source for example in batch]
        source, mask = pad_sources(sources, network.settings.rows_per_step, network.device)
        states.append(network.encode(source, mask)[mask])
    network.remember(torch.cat(states))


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
