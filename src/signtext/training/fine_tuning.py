"""Training data for a model that exists already: pseudo-labels, replay and a grown vocabulary."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from signtext.bundle.description import WEIGHTS_FILE, Description
from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.checks.extents import stride_warnings
from signtext.corpora.checks.screening import Screened
from signtext.corpora.dataset import ClipReader, reported, screen
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.features.store import FeatureStore
from signtext.formats.hashing import content_hash
from signtext.models.settings import SearchSettings
from signtext.text.lexicon import Lexicon
from signtext.text.rules import RULES_FILE
from signtext.text.words import gloss_token
from signtext.training.data import (
    TrainingData,
    grown_vocabulary,
    needs_of,
    paraphrases_of,
    reader_for,
)
from signtext.training.recipe import Recipe
from signtext.translation.model import Model

log = logging.getLogger(__name__)


def as_lessons(screened: Screened, base: Model, reader: ClipReader) -> Screened:
    """Each clip with a gloss and a span for every sign, or the reason why it cannot have them."""
    found = {clip.id: _lesson(clip, base, reader) for clip in screened.clips}
    reasons = {id: lesson for id, lesson in found.items() if isinstance(lesson, str)}
    clips = [lesson for lesson in found.values() if isinstance(lesson, Clip)]
    return Screened(clips, screened.left_out | reasons)


def _lesson(clip: Clip, base: Model, reader: ClipReader) -> Clip | str:
    known, lexicon = base.vocabulary.ids, base.vocabulary.lexicon
    glosses = tuple(g if g in known else gloss_token(g) for g in clip.glosses or ())
    if clip.dictionary or (clip.gloss_spans and len(glosses) > 1):
        return replace(clip, glosses=glosses)
    # The model finds where signs are even when it does not know them.
    rows = reader.rows(clip)
    [reading] = base.stages[0].run([rows.values])
    step = base.stages[0].engine.settings.rows_per_step / rows.rate
    # A backbone's row shows the middle of its window, and a span is in the video's own time.
    delay = (
        reader.backbone.settings.delay(reader.reads.rate) if reader.backbone and reader.reads else 0
    )
    start = rows.start + delay
    spans = [(start + s.start * step, start + s.end * step) for s in reading.signs or ()]
    if not glosses and clip.text and lexicon:
        glosses = _from_text(clip.text, reading.glosses or (), lexicon)
    if not glosses:
        return "its signs cannot be told from its text; give its glosses (Signs, on the page)"
    if len(glosses) == 1:
        spans = [(spans[0][0], spans[-1][1]) if spans else (start, rows.end + delay)]
    if len(spans) != len(glosses):
        return "the model finds more or fewer signs than it has glosses; record them one by one"
    return replace(clip, glosses=glosses, gloss_spans=tuple(spans))


def _from_text(text: str, recognised: Sequence[str], lexicon: Lexicon) -> tuple[str, ...]:
    """One word names its sign. Several do where half of them were recognised in their places."""
    signed = lexicon.sign(text)
    words = signed.glosses or tuple(map(gloss_token, lexicon.content_words(text)))
    if len(words) == 1:
        return words
    if lexicon.keeps_meaning(text, recognised):
        return tuple(recognised)

    def agreement(order: tuple[str, ...]) -> int:
        return sum(map(str.__eq__, order, recognised)) if len(order) == len(recognised) else 0

    best = max(words, signed.in_text_order, key=agreement)
    return best if 2 * agreement(best) >= len(best) else ()


_REPLAYED_SENTENCES = 1500
_LESSON_SHARE = 0.25


def fine_tuning_data(
    recipe: Recipe, corpus: Corpus, store: FeatureStore, base: Model, folder: Path
) -> TrainingData:
    old, info = base.description, corpus.info
    _check_languages(old, corpus)
    for warning in stride_warnings(chain(*corpus.splits.values())):
        log.warning("warning: %s", warning)
    reader = reader_for(recipe, old.front_end, store, base.backbone)
    needs = needs_of(recipe, reader)

    def usable(split: str) -> Screened:
        if not old.taught_by_spans:
            return screen(corpus, split, needs, reader)
        readable = screen(corpus, split, replace(needs, text=False, glosses=False), reader)
        return as_lessons(readable, base, reader)

    screened = reported(usable("train"), corpus, "train")
    held_out = reported(usable("dev"), corpus, "dev", required=False)
    train, dev = screened.clips, held_out.clips

    paraphrases = paraphrases_of(recipe, train)
    reworded = [text for texts in paraphrases.values() for text in texts]
    vocabulary = grown_vocabulary(base.vocabulary, train, reworded, takes_glosses=bool(old.glosses))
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
    left_out = len(screened.left_out) + len(held_out.left_out)
    parts = train, pairs, dev, left_out, reader, vocabulary, rules, base, paraphrases
    return TrainingData(info, *parts, base_digest=content_hash(folder / WEIGHTS_FILE))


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
        if not reading.bare
    ]
    repeats = max(1, round(_LESSON_SHARE * len(replayed) / max(1, len(lessons))))
    return lessons * min(repeats, 20) + replayed
