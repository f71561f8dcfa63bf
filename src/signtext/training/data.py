"""What a recipe takes from a corpus: checked clips, their reader, and the vocabulary."""

import logging
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import FrontEndSettings
from signtext.corpora.checking import Needs, corpus_warnings
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.engines.torch_engine import TorchEngine
from signtext.evaluation.inputs import ClipReader, reported, screen
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.metrics.scoring import score_text
from signtext.models.network import Network
from signtext.rephrasing.files import read_paraphrases
from signtext.text.rules import RULES_FILE
from signtext.training.settings import Recipe, StageRecipe
from signtext.training.vocabularies import learn_vocabulary
from signtext.translation.model import Model
from signtext.translation.vocabulary import Vocabulary

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TrainingData:
    info: CorpusInfo
    train: list[Clip]
    pairs: list[Clip]
    """What a cascade's second network learns from."""
    dev: list[Clip]
    left_out: int
    reader: ClipReader
    vocabulary: Vocabulary
    rules: Path | None
    """The rules that composed the corpus, for a model that translates glosses."""
    base: Model | None = None
    """The model to start from."""
    paraphrases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Of the training texts."""
    base_digest: str = ""
    """Of that model's weights."""

    def base_network(self, stage: int) -> Network | None:
        if self.base is None:
            return None
        engine = self.base.stages[stage].engine
        assert isinstance(engine, TorchEngine)
        return engine.network

    def reader_of(self, stage: int) -> ClipReader:
        return ClipReader(None, self.reader.store) if stage else self.reader

    def clips_of(self, stage: int) -> list[Clip]:
        return self.pairs if stage else self.train

    def dev_of(self, stage: StageRecipe) -> list[Clip]:
        return [clip for clip in self.dev if clip.text or not stage.network.decoder_layers]


def needs_of(recipe: Recipe, reader: ClipReader) -> Needs:
    rows_per_step = recipe.network.rows_per_step
    looks_per_step = rows_per_step * (reader.backbone.settings.stride if reader.backbone else 1)
    return Needs(
        reader.wanted,
        text=bool(recipe.stages[-1].network.decoder_layers),
        glosses=recipe.network.gloss_head != "none",
        width=reader.reads.width or None if reader.reads else None,
        steps_per_second=reader.reads.rate / looks_per_step if reader.reads else None,
        rows_per_step=rows_per_step,
    )


def reader_for(
    recipe: Recipe, reads: FrontEndSettings | None, store: FeatureStore, backbone: "Backbone | None"
) -> ClipReader:
    stages = recipe.backbone.trained_stages
    if backbone:
        backbone.train_last(stages)
    return ClipReader(reads, store, backbone, backbone.settings if backbone and stages else None)


def paraphrases_of(recipe: Recipe, clips: list[Clip]) -> dict[str, tuple[str, ...]]:
    """Those of the training texts alone, whatever else the file holds."""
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


def training_data(
    recipe: Recipe, corpus: Corpus, store: FeatureStore, device: torch.device
) -> TrainingData:
    if recipe.stages[-1].network.decoder_layers:
        # A metric that the protocol lacks should fail now, not at the first dev scoring.
        score_text([""], [""], corpus.info.protocol, only=recipe.stages[-1].training.dev_metric)
    for warning in corpus_warnings(corpus, typed=recipe.input == "glosses"):
        log.warning("warning: %s", warning)
    if corpus.info.composed and recipe.input not in ("hands", "glosses"):
        raise SigntextError(f"a composed corpus has hands and glosses, and no {recipe.input} input")
    reads = backbone = None
    if settings := recipe.backbone_settings:
        from signtext.models.backbones.backbone import Backbone

        backbone = Backbone(settings)
        backbone.load_published(recipe.backbone.weights)
        backbone.to(device)
    if recipe.input != "glosses":
        reads = FrontEndSettings(recipe.input, recipe.rate or front_end(recipe.input).rate, 0)

    reader = reader_for(recipe, reads, store, backbone)
    rows = recipe.training.fewest_rows, recipe.training.most_rows or math.inf
    needs = replace(needs_of(recipe, reader), rows=rows)
    train = reported(screen(corpus, "train", needs, reader), corpus, "train")
    if reads is not None:
        reader = replace(reader, reads=replace(reads, width=reader.width(train.clips[0])))
    dev = screen(corpus, "dev", needs_of(recipe, reader), reader)
    reported(dev, corpus, "dev", required=False)
    if recipe.network.gloss_head == "spans":
        _require_spans(corpus, train.clips)

    rules = corpus.folder / RULES_FILE if corpus.info.composed and recipe.reads_glosses else None
    paraphrases = paraphrases_of(recipe, train.clips)
    reworded = [text for texts in paraphrases.values() for text in texts]
    vocabulary = learn_vocabulary(recipe, corpus.info, train.clips, reworded, rules)
    left_out = len(train.left_out) + len(dev.left_out)
    parts = train.clips, train.clips, dev.clips, left_out, reader, vocabulary, rules
    return TrainingData(corpus.info, *parts, paraphrases=paraphrases)


def _require_spans(corpus: Corpus, clips: list[Clip]) -> None:
    for clip in clips:
        if not (clip.gloss_spans or clip.dictionary):
            problem = f'clip {clip.id} has no gloss_spans; set network.gloss_head to "ctc"'
            raise InputError(corpus.folder, problem)
