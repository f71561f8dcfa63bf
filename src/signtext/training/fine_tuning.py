"""Training data for a model that exists already: pseudo-labelled clips, and replay."""

import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from signtext.bundle.description import WEIGHTS_FILE, Description
from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.checks.extents import stride_warnings
from signtext.corpora.checks.screening import Screened, calibration_warnings
from signtext.corpora.dataset import reported, screen
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.features.store import FeatureStore
from signtext.formats.hashing import content_hash
from signtext.models.settings import SearchSettings
from signtext.teaching.folder import taught_from
from signtext.text.rules import RULES_FILE
from signtext.training.data import (
    TrainingData,
    dictionaries_of,
    needs_of,
    paraphrases_of,
    reader_for,
)
from signtext.training.inheriting import FINE_TUNE, FINE_TUNE_CTC
from signtext.training.lessons import examples_in
from signtext.training.pseudo_labels import with_pseudo_labels
from signtext.training.settings import Recipe
from signtext.training.transfer import PretrainedEncoder
from signtext.training.vocabulary import grown_vocabulary, renewed_vocabulary
from signtext.translation.model import Model

log = logging.getLogger(__name__)


_REPLAYED_SENTENCES = 1500
_NEW_SHARE = 0.25
_NARROWED = (
    "note: the recogniser is trained on these sentences, and will know only their %d signs. To add "
    "signs to those of %s instead, name the recipe %s"
)
_FEW_EXAMPLES = (
    "warning: most clips could not be cut into examples of signs. To train on whole sentences, "
    "name the recipe %s if they have glosses, or own-data if they have only text"
)


def fine_tuning_data(
    recipe: Recipe, corpus: Corpus, store: FeatureStore, base: Model, folder: Path
) -> TrainingData:
    old = base.description
    _check_languages(old, corpus)
    for warning in stride_warnings(chain(*corpus.splits.values())):
        log.warning("warning: %s", warning)
    changes_head = recipe.network.gloss_head != old.stages[0].network.gloss_head
    by_examples = old.taught_by_spans and not changes_head
    if by_examples and base.backbone and recipe.backbone.trained_stages:
        raise SigntextError(
            f"backbone.trained_stages would have no effect, since {old.name} learns new signs from "
            "examples, with no training"
        )
    reader = reader_for(recipe, old.front_end, store, base.backbone)
    needs = needs_of(recipe, reader)

    def usable(split: str) -> Screened:
        if not by_examples:
            return screen(
                corpus, split, replace(needs, text=False) if changes_head else needs, reader
            )
        readable = screen(corpus, split, replace(needs, text=False, glosses=False), reader)
        return with_pseudo_labels(readable, base, reader)

    screened = reported(usable("train"), corpus, "train")
    held_out = reported(usable("dev"), corpus, "dev", required=False)
    train, dev = screened.clips, held_out.clips

    paraphrases = paraphrases_of(recipe, train)
    reworded = [text for texts in paraphrases.values() for text in texts]
    dictionaries, examples, encoder = (
        dictionaries_of(train + dev) if reader.reads else {},
        None,
        None,
    )
    if changes_head:
        encoder = PretrainedEncoder.load(folder, torch.device("cpu"))
        vocabulary = renewed_vocabulary(base.vocabulary, train, reworded)
        log.warning(_NARROWED, len(vocabulary.glosses), old.name, FINE_TUNE)
        for warning in calibration_warnings(corpus, held_out.left_out):
            log.warning("warning: %s", warning)
    else:
        vocabulary = grown_vocabulary(base.vocabulary, train, reworded, bool(old.glosses))
    if by_examples:
        if len(screened.left_out) > len(train):
            log.warning(_FEW_EXAMPLES, FINE_TUNE_CTC)
        examples = examples_in(train, base, reader, dictionaries)
        head = taught_from(old, True).head_glosses
        vocabulary = replace(vocabulary, prior=base.vocabulary.prior, head_glosses=head)
    new = [gloss for gloss in vocabulary.glosses if gloss not in base.vocabulary.ids]
    log.info(
        "New signs: %d%s",
        len(new),
        f" ({' '.join(new[:10])}{' ...' * (len(new) > 10)})" * bool(new),
    )
    rules = folder / RULES_FILE if vocabulary.lexicon else None
    taught = [clip for clip in train if clip.text]
    if vocabulary.lexicon:
        sentence = vocabulary.lexicon.one_sign_sentence
        taught += [Clip(gloss, text=sentence(gloss), glosses=(gloss,)) for gloss in new]
    return TrainingData(
        info=_inherited(corpus.info, base),
        train=train,
        pairs=_with_replay(taught, base, recipe.seed) if recipe.cascade else train,
        dev=dev,
        left_out=len(screened.left_out) + len(held_out.left_out),
        reader=reader,
        backbone=base.backbone,
        dictionaries=dictionaries,
        vocabulary=vocabulary,
        rules=rules,
        paraphrases=paraphrases,
        base=base,
        examples=examples,
        encoder=encoder,
        base_digest=content_hash(folder / WEIGHTS_FILE),
    )


def _check_languages(base: Description, corpus: Corpus) -> None:
    """Signs of one name differ between languages, so merging them on a guess gives sure errors."""
    if clash := base.language_clash(corpus.info):
        raise SigntextError(clash)
    asked = [("sign", base.sign_language, corpus.info.sign_language)]
    asked += [("written", base.written_language, corpus.info.written_language)] * base.writes
    unstated = [(kind, known) for kind, known, given in asked if given == "und" != known]
    if unstated:
        kinds = " or ".join(kind for kind, _ in unstated)
        options = " ".join(f"--{kind}-language {known}" for kind, known in unstated)
        raise InputError(
            corpus.folder,
            f"does not state its {kinds} language, and {base.name} translates {base.direction}. "
            f"If the corpus does too, make it again with {options}. If it does not, train a new "
            "model from a recipe, without --from",
        )


def _inherited(info: CorpusInfo, base: Model) -> CorpusInfo:
    old = base.description
    return replace(
        info,
        sign_language=old.sign_language,
        written_language=old.written_language,
        terms=f"{old.terms} Fine-tuned from {old.name} on {info.name}: {info.terms}",
    )


def _with_replay(taught: list[Clip], base: Model, seed: int) -> list[Clip]:
    """The model's own translations of likely gloss sentences stand in for its training data."""
    vocabulary, rng = base.vocabulary, np.random.default_rng(seed)
    assert vocabulary.prior is not None
    sentences = [
        tuple(vocabulary.glosses[gloss] for gloss in vocabulary.prior.sample(rng))
        for _ in range(_REPLAYED_SENTENCES)
    ]
    readings = replace(base.stages[1], search=SearchSettings(beam=1)).run(sentences)
    replayed = [
        Clip(f"replay-{index}", text=reading.text, glosses=glosses)
        for index, (glosses, reading) in enumerate(zip(sentences, readings, strict=True))
        if not reading.bare
    ]
    repeats = max(1, round(_NEW_SHARE * len(replayed) / max(1, len(taught))))
    return taught * min(repeats, 20) + replayed
