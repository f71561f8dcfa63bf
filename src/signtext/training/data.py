"""What a recipe takes from a corpus: checked clips, their reader, and the vocabulary."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import FrontEndSettings
from signtext.corpora.checking import Needs, corpus_warnings
from signtext.corpora.dictionary import Dictionary
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.corpora.twins import find_twins
from signtext.evaluation.inputs import ClipReader, reported, screen
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.metrics.scoring import score_text
from signtext.models.prior import GlossPrior
from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.rules import RULES_FILE
from signtext.text.subwords import Subwords
from signtext.text.truecasing import Truecaser
from signtext.training.recipe import Recipe
from signtext.translation.model import Model
from signtext.translation.vocabulary import Vocabulary, Writing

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


def needs_of(recipe: Recipe, reader: ClipReader) -> Needs:
    rows_per_step = recipe.network.rows_per_step
    return Needs(
        reader.wanted,
        text=bool(recipe.stages[-1].network.decoder_layers),
        glosses=recipe.network.gloss_head != "none",
        width=reader.reads.width or None if reader.reads else None,
        steps_per_second=reader.reads.rate / rows_per_step if reader.reads else None,
        rows_per_step=rows_per_step,
    )


def training_data(recipe: Recipe, corpus: Corpus, store: FeatureStore) -> TrainingData:
    if recipe.stages[-1].network.decoder_layers:
        # A metric that the protocol lacks should fail now, not at the first dev scoring.
        score_text([""], [""], corpus.info.protocol, only=recipe.stages[-1].training.dev_metric)
    for warning in corpus_warnings(corpus):
        log.warning("warning: %s", warning)
    reads = None
    if recipe.input != "glosses":
        reads = FrontEndSettings(recipe.input, recipe.rate or front_end(recipe.input).rate, 0)
    if corpus.info.composed and recipe.input not in ("hands", "glosses"):
        raise SigntextError(f"a composed corpus has hands and glosses, and no {recipe.input} input")

    reader = ClipReader(reads, store)
    needs = needs_of(recipe, reader)
    train = reported(screen(corpus, "train", needs, reader), corpus, "train")
    if reads is not None:
        reader = ClipReader(replace(reads, width=reader.width(train.clips[0])), store)
    dev = screen(corpus, "dev", needs_of(recipe, reader), reader)
    reported(dev, corpus, "dev", required=False)
    if recipe.network.gloss_head == "spans":
        _require_spans(corpus, train.clips)

    reads_glosses = reads is None or recipe.cascade is not None
    rules = corpus.folder / RULES_FILE if corpus.info.composed and reads_glosses else None
    vocabulary = _learn_vocabulary(recipe, train.clips, reads_glosses, rules)
    left_out = len(train.left_out) + len(dev.left_out)
    return TrainingData(
        corpus.info, train.clips, train.clips, dev.clips, left_out, reader, vocabulary, rules
    )


def _require_spans(corpus: Corpus, clips: list[Clip]) -> None:
    for clip in clips:
        if not (clip.gloss_spans or clip.dictionary):
            problem = f'clip {clip.id} has no gloss_spans; set network.gloss_head to "ctc"'
            raise InputError(corpus.folder, problem)


def _learn_vocabulary(
    recipe: Recipe, clips: list[Clip], reads_glosses: bool, rules: Path | None
) -> Vocabulary:
    recognises = recipe.network.gloss_head != "none"
    sentences = [clip.glosses or () for clip in clips] if recognises or reads_glosses else []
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
        sources = map(" ".join, sentences if reads_glosses else ())
        subwords = Subwords.learn([*texts, *sources], recipe.subwords.kind, recipe.subwords.size)
        writing = Writing(subwords, Truecaser.learn(texts))
    lexicon = Lexicon(glosses, load_rules(rules)) if rules else None
    return Vocabulary(glosses, prior, writing, lexicon, tuple(sorted(twins)))
