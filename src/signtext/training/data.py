"""What a recipe takes from a corpus: checked clips, their reader, and the vocabulary."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from signtext.bundle.vocabulary import Vocabulary, Writing
from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import FrontEndSettings
from signtext.corpora.checks.screening import Needs, corpus_warnings
from signtext.corpora.composing.dictionary import Dictionary, find_twins
from signtext.corpora.dataset import ClipReader, reported, screen
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.decoding.prior import GlossPrior
from signtext.engines.torch_engine import TorchEngine
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.metrics.scoring import score_text
from signtext.models.network import Network
from signtext.rephrasing.files import read_paraphrases
from signtext.text.display import Display
from signtext.text.guard import learn_associations
from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.rules import RULES_FILE
from signtext.text.subwords import PretrainedSubwords, Subwords
from signtext.text.truecasing import PackageTruecaser, Truecaser
from signtext.text.words import spellings, spelt
from signtext.training.recipe import Recipe, StageRecipe
from signtext.translation.model import Model

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

log = logging.getLogger(__name__)


def learn_vocabulary(
    recipe: Recipe, info: CorpusInfo, clips: list[Clip], reworded: Sequence[str], rules: Path | None
) -> Vocabulary:
    recognises = recipe.network.gloss_head != "none"
    sentences = [clip.glosses or () for clip in clips] if recognises or recipe.reads_glosses else []
    glosses = tuple(sorted(set().union(*sentences)))
    prior = writing = None
    twins: set[tuple[str, str]] = set()
    if recognises:
        ids = {gloss: index for index, gloss in enumerate(glosses)}
        distinct = ([ids[gloss] for gloss in sentence] for sentence in set(sentences))
        prior = GlossPrior.count(distinct, len(glosses))
        for path in {clip.dictionary for clip in clips if clip.dictionary}:
            twins |= {pair for pair in find_twins(Dictionary.load(path)) if set(pair) <= ids.keys()}
    if recipe.stages[-1].network.decoder_layers:
        texts = [clip.text or "" for clip in clips]
        writing = _writing(recipe, info, texts, reworded, sentences * recipe.reads_glosses)
        writing = replace(writing, language=info.written_language)
        if glosses and not rules:
            writing = _with_associations(writing, clips, glosses)
    lexicon = Lexicon(glosses, load_rules(rules)) if rules else None
    return Vocabulary(glosses, prior, writing, lexicon, tuple(sorted(twins)))


def _with_associations(writing: Writing, clips: Sequence[Clip], glosses: Sequence[str]) -> Writing:
    """With what the guard learns from these clips, beside what it knew."""
    pairs = [(clip.glosses, clip.text) for clip in clips if clip.glosses and clip.text]
    learnt, old = learn_associations(pairs, glosses, writing.language), writing.associations
    return replace(writing, associations=old.extended(learnt) if old else learnt)


def _writing(
    recipe: Recipe,
    info: CorpusInfo,
    texts: list[str],
    reworded: Sequence[str],
    sources: Sequence[Sequence[str]],
) -> Writing:
    spelling = (
        spellings(sorted(set().union(*sources)), texts) if recipe.subwords.respell_glosses else {}
    )
    lines = [*texts, *reworded, *(spelt(glosses, spelling) for glosses in sources)]
    display = Display.learn(texts, info.written_language)
    if name := recipe.stages[-1].network.pretrained:
        # It writes capitals itself.
        return Writing(
            PretrainedSubwords.learn(lines, name), Truecaser({}, False), spelling, display
        )
    subwords = Subwords.learn(lines, recipe.subwords.kind, recipe.subwords.size)
    truecaser = Truecaser.learn(texts) if recipe.truecaser == "learnt" else PackageTruecaser()
    return Writing(subwords, truecaser, spelling, display)


def grown_vocabulary(
    old: Vocabulary, clips: list[Clip], reworded: Sequence[str], takes_glosses: bool
) -> Vocabulary:
    """New glosses and pieces go last, so that the old ones keep their weights."""
    sentences = [clip.glosses for clip in clips if clip.glosses and takes_glosses]
    glosses = (*old.glosses, *sorted(set().union(*sentences) - set(old.glosses)))
    grown = replace(
        old, glosses=glosses, lexicon=old.lexicon and Lexicon(glosses, old.lexicon.rules)
    )
    if old.prior:
        ids = ([grown.ids[gloss] for gloss in sentence] for sentence in sentences)
        grown = replace(grown, prior=old.prior.extended(ids, len(glosses)))
    if writing := old.writing:
        texts = [clip.text for clip in clips if clip.text]
        subwords = writing.subwords.extended([*texts, *reworded, *map(writing.spell, sentences)])
        if isinstance(writing.truecaser, Truecaser) and isinstance(subwords, Subwords):
            writing = replace(writing, truecaser=writing.truecaser.extended(texts))
        if writing.associations:
            writing = _with_associations(writing, clips, glosses)
        grown = replace(grown, writing=replace(writing, subwords=subwords))
    return grown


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
