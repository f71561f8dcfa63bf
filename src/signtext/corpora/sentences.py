"""From subtitle cues, which are cut to fit a screen, to the sentences that a signer signs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from signtext.formats.subtitles import Cue

LONGEST_PAUSE = 3.0
LONGEST_SENTENCE = 20.0

_SOUND = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|（[^（）]*）|(?<!\S)\*[^*]+\*(?!\S)|[♪♫][^♪♫]*[♪♫]?")
_TURN = re.compile(r"^\s*(?:>>+|[-–—](?!\d))\s*")
_LABEL = re.compile(r"([^\W\d_][\w.'’-]*(?: [\w.'’#-]+){0,2})\s*:(?:\s+|$)")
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


def spoken(cues: list[Cue]) -> list[Sentence]:
    """Each cue's words, without sound cues and speaker labels. A cue with none is dropped."""
    lines = [
        [_TURN.sub("", line).strip() for line in _SOUND.sub(" ", "\n".join(cue.lines)).split("\n")]
        for cue in cues
    ]
    # One "Warning: Ice" is a sentence; several lines of that form are a dialogue.
    dialogue = sum(_name_before_colon(line) for cue in lines for line in cue) > 1
    pieces = []
    for cue, cue_lines in zip(cues, lines, strict=True):
        text = " ".join(" ".join(_without_label(line, dialogue) for line in cue_lines).split())
        text = re.sub(r" ([,.])(?= |$)", r"\1", text).lstrip(":, ")
        if cue.end > cue.start and any(map(str.isalnum, text)):
            pieces.append(Sentence(cue.start, cue.end, text))
    return pieces


def is_punctuated(pieces: list[Sentence]) -> bool:
    return 10 * sum(bool(_STOP.search(piece.text)) for piece in pieces) >= len(pieces)


def merged(pieces: list[Sentence]) -> list[Sentence]:
    """Join each piece to the one before, unless that ended a sentence or a limit is passed."""
    cased = any(not piece.text.islower() for piece in pieces)
    sentences: list[Sentence] = []
    for piece in _cut_at_last_stop(pieces, cased):
        last = sentences[-1] if sentences else None
        if last and _runs_on(last, piece, cased) and piece.end - last.start <= LONGEST_SENTENCE:
            before = re.sub(r"(\.\.\.|…)$", "", last.text).rstrip()
            after = re.sub(r"^(\.\.\.|…)", "", piece.text).lstrip()
            sentences[-1] = Sentence(last.start, max(last.end, piece.end), f"{before} {after}")
        else:
            sentences.append(piece)
    return sentences


def _name_before_colon(line: str) -> bool:
    label = _LABEL.match(line)
    return bool(label and label[1].istitle() and not line[label.end() :][:1].islower())


def _without_label(line: str, dialogue: bool) -> str:
    label = _LABEL.match(line)
    if label and (label[1].isupper() or (dialogue and _name_before_colon(line))):
        return line[label.end() :]
    return line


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
    close = following.start - piece.end <= LONGEST_PAUSE
    return close and not _ends_sentence(piece.text, following.text, cased)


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
            yield Sentence(piece.start, time, text[: cuts[-1]])
            yield Sentence(time, piece.end, text[cuts[-1] :].lstrip())
        else:
            yield piece
