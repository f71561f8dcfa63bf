"""`train`: from a recipe and a corpus to a model folder. Torch is imported once both are read."""

import logging
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

from signtext.bundle.description import (
    DESCRIPTION_FILE,
    RUN_MARK,
    DevScoring,
    members_of,
    read_description,
)
from signtext.bundle.finding import find_model
from signtext.core.errors import InputError, MissingExtraError, SigntextError
from signtext.corpora.checks.screening import FEWEST_DEV_CLIPS
from signtext.corpora.manifest import CORRECTIONS, Corpus, read_corpus
from signtext.formats.limits import MAX_NUMBER
from signtext.training.inheriting import FINE_TUNE, FINE_TUNE_CTC
from signtext.training.recipe import Overrides, load_recipe, with_settings
from signtext.training.settings import Recipe
from signtext.translation.translator import Translator

log = logging.getLogger(__name__)

# With fewer sentences, or signs that seldom recur, CTC cannot tell which sign is where.
_FEWEST_SENTENCES, _USES_OF_A_SIGN = 10, 3
# A small corpus with no dev clips is more likely a lesson in a few new signs.
_FEWEST_WITHOUT_DEV = 40


class DevReport(DevScoring):
    """A dev scoring as `on_dev` gets it. `model_dump()` gives its fields as a dict."""

    seed: int
    """The seed of the model that is being trained."""


def train(
    recipe: str | Path | Recipe | None,
    corpus: str | Path | Corpus | Iterable[str | Path | Corpus],
    output: str | Path,
    *,
    settings: Overrides | None = None,
    base: str | Path | Translator | None = None,
    weights: Sequence[float] = (),
    seeds: int | None = None,
    on_dev: Callable[[DevReport], object] | None = None,
    calibrate_on: Iterable[str | Path | Corpus] = (),
    store: str | Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
    allow_outside: Iterable[str | Path] = (),
) -> Translator:
    """Train a model in the folder `output`, and load it. The same call resumes a stopped run.

    Args:
        recipe: A preset's name, a TOML file or a `Recipe`. With `base`, it may be None.
        corpus: A folder from `prepare` or `compose`, or the corpus itself; or a list of those.
        output: The model folder to make.
        settings: Changes to the recipe by dotted key, such as `{"training.steps": 500}`.
        base: A model to start from. With a recipe that describes a network, the new model gets
            its front end and encoder. Otherwise the whole model is fine-tuned.
        weights: For each of several corpora, how many of the training sentences it gives, relative
            to the others. By default, they go by the square roots of the corpora's sizes.
        seeds: Train this many models in `output`/seed-N, and load their ensemble.
        on_dev: Called after each dev scoring, once its checkpoint is saved.
        calibrate_on: Other corpora whose dev clips also help to set when the model is sure.
        store: The folder that keeps extracted features.
        device: "auto", "cpu", or an accelerator such as "cuda:1".
        overwrite: Train from the start where `output` holds a run with other settings or data.
        allow_outside: Folders outside a corpus from which its manifest may name files.
    """
    if not find_spec("torch"):
        raise MissingExtraError("training", "train")
    output, allowed = Path(output), [*map(Path, _several(allow_outside))]
    start = None if base is None else _base_folder(base, output)
    chosen = _recipe(recipe, settings or (), start)
    corpora, others = (
        [c if isinstance(c, Corpus) else read_corpus(Path(c), allowed) for c in _several(given)]
        for given in (corpus, calibrate_on)
    )
    _check_mixture(corpora, weights, chosen)
    may_choose = not recipe and start and read_description(start).taught_by_spans
    if may_choose and trains_recogniser(corpora[0]):
        chosen = _recipe(FINE_TUNE_CTC, settings or (), start)
    folders = {chosen.seed: output} if seeds is None else _seed_folders(chosen.seed, seeds, output)
    for other in others:
        if not other.splits["dev"]:
            raise InputError(other.folder, "has no dev clips to calibrate on")

    from signtext.training.run import Run

    def report(seed: int, scoring: DevScoring) -> None:
        if on_dev:
            on_dev(DevReport(seed=seed, **scoring.model_dump()))

    features = None if store is None else Path(store)
    run = Run(
        corpora,
        [*map(float, weights)],
        others,
        start,
        chosen.fine_tunes,
        features,
        overwrite,
        report,
    )
    if len(folders) > 1 and chosen.backbone_settings and chosen.backbone.trained_stages:
        output = folders[chosen.seed]
        log.info("Seeds with backbones of their own make no ensemble; %s will be loaded", output)
    return run.train(chosen, folders, device, loaded=output)


def _several(given: Any) -> Iterable[Any]:
    """Wrap a single path in a collection, so that a string is not iterated by its letters."""
    return [given] if isinstance(given, str | Path | Corpus) else given


def _check_mixture(corpora: Sequence[Corpus], weights: Sequence[float], recipe: Recipe) -> None:
    if not corpora:
        raise SigntextError("name a corpus to train on")
    for index, corpus in enumerate(corpora):
        if corpus in corpora[:index]:
            raise InputError(corpus.folder, "is named twice; to draw on it more, give --weight")
    if len(corpora) > 1 and recipe.fine_tunes:
        raise SigntextError(
            "fine-tuning takes one corpus; name a recipe to train on several from that encoder"
        )
    if len(weights) and len(corpora) == 1:
        raise SigntextError("a weight would have no effect, since there is only one corpus")
    if len(weights) not in (0, len(corpora)):
        raise SigntextError(f"give a weight for each of the {len(corpora)} corpora, in their order")
    if not all(0 < weight <= MAX_NUMBER for weight in weights):
        raise SigntextError(f"a corpus's weight must be above 0 and at most {MAX_NUMBER:,}")


def _base_folder(base: str | Path | Translator, output: Path) -> Path:
    folder = base.folder if isinstance(base, Translator) else find_model(base)
    if members_of(folder) != [folder]:
        raise InputError(folder, "is an ensemble; give --from one of the models in it")
    if folder.resolve() == output.resolve():
        raise InputError(output, "is the model to start from; choose another for the new one")
    return folder


def _recipe(recipe: str | Path | Recipe | None, settings: Overrides, base: Path | None) -> Recipe:
    described = read_description(base) if base else None
    if isinstance(recipe, Recipe):
        return with_settings(recipe, settings, described)
    if recipe is None and base is None:
        raise SigntextError("name a recipe, such as own-data, or a base model to fine-tune")
    return load_recipe(recipe or FINE_TUNE, settings, described)


def trains_recogniser(corpus: Corpus) -> bool:
    """Whether it is mostly recorded, glossed sentences, and worth the signs that a model knew."""
    clips, calibrates = corpus.splits["train"], len(corpus.splits["dev"]) >= FEWEST_DEV_CLIPS
    sentences = [c.glosses for c in clips if c.glosses and c.glosses[1:] and not c.dictionary]
    signs = [*chain(*sentences)]
    return (
        corpus.info.name != CORRECTIONS
        and len({*sentences}) >= (_FEWEST_SENTENCES if calibrates else _FEWEST_WITHOUT_DEV)
        and 2 * len(sentences) > len(clips)
        and len(signs) >= _USES_OF_A_SIGN * len({*signs})
    )


def _seed_folders(first: int, count: int, output: Path) -> dict[int, Path]:
    if count < 1:
        raise SigntextError(f"seeds is how many models to train, so it cannot be {count}")
    folders = {seed: output / f"seed-{seed}" for seed in range(first, first + count)}
    if output.is_file():
        raise InputError(output, "is not a folder; choose another")
    if (output / DESCRIPTION_FILE).exists() or (output / RUN_MARK).exists():
        raise InputError(output, "holds a single model; choose another folder for the seeds")
    # Any other model there would join the mean and the ensemble.
    if others := sorted({*output.glob("[!.]*")} - {*folders.values()}):
        raise InputError(output, f"holds {others[0].name} too; choose another folder, or move that")
    return folders
