"""What each column of a user's table holds, and whether one that is not read could matter."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import PureWindowsPath

from signtext.core.accounting import counted
from signtext.core.errors import SigntextError
from signtext.corpora.finding import MEDIA_SUFFIXES, split_named
from signtext.formats.lines import clean_text
from signtext.formats.tables import Places, Table, places_of, plain_heading
from signtext.text.languages import WRITTEN_CODES

_TIME_WORDS = {
    "start": ("start", "begin", "from", "in", "onset", "first"),
    "end": ("end", "stop", "to", "out", "offset", "finish", "last"),
    "duration": ("duration", "dur", "length", "num", "n"),
}
TIMES = tuple(_TIME_WORDS)
_UNIT_WORDS = {
    "seconds": ("s", "sec", "secs", "second", "seconds", "ssmsec", "hhmmssms", "hhmmss", "mmss"),
    "ms": ("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"),
    "minutes": ("min", "mins", "minute", "minutes"),
    "frames": ("frame", "frames", "framenumber", "frameno", "frameindex", "frameidx", "frameid"),
}
_UNITS = {word: unit for unit, words in _UNIT_WORDS.items() for word in words}
# These say that a column is a time only together with a unit, as in first_frame or num_frames.
_NEED_A_UNIT = ("first", "last", "length", "num", "n")
_FILLER = "(?:t|time|timestamp|timecode|tc|point|sentence|clip|segment)?"
_TIME_HEADING = re.compile(
    rf"(?P<before>frame|sec|ms)?{_FILLER}(?P<word>{'|'.join(sum(_TIME_WORDS.values(), ()))})"
    rf"{_FILLER}(?:(?:in)?(?P<after>{'|'.join(_UNITS)}))?"
)
_TEXT_WORDS = {"text", "sentence", "translation", "transcript", "caption", "subtitle"}
_REMARKS = re.compile(r"(note|comment|remark|topic|categor|licen[cs]e|source|url|title|unused)")
# Headings that say what a column is, however much its cells look like times, glosses or text.
_OTHER_THINGS = re.compile(
    r"\b(ages?|year|width|height|weight|size|[xy][0-2]?|score|rating|quality|confidence|bit"
    r"|annotator|author|translator|interpreter|location|place|city|country|region|camera"
    r"|created|modified|updated|uploaded)\b"
)
_UNIX_TIME = re.compile(r"1\d{9}(\d{3})?(\.\d+)?")
_LIKE_AN_END = re.compile(
    r"start|begin|anfang|d[eé]but|ini[czt]io|onset|offset|stop|\b(end\w?|von|bis|fi[nm]e?|time\w*|t[0-2s])\b"
)
_TIME_CELL = re.compile(r"(?!\d+[-.]\d+[-.]\d{4}|\d{4}-\d\d-\d\d)\d[\d\s.,:;>–-]*(m?s)?")
_SPAN_CELL = re.compile(r"\d+:\d\d.*|[\d.,]+\s*(-|–|-->)\s*[\d.,]+")
_FILE_SUFFIXES = frozenset(filter(None, MEDIA_SUFFIXES))
_SAMPLE = 200


@dataclass(frozen=True, slots=True)
class Columns:
    """The headings that a kind of table knows, and what the user said about theirs."""

    known: Mapping[str, Sequence[str]]
    chosen: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    language: str | None = None
    has_options: bool = False
    """Whether the command can map a column. Otherwise the user has to rename it."""

    def places(self, header: list[str]) -> Places:
        places = places_of(header, {name: [heading] for name, heading in self.chosen.items()})
        taken = {plain_heading(heading) for heading in (*self.ignored, *self.chosen.values())}
        free = ["" if plain_heading(heading) in taken else heading for heading in header]
        found = places_of(free, {name: (name, *others) for name, others in self.known.items()})
        found |= _time_places(free)
        # An offset is the end only beside an onset. Beside a duration, it is the start.
        ends = {name: plain_heading(free[at]) for name, at in found.items()}
        if "offset" in ends.get("end", "") and "onset" not in ends.get("start", ""):
            offset = found.pop("end")
            if "duration" in found:
                found.setdefault("start", offset)
        if "text" in self.known:
            texts = {at: code for at, each in enumerate(free) if (code := text_language(each))}
            asked = [at for at, code in texts.items() if code == self.language]
            if len(fitting := asked if self.language else list(texts)) == 1:
                found.setdefault("text", fitting[0])
        if "glosses" in self.known:
            glosses = [at for at, heading in enumerate(free) if _is_gloss_heading(heading)]
            if len(glosses) == 1:
                found.setdefault("glosses", glosses[0])
        places |= {name: at for name, at in found.items() if name not in self.chosen}
        if ("start" in places) == ("end" in places) and "duration" not in self.chosen:
            places.pop("duration", None)
        return places

    def without_false_times(self, table: Table) -> Table:
        """Headings such as From, To and In name times only where their cells hold numbers."""
        false = {
            name
            for name, at in table.places.items()
            if name in TIMES
            and name not in self.chosen
            and plain_heading(table.header[at]) in ("from", "to", "in", "out")
            and not _mostly(
                lambda cell: cell[0].isdigit(),
                [cells[at] for _, cells in table.records if at < len(cells) and cells[at]],
            )
        }
        return replace(table, places={n: at for n, at in table.places.items() if n not in false})

    def unit(self, table: Table, name: str) -> str | None:
        """None where neither the user nor the heading gives one."""
        return self.units.get(name) or _unit_in(table.heading(name))

    def advice(self, name: str, heading: str, unit: str | None = None) -> str:
        if not self.has_options:
            return f"rename it {f'{name} ({unit})' if unit else name!r}"
        return f"give --column {shlex.quote(f'{name}={heading}' + (f':{unit}' if unit else ''))}"

    @property
    def rate_advice(self) -> str:
        return "give --fps or add a column 'fps'" if self.has_options else "add a column 'fps'"

    def account(self, table: Table, shares_files: bool = False) -> list[str]:
        """Notes on what is not read. A column that could be one that the table lacks is refused."""
        plain = set(map(plain_heading, table.header))
        for name, heading in self.chosen.items():
            if plain_heading(heading) not in plain:
                raise table.error(f"has no column {heading!r}, which --column gives as {name}")
        unused = unused_columns(table, self.ignored)
        lacking = {*self.known, "start", "end"} - table.places.keys()
        if "duration" in table.places:
            lacking -= {"start", "end"}
        for heading, name in suspects(unused, lacking, shares_files):
            unit = (_unit_in(heading) or "seconds") if name in TIMES else None
            otherwise = (
                f"give --ignore-column {shlex.quote(heading)}"
                if self.has_options
                else f"rename it {f'unused {heading}'!r}"
            )
            units = f" (or in {', '.join(sorted(_UNIT_WORDS.keys() - {unit}))})" if unit else ""
            what = "times" if unit else name
            raise table.error(
                f"the column {heading!r} is not read, and could be the {what}. "
                f"If it is the {name}, {self.advice(name, heading, unit)}{units}; "
                f"if it is not needed, {otherwise}"
            )
        return unused_notes(table, unused)


def stated_columns(
    known: Mapping[str, Sequence[str]],
    mappings: Iterable[str],
    ignored: Iterable[str],
    language: str | None,
) -> Columns:
    """From options written as NAME=HEADING or NAME=HEADING:UNIT."""
    names = {plain_heading(name): name for name in (*known, *TIMES)}
    names |= {"gloss": "glosses", "media": "file"}
    chosen, units = {}, {}
    for mapping in mappings:
        written, _, heading = clean_text(mapping).partition("=")
        name = names.get(plain_heading(written))
        if not (name and plain_heading(heading)):
            choices = ", ".join((*known, *TIMES))
            raise SigntextError(f"--column {mapping}: write NAME=HEADING; the names are {choices}")
        if name in chosen:
            raise SigntextError(f"--column gives {name} twice; keep one")
        # A colon inside brackets, as in "Start (mm:ss)", belongs to the heading.
        if name in (*TIMES, "gloss spans") and (unit := re.fullmatch(r"(.+):(\w+)", heading)):
            if unit[2].casefold() not in _UNITS:
                raise SigntextError(f"--column {mapping}: the units are {', '.join(_UNIT_WORDS)}")
            heading, units[name] = unit[1], _UNITS[unit[2].casefold()]
        chosen[name] = heading
    return Columns(known, chosen, units, tuple(map(clean_text, ignored)), language, True)


def text_language(heading: str) -> str | None:
    """The language of a heading such as ger_text, Translation (EN) or English."""
    words = _words(heading)
    others = [word for word in words if word not in _TEXT_WORDS]
    if len(others) != 1:
        return None
    # Alone, a code is more often something else; and sentence_id is not Indonesian.
    short = len(others[0]) <= 3 and len(words) == 1
    return None if short or others[0] in ("id", "no", "cat") else WRITTEN_CODES.get(others[0])


def unused_columns(table: Table, expected: Iterable[str]) -> list[tuple[str, list[str]]]:
    plain = set(map(plain_heading, expected))
    return [column for column in table.unused() if plain_heading(column[0]) not in plain]


def unused_notes(table: Table, unused: list[tuple[str, list[str]]]) -> list[str]:
    name = table.path.name + (f", sheet {table.sheet}," if table.sheet else "")
    headings = ", ".join(heading for heading, _ in unused)[:1000]
    return [
        *([f"columns of {name} not read: {len(unused):,} ({headings})"] if unused else []),
        *counted(f"rows of {name} above its header", [f"line {line}" for line in table.above]),
    ]


def suspects(
    unused: list[tuple[str, list[str]]], lacking: Collection[str], shares_files: bool = False
) -> Iterator[tuple[str, str]]:
    """Each unused heading whose cells look like those of a lacking column, and that one's name."""
    columns = [
        (" ".join(_words(heading)), heading, cells[:_SAMPLE])
        for heading, cells in unused
        if not _REMARKS.match(plain_heading(heading))
        and not _mostly(_UNIX_TIME.fullmatch, cells[:_SAMPLE])
    ]
    unexplained = [
        column
        for column in columns
        if _LIKE_AN_END.search(column[0]) or not _OTHER_THINGS.search(column[0])
    ]
    if ends := [name for name in ("start", "end") if name in lacking]:
        # Rows that share a file are told apart by something, whatever it is called.
        candidates = columns if shares_files else unexplained
        times = [column for column in candidates if _mostly(_TIME_CELL.fullmatch, column[2])]
        for words, heading, cells in times:
            is_length = re.search("dur|len|date", words) is not None
            if _LIKE_AN_END.search(words) or (not is_length and _mostly(_SPAN_CELL.match, cells)):
                yield heading, ends[0]
        for (words, heading, starts), (_, _, stops) in pairwise(times):
            if not re.search(r"\b(id|no|index)\b", words) and _are_spans(starts, stops):
                yield heading, ends[0]
        if shares_files or len(ends) == 1:
            for words, heading, _ in times:
                is_length = len(ends) == 1 and bool(re.search("dur|len|dauer", words))
                yield heading, "duration" if is_length else ends[0]
    for words, heading, cells in unexplained:
        if name := _likeness(words, cells, lacking):
            yield heading, name


def _likeness(words: str, cells: list[str], lacking: Collection[str]) -> str | None:
    if _mostly(split_named, cells):
        name = "split"
    elif _mostly(lambda cell: PureWindowsPath(cell).suffix.lower() in _FILE_SUFFIXES, cells):
        name = "file"
    elif not _mostly(lambda cell: any(map(str.isalpha, cell)), cells):
        name = "fps" if re.search(r"fps|\brate\b", words) else ""
    elif re.search(r"\b(id|name|by|lang|language)\b", words):
        name = ""
    elif (
        re.search(r"gloss|\bsigns?\b", words)
        or _mostly(_is_glossed, cells)
        or (
            # Beside sentences, labels in small letters are categories.
            re.search(r"\blabels?\b", words) and ("text" in lacking or _mostly(str.isupper, cells))
        )
    ):
        name = "glosses"
    elif {*_TEXT_WORDS, *WRITTEN_CODES, "words"} & set(words.split()) or _mostly(_is_prose, cells):
        name = "text"
    else:
        name = ""
    return name if name in lacking else None


def _is_glossed(cell: str) -> bool:
    return cell.isupper() and " " in cell


def _is_prose(cell: str) -> bool:
    """Several words, a closing mark, or a script that leaves no spaces."""
    return cell.count(" ") > 1 or cell[-1] in ".?!" or max(cell) >= "\u0e00"


def _are_spans(starts: list[str], ends: list[str]) -> bool:
    try:
        numbers = [[float(cell.replace(",", ".")) for cell in cells] for cells in (starts, ends)]
    except ValueError:
        return False
    pairs = list(zip(*numbers, strict=False))
    fractional = any(start % 1 for start, _ in pairs) and any(end % 1 for _, end in pairs)
    varied = all(len(set(column)) > 2 for column in numbers)
    return (fractional or varied) and all(start < end for start, end in pairs)


def _mostly(test: Callable[[str], object], cells: list[str]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())


def _is_gloss_heading(heading: str) -> bool:
    pattern = r"((asl|bsl|dgs|lsf|ngt|sign) )?gloss(es|en)?( (sequence|seq|text|annotation))?"
    return re.fullmatch(pattern, " ".join(_words(heading))) is not None


def _time_heading(heading: str) -> tuple[str, str | None] | None:
    """Which time a heading names, and its unit if it gives one."""
    if not (found := _TIME_HEADING.fullmatch("".join(_words(heading)))):
        return None
    unit = _UNITS.get(found["after"] or found["before"])
    if found["word"] in _NEED_A_UNIT and not unit:
        return None
    return next(name for name, words in _TIME_WORDS.items() if found["word"] in words), unit


def _unit_in(heading: str) -> str | None:
    if time := _time_heading(heading):
        return time[1]
    return next((_UNITS[word] for word in reversed(_words(heading)) if word in _UNITS), None)


def _time_places(header: list[str]) -> Places:
    """Where a time is given twice, a stated unit is best, but frames need a rate as well."""
    ranked = sorted(
        (time[1] == "frames", time[1] is None, plain_heading(heading) != time[0], at, time[0])
        for at, heading in enumerate(header)
        if (time := _time_heading(heading))
    )
    return {name: at for *_, at, name in reversed(ranked)}
