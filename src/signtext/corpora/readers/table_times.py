"""A table's times in seconds, whatever their unit. An unknown unit or frame rate is asked for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from signtext.core.accounting import counted
from signtext.core.clip import Source, Span
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS
from signtext.corpora.readers.columns import TIMES, Columns
from signtext.corpora.readers.feature_files import probe, states_no_rate
from signtext.formats.arrays import open_array
from signtext.formats.tables import Row, Table

_SECONDS = {None: 1.0, "seconds": 1.0, "ms": 0.001, "minutes": 60.0}
_WHOLE_MINUTES = re.compile(r"(?!0+:00)(\d+:\d\d):00")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,](?!000)\d{3}")
_SLOWEST = 4.0
"""Seconds a word. Signing takes under one, and so at least seven frames."""
_LONG = 15.0
"""Seconds that one sentence seldom lasts, and frames that it seldom falls short of."""
_BRIEF = 0.02
"""Seconds, less than a frame. Half an hour, as a fraction of a day, is about as much."""
_PROBED_FILES = 5


@dataclass(frozen=True, slots=True)
class Timed:
    """A row, and what else is known of its clip."""

    row: Row
    file: Path | None
    fps: float | None
    words: int


class TableTimes:
    def __init__(self, table: Table, columns: Columns) -> None:
        self._table, self._columns, self._probe = table, columns, cache(probe)
        timed = [name for name in (*TIMES, "gloss spans") if name in table.places]
        self._units = {name: columns.unit(table, name) for name in timed}

    def spans(self, rows: Sequence[Timed]) -> list[tuple[float | None, float | None]]:
        """Each row's start and end."""
        spans = [self._span(timed) for timed in rows]
        bare = [name for name in TIMES if name in self._units and not self._units[name]]
        numbers = [
            (timed, start or 0.0, end)
            for timed, (start, end) in zip(rows, spans, strict=True)
            if end is not None and not any(":" in timed.row[name] for name in bare)
        ]
        if bare and numbers and 0 < median(end - start for _, start, end in numbers) < _BRIEF:
            raise self._table.error(
                "as seconds, a typical row would be shorter than a frame. A spreadsheet keeps "
                "times as fractions of a day: format them as h:mm:ss.000, and save again"
            )
        if bare and numbers and (reason := self._not_seconds(numbers)):
            raise self._unknown_unit(bare, reason)
        return spans

    def gloss_spans(self, timed: Timed, glosses: int) -> tuple[Span, ...] | None:
        """Written as 0.2-0.5 0.6-1.1, or as the manifest has them: [[0.2, 0.5], [0.6, 1.1]]."""
        row, name = timed.row, "gloss spans"
        if not (text := row[name]):
            return None
        parts = re.split(r"[\s,\[\]]+" if text.startswith("[") else r",\s|[\s;–-]+", text)
        times = [self._seconds(timed, name, part) or 0.0 for part in parts if part]
        if len(times) != 2 * glosses:
            raise row.error(
                f"{len(times)} times for {glosses} glosses; give each a span, as in 0.2-0.5 0.6-1.1"
            )
        spans = tuple(zip(times[::2], times[1::2], strict=True))
        whole = spans and ":" not in text and not any(time % 1 for time in times)
        if whole and not self._units[name] and median(b - a for a, b in spans) > _SLOWEST:
            raise self._unknown_unit(
                [name], f"as seconds, the signs of line {row.line} are too long"
            )
        return spans

    def _span(self, timed: Timed) -> tuple[float | None, float | None]:
        row = timed.row
        start, end, length = [
            self._seconds(timed, name, text) if (text := row[name]) else None for name in TIMES
        ]
        if length is not None and end is None:
            end = round((start or 0.0) + length, 9)
        elif length is not None and end is not None and start is None:
            start = max(0.0, round(end - length, 9))
        lasts = None if end is None else end - (start or 0.0)
        if lasts is not None and not 0 <= lasts < max(60, _SLOWEST * timed.words):
            for name in TIMES:
                if typed := _WHOLE_MINUTES.fullmatch(row[name]):
                    column = self._table.heading(name)
                    raise row.error(
                        f"the cell under {column!r} is {row[name]}: a spreadsheet takes a typed "
                        f"{typed[1]} for hours and minutes. Write the times in seconds, or with a "
                        f"decimal, as in {typed[1]}.0"
                    )
        return start, end

    def _seconds(self, timed: Timed, name: str, text: str) -> float | None:
        row, unit = timed.row, self._units.get(name)
        value = row.seconds(name, text)
        if value is None or ":" in text:
            return value
        if unit in ("ms", "frames") and _GROUPED.fullmatch(text):
            whole = re.sub("[.,]", "", text)
            raise row.error(f"{name} is {text!r}, which is ambiguous in {unit}; write {whole}")
        if unit != "frames":
            return round(value * _SECONDS[unit], 9)
        if not (fps := timed.fps or self._probe(timed.file)[0]):
            raise row.error(
                f"{self._table.heading(name)!r} counts frames, and no video is there to give "
                f"their rate; {self._columns.rate_advice}"
            )
        return value / fps

    def _not_seconds(self, spans: list[tuple[Timed, float, float]]) -> str | None:
        whole = not any(start % 1 or end % 1 for _, start, end in spans)
        length = median(end - start for _, start, end in spans)
        pace = median((end - start) / max(timed.words, 1) for timed, start, end in spans)
        if length >= _LONG and pace >= (_SLOWEST if whole else 25 * _SLOWEST):
            return f"as seconds, a typical row would last {length:g} s"
        if not whole:
            return None
        files = list(dict.fromkeys(timed.file for timed, _, _ in spans))[:_PROBED_FILES]
        lengths = {file: seconds for file in files if (seconds := self._probe(file)[1])}
        known = [(end, lengths[timed.file]) for timed, _, end in spans if timed.file in lengths]
        # Frames are at least ten times their seconds, and a slip in one row is for `check`.
        late = [(end, seconds) for end, seconds in known if end > 2 * seconds + 1]
        if 2 * len(late) > len(known):
            return "as seconds, a row would end at {:g} s in a file of {:g} s".format(*late[0])
        return None

    def _unknown_unit(self, names: list[str], reason: str) -> InputError:
        headings = {name: self._table.heading(name) for name in names}
        advice = " and ".join(self._columns.advice(*pair, "frames") for pair in headings.items())
        named = " and ".join(map(repr, headings.values()))
        return self._table.error(
            f"the unit of {named} is not stated, and {reason}. For frame numbers, "
            f"{advice.replace(' and give ', ' ')}; or write ms or seconds in place of frames"
        )


def assumed_rates(sources: Iterable[Source], advice: str) -> list[str]:
    """A note on files that have no rate. One that is cut by time is refused, unless its times tell.

    At a wrong rate, a whole file is only too slow or too fast, but a span gets other frames.
    """
    spans, rateless = defaultdict(list), cache(states_no_rate)
    for source in sources:
        if not (source.fps or source.layout) and rateless(source.path):
            spans[source.path].append((source.start or 0.0, source.end or 0.0))
    cut = {path: each for path, each in spans.items() if any(map(any, each))}
    if not _on_usual_frames({time for each in cut.values() for span in each for time in span}):
        for path, each in cut.items():
            if not _ends_at_usual_rate(path, max(end for _, end in each)):
                problem = "states no frame rate, so the frames of its spans are not known"
                raise InputError(path, f"{problem}; {advice}, such as 25 or 30")
    what = f"files that state no frame rate, and are read at {DEFAULT_FPS:g} a second ({advice})"
    return counted(what, [path.name for path in spans])


def _on_usual_frames(times: set[float]) -> bool:
    """Times such as 1.16 and 2.44 come from frames at 25 a second. Tenths of seconds need not."""
    frames = [time * DEFAULT_FPS for time in times]
    telling = [frame for frame in frames if round(frame) % 5]
    return len(telling) >= 4 and all(abs(frame - round(frame)) < 1e-4 for frame in frames)


def _ends_at_usual_rate(path: Path, end: float) -> bool:
    with suppress(InputError):
        return path.is_file() and round(end * DEFAULT_FPS) in open_array(path).shape[:1]
    return False
