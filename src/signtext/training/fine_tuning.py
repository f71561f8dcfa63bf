"""Training data for a model that exists already: its vocabulary grows, and none of it is lost."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.checking import Needs
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.evaluation.inputs import ClipReader, screen
from signtext.features.store import FeatureStore
from signtext.models.settings import SearchSettings
from signtext.text.lexicon import Lexicon
from signtext.text.truecasing import Truecaser
from signtext.text.words import gloss_token
from signtext.training.data import TrainingData, needs_of
from signtext.training.recipe import Recipe
from signtext.translation.folder import RULES_FILE
from signtext.translation.model import Model
from signtext.translation.vocabulary import Vocabulary, Writing

log = logging.getLogger(__name__)

_REPLAYED_SENTENCES = 1500
_LESSON_SHARE = 0.25


def fine_tuning_data(
    recipe: Recipe, corpus: Corpus, store: FeatureStore, base: Model, folder: Path
) -> TrainingData:
    old, info = base.description, corpus.info
    for ours, theirs in [
        (old.sign_language, info.sign_language),
        (old.written_language, info.written_language),
    ]:
        if ours != theirs and "und" not in (ours, theirs):
            raise InputError(corpus.folder, f"is in {theirs}, and the model {old.name} in {ours}")
    reader = ClipReader(old.front_end, store)
    needs = replace(needs_of(recipe, reader), width=reader.reads and reader.reads.width)
    if old.taught_by_spans:
        needs = Needs(reader.wanted, text=False, glosses=True, width=needs.width)
    splits = {name: [_glossed(c, base) for c in clips] for name, clips in corpus.splits.items()}
    corpus = replace(corpus, splits=splits)
    screened = screen(corpus, "train", needs, reader)
    train = screened.clips
    if old.taught_by_spans:
        train = [_timed(clip, base, reader) for clip in train]
    dev = screen(corpus, "dev", needs, reader).clips if splits["dev"] else []

    vocabulary = _grown(base.vocabulary, train, takes_glosses=bool(old.glosses))
    new = vocabulary.glosses[len(old.glosses) :]
    log.info(
        "New signs: %d%s",
        len(new),
        f" ({' '.join(new[:10])}{' ...' * (len(new) > 10)})" * bool(new),
    )
    rules = folder / RULES_FILE if vocabulary.lexicon else None
    lessons = [clip for clip in train if clip.text]
    if vocabulary.lexicon:
        sentence = vocabulary.lexicon.one_sign_sentence
        lessons += [Clip(gloss, text=sentence(gloss), glosses=(gloss,)) for gloss in new]
    pairs = _with_replay(lessons, base, recipe.seed) if recipe.cascade else train
    info = _inherited(info, base)
    return TrainingData(
        info, train, pairs, dev, len(screened.left_out), reader, vocabulary, rules, base
    )


def _inherited(info: CorpusInfo, base: Model) -> CorpusInfo:
    old = base.description
    return replace(
        info,
        sign_language=old.sign_language,
        written_language=old.written_language,
        terms=f"{old.terms} Fine-tuned from {old.name} on {info.name}: {info.terms}",
    )


def _glossed(clip: Clip, base: Model) -> Clip:
    """Glosses as the model spells them. A line corrected to one word names its sign."""
    glosses, lexicon = clip.glosses, base.vocabulary.lexicon
    if not glosses and clip.text and lexicon:
        glosses = lexicon.sign(clip.text).glosses or tuple(lexicon.content_words(clip.text))
        # The order of several signs cannot be told from the text.
        glosses = glosses if len(glosses) == 1 else None
    known = base.vocabulary.ids
    return replace(
        clip, glosses=glosses and tuple(g if g in known else gloss_token(g) for g in glosses)
    )


def _timed(clip: Clip, base: Model, reader: ClipReader) -> Clip:
    """The model finds where signs are even when it does not know them."""
    if clip.dictionary or not clip.glosses or (clip.gloss_spans and len(clip.glosses) > 1):
        return clip
    rows = reader.rows(clip)
    step = base.stages[0].network.settings.rows_per_step / rows.rate
    signs = base.stages[0].run([rows.values])[0].signs or ()
    spans = [(rows.start + sign.start * step, rows.start + sign.end * step) for sign in signs]
    if len(clip.glosses) == 1:
        spans = [(spans[0][0], spans[-1][1]) if spans else (rows.start, rows.end)]
    if len(spans) != len(clip.glosses):
        log.warning(
            "warning: clip %s has %d glosses but seems to hold %d signs; only its text is learnt",
            clip.id,
            len(clip.glosses),
            len(spans),
        )
        return clip
    return replace(clip, gloss_spans=tuple(spans))


def _grown(old: Vocabulary, clips: list[Clip], takes_glosses: bool) -> Vocabulary:
    """New glosses and pieces go last, so that the old ones keep their weights."""
    sentences = [clip.glosses for clip in clips if clip.glosses and takes_glosses]
    glosses = (*old.glosses, *sorted(set().union(*sentences) - set(old.glosses)))
    grown = replace(
        old, glosses=glosses, lexicon=old.lexicon and Lexicon(glosses, old.lexicon.rules)
    )
    if old.prior:
        ids = ([grown.ids[gloss] for gloss in sentence] for sentence in sentences)
        grown = replace(grown, prior=old.prior.extended(ids, len(glosses)))
    if old.writing:
        texts = [clip.text for clip in clips if clip.text]
        subwords = old.writing.subwords.extended([*texts, *map(" ".join, sentences)])
        forms = Truecaser.learn(texts).forms | old.writing.truecaser.forms
        grown = replace(
            grown, writing=Writing(subwords, replace(old.writing.truecaser, forms=forms))
        )
    return grown


def _with_replay(lessons: list[Clip], base: Model, seed: int) -> list[Clip]:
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
        if reading.text_probability < 1
    ]
    repeats = max(1, round(_LESSON_SHARE * len(replayed) / max(1, len(lessons))))
    return lessons * min(repeats, 20) + replayed
