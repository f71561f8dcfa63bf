"""Labels that a model gives to clips: the glosses that it recognises, and their spans."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from signtext.core.clip import Clip
from signtext.corpora.checks.screening import Screened
from signtext.corpora.dataset import ClipReader
from signtext.system.workers import progress_bar
from signtext.text.lexicon import Lexicon
from signtext.text.words import gloss_token
from signtext.training.augmentation import Augmenter
from signtext.translation.model import Model, Stage

_AT_ONCE = 32


def with_pseudo_labels(screened: Screened, base: Model, reader: ClipReader) -> Screened:
    """Each clip with a gloss and a span for every sign, or the reason why it cannot have them."""
    found = {clip.id: _labelled(clip, base, reader) for clip in screened.clips}
    reasons = {id: labelled for id, labelled in found.items() if isinstance(labelled, str)}
    clips = [labelled for labelled in found.values() if isinstance(labelled, Clip)]
    return Screened(clips, screened.left_out | reasons)


def as_recognised(
    clips: Sequence[Clip], recogniser: Stage, augmenter: Augmenter, seed: int
) -> list[Clip]:
    """Clips with a recogniser's glosses, from which a translator learns to cope with its errors.

    A composed line has no recording, so `augmenter` draws it once.
    """
    rng, recognised = np.random.default_rng(seed), []
    with progress_bar() as bar:
        for first in bar.track(range(0, len(clips), _AT_ONCE), description="Recognising"):
            some = clips[first : first + _AT_ONCE]
            readings = recogniser.run([augmenter.draw(clip, rng).rows for clip in some])
            pairs = zip(some, readings, strict=True)
            recognised += [replace(clip, glosses=reading.glosses) for clip, reading in pairs]
    return recognised


def _labelled(clip: Clip, base: Model, reader: ClipReader) -> Clip | str:
    known, lexicon = base.vocabulary.ids, base.vocabulary.lexicon
    glosses = tuple(g if g in known else gloss_token(g) for g in clip.glosses or ())
    if clip.dictionary or (clip.gloss_spans and len(glosses) > 1):
        return replace(clip, glosses=glosses)
    # The model finds where signs are even when it does not know them.
    rows = reader.rows(clip)
    [reading] = base.stages[0].run([rows.values])
    timebase = reader.front_end.timebase(rows, base.stages[0].engine.settings.rows_per_step)
    # `timebase.seconds` would round them, and stored runs are known by these exact values.
    start, step = timebase.start, timebase.step_seconds
    spans = [(start + s.start * step, start + s.end * step) for s in reading.signs or ()]
    if not glosses and clip.text and lexicon:
        glosses = _from_text(clip.text, reading.glosses or (), lexicon)
    if not glosses:
        return "its signs cannot be told from its text; give its glosses (Signs, on the page)"
    if len(glosses) == 1:
        spans = [(spans[0][0], spans[-1][1]) if spans else (start, timebase.end)]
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
