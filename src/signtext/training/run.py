"""A run: each seed's stages are trained or resumed, and then saved as a calibrated model."""

import logging
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

from signtext.bundle.description import (
    CARD_FILE,
    DESCRIPTION_FILE,
    GRAPHS_FOLDER,
    RUN_MARK,
    SKELETONS_FILE,
    Description,
    DevScoring,
    copy_files,
)
from signtext.bundle.loading import Stored
from signtext.bundle.saving import move_model, save_description, save_graphs, save_parts
from signtext.bundle.skeletons import save_skeletons
from signtext.core.errors import InputError, SigntextError, first_line
from signtext.corpora.composing.dictionary import Dictionary
from signtext.corpora.manifest import Corpus
from signtext.evaluation.calibration import calibrate_languages
from signtext.features.store import FeatureStore
from signtext.models.network import Network
from signtext.system.atomic import held, scratch_path, sweep, write_text
from signtext.system.devices import choose_device, keeping_random_state
from signtext.system.replacing import Ledger
from signtext.teaching.averaging import averaged_signs
from signtext.text.rules import RULES_FILE
from signtext.training import distributed
from signtext.training.card import describe, write_card
from signtext.training.data import TrainingData, training_data
from signtext.training.fine_tuning import fine_tuning_data
from signtext.training.lessons import refuse_to_erase_takes, with_examples
from signtext.training.mixture import mixed_data
from signtext.training.settings import Recipe
from signtext.training.stage_run import StageRun, as_begun
from signtext.training.transfer import PretrainedEncoder
from signtext.translation.model import Model, load_model
from signtext.translation.translator import Translator

log = logging.getLogger(__name__)

_STATE_FOLDER = RUN_MARK.parent.name
_ANOTHER_MODEL = "holds another model; choose a new folder or add --overwrite"


@dataclass
class Run:
    corpora: Sequence[Corpus]
    weights: Sequence[float]
    """One for each corpus, or none."""
    calibrate_on: Sequence[Corpus]
    base: Path | None
    fine_tunes: bool
    """Whether all of `base` is trained further. Otherwise it gives only its encoder."""
    store: Path | None
    overwrite: bool
    report: Callable[[int, DevScoring], None]
    """Takes the seed and each dev scoring."""
    _shared: tuple[Recipe, list[TrainingData]] | None = field(default=None, init=False)
    """Data that the next seed can use as it is, and its recipe with the seed set to 0."""

    def train(
        self, recipe: Recipe, folders: Mapping[int, Path], device: str, loaded: Path
    ) -> Translator:
        """Train a model for each seed in its folder. Then load the folder `loaded`."""
        with distributed.joined(choose_device(device)) as own, keeping_random_state(own):
            for seed, output in folders.items():
                self._train_seed(recipe.model_copy(update={"seed": seed}), output, own)
            return Translator(loaded, str(own))

    def _train_seed(self, recipe: Recipe, output: Path, device: torch.device) -> None:
        state = output / _STATE_FOLDER
        with ExitStack() as holding:
            with distributed.leader_first():
                _refuse_foreign_folder(output, self.overwrite)
                recipe = as_begun(recipe, state)
                data = self._data(recipe, device)
                refuse_to_erase_takes(output, data[0].base)
                if distributed.leads():
                    holding.enter_context(_held(state))
            stages = _begun(recipe, data, output, self.overwrite)
            report = partial(self.report, recipe.seed)
            networks = [stages[0].train(device, report)]
            recogniser = networks[0] if recipe.cascade_glosses == "recognised" else None
            networks += [stage.train(device, report, recogniser) for stage in stages[1:]]
            history = [scoring for stage in stages for scoring in stage.history]
            # The other processes wait here, so that each can load the model when `train` returns.
            with distributed.leader_first():
                if distributed.leads():
                    self._save(recipe, data, networks, history, output)
        log.info("The model is in %s", output)

    def _data(self, recipe: Recipe, device: torch.device) -> list[TrainingData]:
        """Each corpus's."""
        corpus = self.corpora[0]
        features = FeatureStore.of_corpus(corpus.folder, self.store)
        if self.base is not None and self.fine_tunes:
            model = load_model(self.base, str(device), "torch")
            if model.description.language_tags:
                model = model.in_language(corpus.info.written_language)
            return [fine_tuning_data(recipe, corpus, features, model, self.base)]
        unseeded = recipe.model_copy(update={"seed": 0})
        if self._shared and self._shared[0] == unseeded:
            return self._shared[1]
        encoder = PretrainedEncoder.load(self.base, device) if self.base else None
        if len(self.corpora) == 1:
            data = [training_data(recipe, corpus, features, device, encoder)]
        else:
            data = mixed_data(recipe, self.corpora, self.weights, self.store, device, encoder)
        # Training changes such a backbone in place, so each seed needs its own.
        self._shared = None if recipe.backbone.trained_stages else (unseeded, data)
        return data

    def _save(
        self,
        recipe: Recipe,
        corpora: Sequence[TrainingData],
        networks: Sequence[Network],
        history: Sequence[DevScoring],
        output: Path,
    ) -> None:
        state, device = output / _STATE_FOLDER, str(networks[0].device)
        data = corpora[0]
        backbone = networks[0].backbone or data.backbone
        networks[0].backbone = None
        description = describe(recipe, corpora, output, history)
        vocabulary = data.vocabulary.in_language(description.written_languages[0])
        # The model is made aside, so that an earlier one stays whole until this one is.
        with scratch_path(state) as draft:
            save_parts(draft, networks, vocabulary, backbone, data.rules)
            self._save_skeletons(draft, description, corpora)
            if data.base and data.examples is not None:
                description = with_examples(description, draft, data.base, data.examples)
            model = _with_graphs(draft, description, device, output)
            if data.base and data.examples is not None and not self.calibrate_on:
                # Its encoder has not moved, and a user's few clips could not calibrate it.
                old = data.base.description
                calibrations = {code: old.calibration_of(code) for code in old.written_languages}
            else:
                scored = self._scored(recipe, corpora)
                calibrations = calibrate_languages(model, scored, self.calibrate_on, self.store)
            first = calibrations.pop(description.written_languages[0])
            description = description.model_copy(
                update={"calibration": first, "other_calibrations": calibrations}
            )
            save_description(draft, description, write_card(description, recipe, corpora))
            ledger = Ledger(state)
            for name in (CARD_FILE, RULES_FILE):
                ledger.make_way(Path("..", name), new if (new := draft / name).exists() else None)
            move_model(draft, output)

    def _save_skeletons(
        self, draft: Path, description: Description, corpora: Sequence[TrainingData]
    ) -> None:
        """What `lookup` shows: those of the model that was fine-tuned, or of the dictionary."""
        if not description.taught_by_spans:
            return
        if self.base and self.fine_tunes:
            copy_files(self.base, draft, [SKELETONS_FILE])
        else:
            known, signs = set(description.glosses), []
            for data in corpora:
                for path in sorted({clip.dictionary for clip in data.train if clip.dictionary}):
                    signs += [sign for sign in data.dictionaries[path].signs if sign.gloss in known]
            if skeletons := averaged_signs(Dictionary(signs)):
                save_skeletons(draft / SKELETONS_FILE, skeletons)

    def _scored(self, recipe: Recipe, corpora: Sequence[TrainingData]) -> list[Corpus]:
        """The corpora whose dev clips can show how often the model's output is right."""
        pairs = zip(self.corpora, corpora, strict=True)
        writes = recipe.stages[-1].network.decoder_layers
        return [
            corpus
            for corpus, data in pairs
            if (data.dev if corpus.has_signing else data.dev or data.dev_pairs)
            and not (writes and ("text" in data.lacks or data.dev_pairs == []))
        ]


def _with_graphs(draft: Path, description: Description, device: str, output: Path) -> Model:
    """The model as users will load it, in half precision, with ONNX graphs if they can be made."""
    stored = Stored.read(draft, description)
    try:
        save_graphs(stored)
        return load_model(draft, device, description=description)
    except Exception as error:  # Whatever the exporter raises, the trained weights are kept.
        shutil.rmtree(draft / GRAPHS_FOLDER, ignore_errors=True)
        model = load_model(draft, device, description=description)
        log.warning(
            "warning: the model has no ONNX graphs (%s), so it needs torch to run; "
            "`signtext export %s --output NEW_FOLDER` tries again",
            first_line(error),
            output,
        )
        return model


def _begun(
    recipe: Recipe, data: Sequence[TrainingData], output: Path, overwrite: bool
) -> list[StageRun]:
    """Each stage, at its checkpoint if it has one."""
    runs = [StageRun(recipe, 0, data, output / _STATE_FOLDER)]
    if recipe.cascade:
        after = runs[0].fingerprint if recipe.cascade_glosses == "recognised" else None
        runs.append(StageRun(recipe, 1, data, output / _STATE_FOLDER, after))
    resumed = [run.resume(overwrite) for run in runs]
    if (output / DESCRIPTION_FILE).exists() and not (overwrite or all(resumed)):
        raise InputError(output, _ANOTHER_MODEL)
    if not distributed.all_alike([(run.fingerprint, run.step) for run in runs]):
        raise SigntextError(
            "the processes see different recipes, corpora or checkpoints; give each the same "
            "command, with the corpus and the output on a file system that they all share"
        )
    return runs


def _refuse_foreign_folder(output: Path, overwrite: bool) -> None:
    if not output.exists() or (output / RUN_MARK).exists():
        return
    if (output / DESCRIPTION_FILE).exists():
        if not overwrite:
            raise InputError(output, _ANOTHER_MODEL)
    elif seeds := len([*output.glob(f"seed-*/{RUN_MARK.as_posix()}")]):
        raise InputError(output, f"holds seeds; add --seeds {seeds} or more, or choose another")
    elif not output.is_dir() or any(entry.name != _STATE_FOLDER for entry in output.iterdir()):
        raise InputError(output, "is not an empty folder; choose another")


@contextmanager
def _held(state: Path) -> Iterator[None]:
    with held(state.parent, "another run is training here; wait or stop it", state / "lock"):
        sweep(state)
        write_text(
            state / RUN_MARK.name, "`signtext train` resumes from here. A model needs none of it.\n"
        )
        yield
