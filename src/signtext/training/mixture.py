"""Several corpora in one run: what each can teach, and its share of the examples."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import torch

from signtext.core.errors import InputError, SigntextError
from signtext.corpora.checks.footage import leak_warnings
from signtext.corpora.checks.screening import Needs, usable_clips
from signtext.corpora.dataset import reported
from signtext.corpora.manifest import Corpus
from signtext.features.store import FeatureStore
from signtext.training.data import (
    TrainingData,
    backbone_for,
    check_dev_metric,
    screened_data,
    with_vocabulary,
)
from signtext.training.objectives import objectives_of
from signtext.training.settings import Recipe
from signtext.training.transfer import PretrainedEncoder

log = logging.getLogger(__name__)

_PAIRS = Needs("glosses", text=True, glosses=True)


def mixed_data(
    recipe: Recipe,
    corpora: Sequence[Corpus],
    weights: Sequence[float],
    store: Path | None,
    device: torch.device,
    encoder: PretrainedEncoder | None,
) -> list[TrainingData]:
    """Each corpus's data, in the order given, with one vocabulary for them all."""
    corpora = _named_apart(corpora)
    _check(recipe, corpora)
    backbone = backbone_for(recipe, device, encoder)
    reads = encoder.description.front_end if encoder else None
    read: dict[str, TrainingData] = {}
    for corpus in (each for each in corpora if each.has_signing or not recipe.cascade):
        log.info("Reading %s", corpus.info.name)
        # A cascade's second network has clips of its own, which need no video.
        lacks = frozenset({"text"}) if recipe.cascade else _lacking(corpus)
        features = FeatureStore.of_corpus(corpus.folder, store)
        read[corpus.info.name] = screened_data(recipe, corpus, features, backbone, reads, lacks)
        reads = read[corpus.info.name].reader.reads
    if recipe.cascade:
        no_video = replace(
            next(iter(read.values())), train=[], dev=[], dictionaries={}, rules=None, left_out=0
        )
        read = {
            c.info.name: _with_pairs(recipe, c, read.get(c.info.name, no_video)) for c in corpora
        }
    weighed = zip_longest(read.values(), weights)
    return with_vocabulary(recipe, [replace(d, weight=weight) for d, weight in weighed], encoder)


def _named_apart(corpora: Sequence[Corpus]) -> list[Corpus]:
    """Scores and the card go by name, so corpora that share one are numbered."""
    names = [corpus.info.name for corpus in corpora]
    return [
        replace(corpus, info=replace(corpus.info, name=f"{name} ({number})"))
        if names.count(name) > 1
        else corpus
        for number, (name, corpus) in enumerate(zip(names, corpora, strict=True), 1)
    ]


def _lacking(corpus: Corpus) -> frozenset[str]:
    """The kinds of label that no training clip has."""
    clips = corpus.splits["train"]
    return frozenset(
        label for label in ("text", "glosses") if not any(getattr(clip, label) for clip in clips)
    )


def _check(recipe: Recipe, corpora: Sequence[Corpus]) -> None:
    """Every corpus must teach something, and every head must be taught. This reads no media."""
    taught = {
        objective.label
        for stage in recipe.stages
        for objective in objectives_of(stage.network, stage.training)
    }
    for corpus in corpora:
        if problem := _useless(recipe, corpus, taught):
            raise InputError(corpus.folder, problem)
    for label in sorted(taught):
        if all(label in _lacking(corpus) for corpus in corpora):
            raise SigntextError(f"the recipe learns from {label}, which none of the corpora has")
    if recipe.cascade and not any(corpus.has_signing for corpus in corpora):
        raise SigntextError("none of the corpora has video; for typed glosses, use gloss-to-text")
    written = [corpus for corpus in corpora if "text" in taught - _lacking(corpus)]
    unstated = [corpus for corpus in written if corpus.info.written_language == "und"]
    if 0 < len(unstated) < len(written):
        raise InputError(
            unstated[0].folder,
            "does not state its written language, so the model could not know when to write it; "
            "make it again with --written-language",
        )
    for corpus in corpora:
        others = [clip for each in corpora if each is not corpus for clip in each.splits["train"]]
        for split in ("dev", "test"):
            for warning in leak_warnings({"train": others, split: corpus.splits[split]}):
                log.warning("warning: %s, against the other corpora: %s", corpus.info.name, warning)


def _useless(recipe: Recipe, corpus: Corpus, taught: set[str]) -> str | None:
    lacks = _lacking(corpus)
    if recipe.reads_glosses and "glosses" in lacks:
        return "has no glosses, which this recipe translates from; own-data needs none"
    if taught <= lacks:
        return f"has no {' or '.join(sorted(taught))} for this recipe to learn from"
    if corpus.has_signing or recipe.takes_typed_glosses:
        return None
    if not recipe.cascade:
        return (
            "has no video, and this recipe's one network reads video. Glosses alone can teach the "
            "second network of a recipe that has a [cascade]"
        )
    return "has neither video nor text to learn from" if "text" in lacks else None


def _with_pairs(recipe: Recipe, corpus: Corpus, data: TrainingData) -> TrainingData:
    data = replace(data, info=corpus.info, pairs=[], dev_pairs=[], lacks=frozenset())
    if "text" in _lacking(corpus):
        return data
    check_dev_metric(recipe, corpus)
    pairs, dev = (
        reported(usable_clips(corpus, split, _PAIRS), corpus, split, split == "train").clips
        for split in ("train", "dev")
    )
    used = sum(len({clip.id for clip in clips}) for clips in (data.train + pairs, data.dev + dev))
    left_out = len(corpus.splits["train"]) + len(corpus.splits["dev"]) - used
    return replace(data, pairs=pairs, dev_pairs=dev, left_out=left_out)
