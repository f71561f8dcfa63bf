"""From a recipe and a corpus to a model folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from signtext.bundle.description import DESCRIPTION_FILE, RUN_MARK
from signtext.bundle.loading import Stored
from signtext.bundle.saving import move_model, save_description, save_graphs, save_parts
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.manifest import Corpus
from signtext.evaluation.calibration import calibrate
from signtext.features.store import FeatureStore
from signtext.system.atomic import scratch_path, sweep, write_text
from signtext.system.devices import choose_device
from signtext.system.locks import held
from signtext.training import distributed
from signtext.training.card import describe, write_card
from signtext.training.data import TrainingData, training_data
from signtext.training.fine_tuning import fine_tuning_data
from signtext.training.recipe import Recipe
from signtext.training.stage_run import StageRun, as_begun
from signtext.translation.model import load_model

log = logging.getLogger(__name__)

_STATE_FOLDER = RUN_MARK.parent.name
_ANOTHER_MODEL = "holds another model; choose a new folder or add --overwrite"


def train(
    recipe: Recipe,
    corpus: Corpus,
    output: Path,
    *,
    base: Path | None = None,
    store: Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
    calibrate_on: Sequence[Corpus] = (),
) -> None:
    """Train into `output`, going on from where the same run stopped.

    `base` is a model folder to fine-tune. A stage that was trained with other settings or data is
    redone only with `overwrite`.
    """
    chosen, state = distributed.join(choose_device(device)), output / _STATE_FOLDER
    for other in calibrate_on:
        if not other.splits["dev"]:
            raise InputError(other.folder, "has no dev clips to calibrate on")
    with ExitStack() as holding:
        with distributed.leader_first():
            _refuse_foreign_folder(output, overwrite)
            recipe = as_begun(recipe, state)
            data = _data(recipe, corpus, output, base, store, chosen)
            if distributed.leads():
                holding.enter_context(_held(state))
        runs = _begun(recipe, data, output, overwrite)
        networks = [runs[0].train(chosen)]
        recogniser = networks[0] if recipe.cascade_glosses == "recognised" else None
        networks += [run.train(chosen, recogniser) for run in runs[1:]]
        if not distributed.leads():
            return
        backbone = networks[0].backbone or data.reader.backbone
        networks[0].backbone = None
        description = describe(recipe, data, output, [s for run in runs for s in run.history])
        # The model is made aside, so that an earlier one stays whole until this one is.
        with scratch_path(state) as draft:
            save_parts(draft, networks, data.vocabulary, backbone, data.rules)
            save_graphs(Stored.read(draft, description))
            if data.base and data.base.description.taught_by_spans and not calibrate_on:
                # Its encoder has not moved, and a user's few clips could not calibrate it.
                calibration = data.base.description.calibration
            else:
                # As it is stored, in half precision.
                model = load_model(draft, str(chosen), description=description)
                calibration = calibrate(model, [corpus] * bool(data.dev) + [*calibrate_on], store)
            description = description.model_copy(update={"calibration": calibration})
            save_description(draft, description, write_card(description, recipe, data))
            move_model(draft, output)
    log.info("The model is in %s", output)


def train_seeds(recipe: Recipe, corpus: Corpus, output: Path, seeds: int, **options: Any) -> None:
    """`train`, with the recipe's seed and those after it, into `output`/seed-N."""
    names = [f"seed-{recipe.seed + number}" for number in range(seeds)]
    if output.is_file():
        raise InputError(output, "is not a folder; choose another")
    if (output / DESCRIPTION_FILE).exists() or (output / RUN_MARK).exists():
        raise InputError(output, "holds a single model; choose another folder for the seeds")
    # Any other model there would join the mean and the ensemble.
    if others := sorted({entry.name for entry in output.glob("[!.]*")} - set(names)):
        raise InputError(output, f"holds {others[0]} too; choose another folder, or move that")
    for seed, name in enumerate(names, recipe.seed):
        train(recipe.model_copy(update={"seed": seed}), corpus, output / name, **options)


def _data(
    recipe: Recipe,
    corpus: Corpus,
    output: Path,
    base: Path | None,
    store: Path | None,
    device: torch.device,
) -> TrainingData:
    features = FeatureStore.of_corpus(corpus.folder, store)
    if base is None:
        return training_data(recipe, corpus, features, device)
    if base.resolve() == output.resolve():
        raise InputError(output, "is the model to start from; choose another for the new one")
    return fine_tuning_data(recipe, corpus, features, load_model(base, str(device), "torch"), base)


def _begun(recipe: Recipe, data: TrainingData, output: Path, overwrite: bool) -> list[StageRun]:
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
