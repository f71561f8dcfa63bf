"""From a recipe and a corpus to a model folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from signtext.core.errors import InputError
from signtext.corpora.manifest import Corpus
from signtext.evaluation.calibration import calibrate
from signtext.features.store import FeatureStore
from signtext.runtime.devices import choose_device
from signtext.training.card import describe, write_card
from signtext.training.data import training_data
from signtext.training.fine_tuning import fine_tuning_data
from signtext.training.recipe import Recipe
from signtext.training.stage_run import StageRun
from signtext.translation.description import DESCRIPTION_FILE
from signtext.translation.folder import load_model, move_model, save_description, save_parts

log = logging.getLogger(__name__)

_STATE_FOLDER = "checkpoints"
_MARK = "run.txt"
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
    chosen, features = choose_device(device), FeatureStore.of_corpus(corpus.folder, store)
    _refuse_foreign_folder(output, overwrite)
    if base is None:
        data = training_data(recipe, corpus, features, chosen)
    elif base.resolve() == output.resolve():
        raise InputError(
            output, "is the model to start from; choose another folder for the new one"
        )
    else:
        data = fine_tuning_data(recipe, corpus, features, load_model(base, chosen), base)

    for other in calibrate_on:
        if not other.splits["dev"]:
            raise InputError(other.folder, "has no dev clips to calibrate on")

    with _held(output / _STATE_FOLDER) as state:
        runs = [StageRun(recipe, 0, data, state)]
        recognised = recipe.cascade_glosses == "recognised"
        if recipe.cascade:
            after = f"{runs[0].fingerprint} {recipe.search}" * recognised
            runs.append(StageRun(recipe, 1, data, state, after))
        resumed = [run.resume(overwrite) for run in runs]
        if (output / DESCRIPTION_FILE).exists() and not (overwrite or all(resumed)):
            raise InputError(output, _ANOTHER_MODEL)
        stages = [runs[0].train(chosen)]
        stages += [run.train(chosen, stages[0] if recognised else None) for run in runs[1:]]
        backbone = stages[0].network.backbone or data.reader.backbone
        stages[0].network.backbone = None
        description = describe(recipe, data, output, [s for run in runs for s in run.history])
        # The model is made aside, so that an earlier one stays whole until this one is.
        with TemporaryDirectory(dir=state) as name:
            draft = Path(name)
            save_parts(draft, stages, backbone, data.rules)
            if data.base and data.base.description.taught_by_spans and not calibrate_on:
                # Its encoder has not moved, and a user's few clips could not calibrate it.
                calibration = data.base.description.calibration
            else:
                # As it is stored, in half precision.
                model = load_model(draft, chosen, description)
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
    # Any other model there would join the mean and the ensemble.
    if others := sorted({entry.name for entry in output.glob("[!.]*")} - set(names)):
        raise InputError(output, f"holds {others[0]} too; remove it or choose another folder")
    for seed, name in enumerate(names, recipe.seed):
        train(recipe.model_copy(update={"seed": seed}), corpus, output / name, **options)


def _refuse_foreign_folder(output: Path, overwrite: bool) -> None:
    if not output.exists() or (output / _STATE_FOLDER / _MARK).exists():
        return
    if (output / DESCRIPTION_FILE).exists():
        if not overwrite:
            raise InputError(output, _ANOTHER_MODEL)
    elif not output.is_dir() or any(entry.name != _STATE_FOLDER for entry in output.iterdir()):
        raise InputError(output, "is not an empty folder; choose another")


@contextmanager
def _held(state: Path) -> Iterator[Path]:
    state.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(state / "lock", timeout=0):
            (state / _MARK).write_text(
                "`signtext train` resumes from here. A model needs none of it.\n"
            )
            yield state
    except Timeout:
        raise InputError(state.parent, "another run is training here; wait or stop it") from None
