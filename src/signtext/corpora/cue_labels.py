"""What a cue shows that nobody signs: sound labels, lyrics and speakers' names.

Where something could as well be part of the sentence, it stays and is noted.
"""

import re
from collections import Counter
from itertools import groupby

from signtext.core.accounting import Unused
from signtext.formats.subtitles import Cue

_ASIDE = r"\[[^\[\]]*\]|\([^()]*\)|（[^（）]*）|【[^【】]*】|(?<!\S)\*[^*]+\*(?!\w)"
_ASIDES = re.compile(rf"(?:{_ASIDE})(?:[ ]*(?:{_ASIDE}))*")
_LYRICS = re.compile(r"[♪♫]+[^♪♫]*[♪♫]+|^[- ]*[♪♫].*|[♪♫]+$", re.M)
_SOUND = re.compile(
    r"\W*(?:music(?: play(?:s|ing))?|applause|laughter|musi[kq]u?e?|m[uú]sica|applaus|aplausos"
    r"|(?:laugh|sigh|cough|gasp|groan|sniff|whisper|scream|cheer)(?:s|ing)|chuckl(?:es|ing)"
    r"|sobs|clears throat|lacht|lachen|seufzt|hustet|rires|risas|音乐|音楽|笑|拍手|掌声)\W*",
    re.I,
)
_MEANINGFUL = re.compile(
    r"\d|^\W*[a-z]\W*$|n['’]t\b|\b(?:not?|never|nicht|kein\w*|nie|non|pas|niet"
    r"|unclear|inaudible|unintelligible)\b",
    re.I,
)
_SENTENCE_END = re.compile(r"""[.!?…。！？]["'”’»」]*$""")
_TURN = re.compile(r"^\s*(?:>>+|[-–—](?!\d))\s*")
_LABEL = re.compile(r"([^\W\d_][\w.'’-]*(?: [\w.'’#-]+){0,2})\s*(?:\([^()]*\)\s*)?:(?:\s+|$)")
_ROLE = re.compile(
    r"(?:speaker|narrator|interviewer|interpreter|sprecher(?:in)?|man|woman)(?:[ _]#?(?:\d+|\w))?",
    re.I,
)
_NO_NAME = re.compile(
    r"\b(?:the|an|is|are|this|my|your|our|not?|never|always|first|second|third|next|now|then"
    r"|warning|caution|danger|attention|important|remember|reminder|note|tip|hint|rule|step"
    r"|example|question|answer|lesson|chapter|part|topic|homework|update|news|breaking|sign"
    r"|today|tonight|tomorrow|(?:mon|tues|wednes|thurs|fri|satur|sun)day|[abijn]sl|dgs|ls[efq]"
    r"|achtung|warnung|vorsicht|wichtig|hinweis|tipp|beispiel|frage|antwort|schritt|heute|morgen"
    r"|atención|aviso|nota|ejemplo|pregunta|respuesta|exemple|réponse|remarque)\b",
    re.I,
)


def signed_words(cues: list[Cue], unused: Unused) -> list[str]:
    """Each cue's words on one line, which may be none."""
    cased = any(_is_mixed_case(_ASIDES.sub("", line)) for cue in cues for line in cue.lines)
    lines = [_without_sounds(cue, cased, unused).split("\n") for cue in cues]
    speakers = _speakers([line for cue_lines in lines for line in cue_lines])
    texts = []
    for cue, cue_lines in zip(cues, lines, strict=True):
        words = []
        for line in (_TURN.sub("", line).strip() for line in cue_lines):
            label = _LABEL.match(line)
            if label and label[1] in speakers:
                unused.add("speakers' names removed", _named(label[1], cue))
                line = line[label.end() :]
            elif label and _is_name(label[1]):
                unused.add("kept as words, though they may name a speaker", _named(label[1], cue))
            words += line.split()
        texts.append(re.sub(r" ([,.])(?= |$)", r"\1", " ".join(words)).lstrip(":, "))
    return texts


def _named(text: str, cue: Cue) -> str:
    return f"{' '.join(text.split())[:40]!r} in {cue.place}"


def _is_mixed_case(text: str) -> bool:
    return text.lower() != text != text.upper()


def _without_sounds(cue: Cue, cased: bool, unused: Unused) -> str:
    def removed(match: re.Match[str]) -> str:
        unused.add("sound labels and lyrics removed", _named(match[0], cue))
        return " "

    def judged(match: re.Match[str]) -> str:
        if _is_sound(match, cased):
            return removed(match)
        if not _LABEL.fullmatch(_TURN.sub("", _line_before(match)) + match[0] + _after(match)[:1]):
            unused.add("kept as words, though in brackets or asterisks", _named(match[0], cue))
        return match[0]

    return _ASIDES.sub(judged, _LYRICS.sub(removed, "\n".join(cue.lines)))


def _line_before(match: re.Match[str]) -> str:
    return match.string[: match.start()].rpartition("\n")[2]


def _after(match: re.Match[str]) -> str:
    return _TURN.sub("", match.string[match.end() :]).lstrip()


def _is_sound(match: re.Match[str], cased: bool) -> bool:
    """Whether an aside names a known sound, or stands between sentences and not in one."""
    aside, after, lead = match[0], _after(match), _line_before(match)
    if _SOUND.fullmatch(aside):
        return True
    square, inner = aside[0] in "[【", aside[1:-1].strip()
    if not square and _SENTENCE_END.search(inner) and not inner.isupper():
        return False
    before = match.string[: match.start()].strip()
    starts_line = not _TURN.sub("", lead).strip()
    ends_line = not match.string[match.end() :].partition("\n")[0].strip(" .")
    if starts_line and ends_line and (square or not (before or after)):
        return True
    if _MEANINGFUL.search(aside) and (after or not _SENTENCE_END.search(before)):
        return False
    label = _LABEL.fullmatch(_TURN.sub("", lead))
    opens = (
        not before
        or (starts_line and (square or _TURN.match(lead)))
        or _SENTENCE_END.search(before)
        or (label and label[1].isupper())
    )
    continued = after[:1] in tuple(",;") or (after[:1].islower() and (cased or not square))
    return bool(opens) and not continued


def _is_name(label: str) -> bool:
    return (label.isupper() or label.istitle()) and not _NO_NAME.search(label)


def _speakers(lines: list[str]) -> set[str]:
    """The labels that name who speaks: "JOHN: Hello" has one, and "Warning: Ice" has none."""
    certain, possible = set(), []
    for whole in lines:
        line = _TURN.sub("", whole).strip()
        if not (label := _LABEL.match(line)):
            continue
        name, rest = label[1], line[label.end() :]
        if _ROLE.fullmatch(name) and not name.islower():
            certain.add(name)
            possible.append(name)
        elif _is_name(name):
            begins = not rest[:1].islower()
            stands_out = name.isupper() and name.count(" ") < 2 and not rest.isupper()
            if (begins and (stands_out or _TURN.match(whole))) or whole.startswith(">>"):
                certain.add(name)
            if begins or name.isupper():
                possible.append(name)
    # In a dialogue somebody has a second turn, or is known only by a role.
    turns = Counter(name for name, _ in groupby(possible))
    dialogue = any(count > 1 or _ROLE.fullmatch(name) for name, count in turns.items())
    recurring = {name for name, count in Counter(possible).items() if count > 1 and name.isupper()}
    return certain | (set(possible) if dialogue else recurring)
