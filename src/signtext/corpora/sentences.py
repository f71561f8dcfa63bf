"""From subtitle cues, which are cut to fit a screen, to the sentences that a signer signs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from signtext.core.accounting import Unused
from signtext.corpora.cue_labels import signed_words
from signtext.formats.subtitles import Cue

LONGEST_PAUSE = 3.0
LONGEST_SENTENCE = 20.0
_BREATH = 0.5

_STOP = re.compile(r"""(?:[.!?…؟।]+["'”’»“«]*(?=\s|$)|[。！？]+[」』”]*)""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Dra|Prof|St|Sr|Sra|Mme|Nr|vs|bzw|ca)|\b\w\.\w|\b[A-HJ-Z])\.$"
)
_ELLIPSES = ("...", "…")


@dataclass(frozen=True, slots=True)
class Sentence:
    start: float
    end: float
    text: str
    after_loss: bool = field(default=False, compare=False)
    """Whether words are missing before it, so that it continues nothing."""
    cues: int = field(default=1, compare=False)


def spoken(cues: list[Cue], unused: Unused | None = None) -> list[Sentence]:
    """Each cue's words, without sound labels and speakers' names. A cue with none is left out."""
    unused = unused or Unused()
    pieces, after_loss = [], False
    for cue, text in zip(cues, signed_words(cues, unused), strict=True):
        after_loss |= cue.after_loss
        if cue.styled:
            unused.add("cues whose markup was removed", cue.place)
        if any(map(str.isalnum, text)):
            pieces.append(Sentence(cue.start, cue.end, text, after_loss))
            after_loss = False
        else:
            unused.add("cues left out, which hold no words to sign", cue.place)
    return pieces


def is_punctuated(pieces: list[Sentence]) -> bool:
    """Whether statements end in full stops. Many who write none still write ? and !."""
    texts = [piece.text for piece in pieces]
    if 10 * sum(map(_has_full_stop, texts)) < len(texts):
        return False
    # In a file with a stray stop or two, capitals begin many cues that follow none.
    stopped = [
        bool(_STOP.search(before[-3:]) or before.endswith((",", ";", ":")))
        for before, after in pairwise(texts)
        if after[0].isupper() and not after.isupper() and not before.endswith(("?", "!"))
    ]
    return len(stopped) < 3 or 3 * sum(stopped) >= len(stopped)


def merged(pieces: list[Sentence]) -> list[Sentence]:
    """Join each piece to the one before, unless that ended a sentence or a limit is passed."""
    cased = any(not piece.text.islower() for piece in pieces)
    punctuated = is_punctuated(pieces)
    runs: list[list[Sentence]] = []
    for piece in _cut_at_last_stop(pieces, cased) if punctuated else pieces:
        if (
            runs
            and (punctuated or piece.text[0].islower())
            and _runs_on(runs[-1][-1], piece, cased)
            and piece.end - runs[-1][0].start <= LONGEST_SENTENCE
        ):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    sentences = []
    for run in runs:
        # Without full stops, only a capital and a closing mark show that cues are one sentence.
        whole = punctuated or (run[0].text[0].isupper() and _STOP.search(run[-1].text[-3:]))
        sentences += [_joined(run)] if whole else run
    return sentences


def _joined(run: list[Sentence]) -> Sentence:
    texts = [piece.text for piece in run]
    texts[:-1] = (re.sub(r"(\.\.\.|…)$", "", text).rstrip() for text in texts[:-1])
    texts[1:] = (re.sub(r"^(\.\.\.|…)", "", text).lstrip() for text in texts[1:])
    return Sentence(run[0].start, max(piece.end for piece in run), " ".join(texts), cues=len(run))


def _has_full_stop(text: str) -> bool:
    return any(
        stop[0][0] in ".。।"
        and not stop[0].startswith("..")
        and not _ABBREVIATION.search(text[max(0, stop.end() - 20) : stop.end()])
        for stop in _STOP.finditer(text)
    )


def _ends_sentence(before: str, after: str, cased: bool) -> bool:
    tail = before[-20:]
    if not any(stop.end() == len(tail) for stop in _STOP.finditer(tail)) or _ABBREVIATION.search(
        tail
    ):
        return False
    if tail.endswith(_ELLIPSES) and after.startswith(_ELLIPSES):
        return False
    return not (cased and after[:1].islower())


def _runs_on(piece: Sentence, following: Sentence, cased: bool) -> bool:
    pause = following.start - piece.end
    if pause > LONGEST_PAUSE or following.after_loss:
        return False
    # A stop before a small letter may be an abbreviation's, but nobody pauses after one.
    by_case = cased and (pause < _BREATH or piece.text.endswith(_ELLIPSES))
    return not _ends_sentence(piece.text, following.text, by_case)


def _cut_at_last_stop(pieces: list[Sentence], cased: bool) -> Iterator[Sentence]:
    """Cut a cue in which a sentence begins that the next cue continues.

    The time of the cut is estimated from the letters on each side, so other cues stay whole.
    """
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        text = piece.text
        cuts = [
            stop.end()
            for stop in _STOP.finditer(text[:-1])
            if _ends_sentence(text[: stop.end()], text[stop.end() :].lstrip(), cased)
            # A number and a period is as often an ordinal: "am 3. Mai".
            and not re.search(r"\b\d{1,2}\.$", text[max(0, stop.end() - 4) : stop.end()])
            and any(map(str.isalnum, text[stop.end() :]))
        ]
        if cuts and following and _runs_on(piece, following, cased):
            time = round(piece.start + (piece.end - piece.start) * cuts[-1] / len(text), 3)
            yield replace(piece, end=time, text=text[: cuts[-1]])
            yield Sentence(time, piece.end, text[cuts[-1] :].lstrip())
        else:
            yield piece
