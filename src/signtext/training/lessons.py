"""A user's corrected lines as lessons for a recogniser: which signs they hold, and when."""

from collections.abc import Sequence
from dataclasses import replace

from signtext.core.clip import Clip
from signtext.corpora.checking import Screened
from signtext.evaluation.inputs import ClipReader
from signtext.text.lexicon import Lexicon
from signtext.text.words import gloss_token
from signtext.translation.model import Model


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
