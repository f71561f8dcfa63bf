"""What a recipe takes from a corpus: checked clips, their reader, and the vocabulary."""

import filecmp
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from signtext.bundle.takes import Example
from signtext.bundle.vocabulary import Vocabulary
from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import Features, FrontEndSettings
from signtext.corpora.checks.screening import Needs, corpus_warnings
from signtext.corpora.composing.dictionary import Dictionary
from signtext.corpora.dataset import ClipReader, reported, screen
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.engines.torch_engine import TorchEngine
from signtext.features.front_ends import front_end, front_end_for
from signtext.features.store import FeatureStore
from signtext.metrics.scoring import score_text
from signtext.models.backbones.settings import BackboneSettings
from signtext.models.network import Network
from signtext.rephrasing.files import read_paraphrases
from signtext.text.rules import RULES_FILE
from signtext.training.augmentation import Augmenter
from signtext.training.objectives import objectives_of
from signtext.training.objectives.objective import Objective
from signtext.training.settings import Recipe, StageRecipe, TrainingSettings
from signtext.training.transfer import PretrainedEncoder
from signtext.training.vocabulary import learn_vocabulary
from signtext.translation.model import Model

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class StageData:
    """What one network learns from one corpus."""

    clips: Sequence[Clip]
    reader: ClipReader
    vocabulary: Vocabulary
    dev: Sequence[Clip] = ()
    paraphrases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dictionaries: Mapping[Path, Dictionary] = field(default_factory=dict)
    backbone: "Backbone | None" = None
    info: CorpusInfo = field(default_factory=lambda: CorpusInfo(""))
    lacks: frozenset[str] = frozenset()
    weight: float | None = None

    def objectives(self, stage: StageRecipe) -> list[Objective]:
        """Those of the network's objectives for which the corpus has labels."""
        wanted = objectives_of(stage.network, stage.training)
        return [objective for objective in wanted if objective.label not in self.lacks]

    @property
    def learning_backbone(self) -> "Backbone | None":
        """The backbone, if it is trained with the network. A frozen one is part of the front
        end."""
        return self.backbone if self.backbone and self.backbone.learns else None

    @property
    def frames(self) -> BackboneSettings | None:
        """The windows in which the network reads its sources, if those are frames."""
        return backbone.settings if (backbone := self.learning_backbone) else None

    def augmenter(self, settings: TrainingSettings) -> Augmenter:
        return Augmenter(self.clips, self.reader, self.vocabulary, settings, self.dictionaries)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingData:
    info: CorpusInfo
    train: list[Clip]
    pairs: list[Clip]
    """What a cascade's second network learns from."""
    dev: list[Clip]
    dev_pairs: list[Clip] | None = None
    """What that network is scored on, if not the same clips as the first."""
    lacks: frozenset[str] = frozenset()
    """The kinds of label, "text" or "glosses", that only the run's other corpora have."""
    weight: float | None = None
    """Its weight among several corpora, if the user gave one."""
    left_out: int
    reader: ClipReader
    backbone: "Backbone | None"
    dictionaries: Mapping[Path, Dictionary]
    """The dictionaries that composed clips are drawn from."""
    vocabulary: Vocabulary
    rules: Path | None
    """The rules that composed the corpus, for a model that translates glosses."""
    paraphrases: dict[str, tuple[str, ...]]
    """The paraphrases of each training text."""
    base: Model | None = None
    """The model to start from."""
    examples: list[Example] | None = None
    """What its recogniser is taught in place of being trained, if it can be taught signs so."""
    encoder: PretrainedEncoder | None = None
    """The encoder to start from, where the rest of the first network is new."""
    base_digest: str = ""
    """A digest of the weights of either."""

    def base_network(self, stage: int) -> Network | None:
        """The network that this stage goes on from whole."""
        if self.base is None or (self.encoder and not stage):
            return None
        engine = self.base.stages[stage].engine
        assert isinstance(engine, TorchEngine)
        return engine.network

    def of_stage(self, index: int, stage: StageRecipe) -> StageData:
        reworded = self.paraphrases if stage.network.decoder_layers else {}
        if index:
            dev = self.dev if self.dev_pairs is None else self.dev_pairs
            reader = ClipReader(None, self.reader.store)
            own = StageData(self.pairs, reader, self.vocabulary, dev, reworded)
        else:
            reading = self.dictionaries, self.backbone
            own = StageData(self.train, self.reader, self.vocabulary, self.dev, reworded, *reading)
        own = replace(own, info=self.info, lacks=self.lacks, weight=self.weight)
        return replace(own, dev=[*filter(own.objectives(stage)[-1].can_score, own.dev)])


def training_data(
    recipe: Recipe,
    corpus: Corpus,
    store: FeatureStore,
    device: torch.device,
    encoder: PretrainedEncoder | None = None,
) -> TrainingData:
    backbone = backbone_for(recipe, device, encoder)
    reads = encoder.description.front_end if encoder else None
    screened = screened_data(recipe, corpus, store, backbone, reads)
    return with_vocabulary(recipe, [screened], encoder)[0]


def screened_data(
    recipe: Recipe,
    corpus: Corpus,
    store: FeatureStore,
    backbone: "Backbone | None",
    settled: FrontEndSettings | None,
    lacks: frozenset[str] = frozenset(),
) -> TrainingData:
    """With no vocabulary yet. Its rows must be as `settled` by an encoder or by another corpus."""
    if "text" not in lacks:
        check_dev_metric(recipe, corpus)
    for warning in corpus_warnings(corpus, typed=recipe.takes_typed_glosses):
        log.warning("warning: %s", warning)
    reads = None
    if not recipe.takes_typed_glosses:
        front = front_end(recipe.input)
        if corpus.info.composed and not front.from_hands:
            problem = f"a composed corpus has hands and glosses, and no {recipe.input} input"
            raise SigntextError(problem)
        reads = FrontEndSettings(recipe.input, recipe.rate or front.rate, 0)
    reads = settled or reads
    reader = reader_for(recipe, reads, store, backbone)

    rows = recipe.training.fewest_rows, recipe.training.most_rows or math.inf
    needs = replace(needs_of(recipe, reader, lacks), rows=rows)
    needs = replace(needs, longest_seconds=recipe.training.longest_seconds or math.inf)
    train = reported(screen(corpus, "train", needs, reader), corpus, "train")
    if reads is not None:
        width = backbone.width if backbone else _row_width(reader, train.clips[0])
        reader = replace(reader, reads=replace(reads, width=width))
    dev = screen(corpus, "dev", needs_of(recipe, reader, lacks), reader)
    reported(dev, corpus, "dev", required=False)
    for objective in objectives_of(recipe.network, recipe.training):
        if objective.label not in lacks:
            objective.check(corpus, train.clips)

    rules = corpus.folder / RULES_FILE if corpus.info.composed and recipe.reads_glosses else None
    return TrainingData(
        info=corpus.info,
        train=train.clips,
        pairs=train.clips,
        dev=dev.clips,
        left_out=len(train.left_out) + len(dev.left_out),
        reader=reader,
        backbone=backbone,
        dictionaries=dictionaries_of(train.clips + dev.clips) if reads else {},
        vocabulary=Vocabulary(),
        rules=rules,
        paraphrases={},
        lacks=lacks,
    )


def with_vocabulary(
    recipe: Recipe, corpora: Sequence[TrainingData], encoder: PretrainedEncoder | None
) -> list[TrainingData]:
    """Each corpus's data with what a run's corpora share. Its vocabulary writes its language."""
    # Rules hold the text to a composed corpus's grammar, which no other corpus keeps to.
    rules = corpora[0].rules
    for data in corpora[1:]:
        rules = rules if rules and data.rules and filecmp.cmp(rules, data.rules, False) else None
    texts: dict[str, list[Clip]] = {}
    for data in corpora:
        if data.pairs and "text" not in data.lacks:
            texts.setdefault(data.info.written_language, []).extend(data.pairs)
    paraphrases = paraphrases_of(recipe, [*chain(*texts.values())])
    vocabulary = learn_vocabulary(
        recipe,
        [clip for data in corpora for clip in data.train],
        texts,
        [text for texts in paraphrases.values() for text in texts],
        rules,
        {path: each for data in corpora for path, each in data.dictionaries.items()},
    )
    return [
        replace(
            data,
            vocabulary=vocabulary.in_language(data.info.written_language),
            rules=rules,
            paraphrases=paraphrases,
            encoder=encoder,
            base_digest=encoder.digest if encoder else "",
        )
        for data in corpora
    ]


def check_dev_metric(recipe: Recipe, corpus: Corpus) -> None:
    """A metric that the protocol lacks should fail now, not at the first dev scoring."""
    if recipe.stages[-1].network.decoder_layers:
        score_text([""], [""], corpus.info.protocol, only=recipe.stages[-1].training.dev_metric)


def reader_for(
    recipe: Recipe, reads: FrontEndSettings | None, store: FeatureStore, backbone: "Backbone | None"
) -> ClipReader:
    """The clip reader: it gives frames if the recipe trains a backbone, and otherwise rows."""
    if backbone:
        backbone.train_last(recipe.backbone.trained_stages)
        if backbone.learns:
            from signtext.features.backbones import frames_front_end

            return ClipReader(reads, store, frames_front_end(backbone.settings))
    return ClipReader(reads, store, front_end_for(reads, backbone) if reads else None)


def needs_of(recipe: Recipe, reader: ClipReader, lacks: frozenset[str] = frozenset()) -> Needs:
    rows_per_step = recipe.network.rows_per_step
    needs = Needs(reader.wanted, text=False, glosses=False, rows_per_step=rows_per_step)
    if reads := reader.reads:
        rows = Features(np.empty(0, np.float32), reads.rate / reader.front_end.stride)
        timebase = replace(reader.front_end.timebase(rows, rows_per_step), start=0.0)
        steps_per_second = float(timebase.steps(1.0))
        needs = replace(needs, width=reads.width or None, steps_per_second=steps_per_second)
    for stage in recipe.stages:
        for objective in objectives_of(stage.network, stage.training):
            needs = needs if objective.label in lacks else objective.needs(needs)
    return needs


def dictionaries_of(clips: Iterable[Clip]) -> dict[Path, Dictionary]:
    paths = {clip.dictionary for clip in clips if clip.dictionary}
    return {path: Dictionary.load(path) for path in paths}


def paraphrases_of(recipe: Recipe, clips: list[Clip]) -> dict[str, tuple[str, ...]]:
    """The paraphrases of the training texts alone, whatever else the file holds."""
    if recipe.paraphrases is None:
        return {}
    found = read_paraphrases(recipe.paraphrases)
    used = {clip.text: found[clip.text] for clip in clips if clip.text and found.get(clip.text)}
    if not used:
        problem = "has no paraphrase of any training text; make it with `signtext rephrase CORPUS`"
        raise InputError(recipe.paraphrases, problem)
    covered = sum(clip.text in used for clip in clips)
    log.info("%d of %d training sentences have paraphrases", covered, len(clips))
    return used


def _row_width(reader: ClipReader, clip: Clip) -> int:
    if clip.dictionary is None:
        return reader.rows(clip).values.shape[1]
    front = reader.front_end
    assert front.from_hands is not None
    return front.prepare(front.from_hands(np.full((1, 43, 3), np.nan, np.float32))).shape[1]


def backbone_for(
    recipe: Recipe, device: torch.device, encoder: PretrainedEncoder | None
) -> "Backbone | None":
    """That of the model which gives the encoder, or else the published one."""
    if encoder:
        return encoder.backbone
    if (settings := recipe.backbone_settings) is None:
        return None
    from signtext.models.backbones.backbone import Backbone

    backbone = Backbone(settings)
    backbone.load_published(recipe.backbone.weights)
    return backbone.to(device)
