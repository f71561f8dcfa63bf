"""Reading tables as people save them (CSV, TSV, pipes, semicolons, XLSX), and showing one."""

import csv
import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

from signtext.core.accounting import counted
from signtext.core.errors import InputError
from signtext.formats.limits import MAX_NUMBER, check_size, parsing
from signtext.formats.lines import MAX_TEXT, clean_text, read_text

Columns = Mapping[str, Sequence[str]] | Sequence[str]
"""Names, or each name with the other headings that mean it, the preferred first."""

Places = dict[str, int]
"""Where in the header each name's column is."""

_Record = tuple[int, list[str]]
_Records = Iterator[_Record]
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_MAX_ROWS, _MAX_CELLS = 1_048_576, 50_000_000
"""Of a sheet. The rows are Excel's own limit."""
_DAMAGED_BOOK = "is not a whole Excel workbook ({}); save it again"
_DELIMITERS = "\t|;,"
_HEADER_WITHIN = 50
CLOCK = re.compile(r"(?:(\d{1,8}):)?(\d{1,8}):([0-5]?\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"\d{1,3}([.,\s'])\d{3}(?!\1)[.,]\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


class HeaderError(InputError):
    """A table without the columns that were asked for."""


@dataclass(frozen=True, slots=True)
class Row:
    """`row[name]` is the cell's text, "" if there is none; `name in row` asks about the column."""

    path: Path
    line: int
    cells: dict[str, str]
    comma_separated: bool = False

    def __getitem__(self, name: str) -> str:
        return self.cells.get(name, "")

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def error(self, problem: str) -> InputError:
        return InputError(self.path, problem, self.line)

    def number(self, name: str) -> float | None:
        """A cell with a decimal point or a decimal comma."""
        return self._number(name, self[name], "a number such as 12.5") if self[name] else None

    def rate(self, name: str) -> float | None:
        if (rate := self.number(name)) is not None and rate <= 0:
            raise self.error(f"{name} is {self[name]}; write a rate above 0, such as 25")
        return rate

    def seconds(self, name: str, text: str | None = None) -> float | None:
        """A cell, or the given part of it, in seconds or as a clock time."""
        text = self[name] if text is None else text
        if not text:
            return None
        if ":" in text and (clock := CLOCK.fullmatch(text)):
            hours, minutes, seconds = clock.groups("0")
            return round(
                int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 6
            )
        value = self._number(name, text, "seconds such as 62.5 or a time such as 0:01:02.5")
        if value < 0:
            raise self.error(f"{name} is {text}, before the start of the recording")
        return value

    def _number(self, name: str, text: str, wanted: str) -> float:
        if self.comma_separated and "," in text and _THOUSANDS_OR_DECIMALS.fullmatch(text):
            either = f"{text.replace(',', '')} or {text.replace(',', '.')}"
            raise self.error(f"{name} is {text!r}, which is ambiguous; write {either}")
        grouped = _GROUPED.fullmatch(text)
        try:
            value = float((text.replace(grouped[1], "") if grouped else text).replace(",", "."))
        except ValueError:
            value = math.nan
        if not abs(value) <= MAX_NUMBER:
            raise self.error(f"{name} is {text!r}; write {wanted}")
        return value


@dataclass(frozen=True, slots=True)
class Table:
    """A header and all that stands under it, in a file or in one sheet of a workbook."""

    path: Path
    sheet: str | None
    line: int
    header: list[str]
    records: list[_Record]
    places: Places
    above: list[int]
    """The lines over the header that have three cells or more, and so are no title."""
    comma_separated: bool

    def error(self, problem: str) -> InputError:
        return InputError(self.path, problem, self.line)

    def heading(self, name: str) -> str:
        return self.header[self.places[name]]

    def rows(self) -> list[Row]:
        plain = [plain_heading(cell) for cell in self.header]
        for place in self.places.values():
            if plain.count(plain[place]) > 1:
                raise self.error(f"two columns are called {self.header[place]!r}; rename one")
        rows = []
        for line, cells in self.records:
            named = {name: cells[at] if at < len(cells) else "" for name, at in self.places.items()}
            row = Row(self.path, line, named, self.comma_separated)
            if "#NAME?" in named.values():
                raise row.error(
                    'a spreadsheet took a value that starts with "-" for a formula, and left '
                    "#NAME?; import the original with its columns as text"
                )
            rows.append(row)
        return rows

    def unused(self) -> list[tuple[str, list[str]]]:
        """The heading and the filled cells of each other column that has any."""
        used = set(self.places.values())
        columns: dict[int, list[str]] = {}
        for _, cells in self.records:
            for at, cell in enumerate(cells):
                if cell and at not in used:
                    columns.setdefault(at, []).append(cell)
        headings = dict(enumerate(self.header))
        return [(headings.get(at) or f"column {at + 1}", columns[at]) for at in sorted(columns)]


def read_table(path: Path, required: Columns, optional: Columns = ()) -> list[Row]:
    """The rows under the first line that has every required heading."""
    return open_table(path, required, optional, []).rows()


def open_table(path: Path, required: Columns, optional: Columns, notes: list[str]) -> Table:
    """As `read_table`, for a caller that accounts for the other columns."""
    wanted = _headings(required) | _headings(optional)

    def lacking(places: Places) -> list[str]:
        return [" or ".join(map(repr, wanted[name][:3])) for name in required if name not in places]

    return only_table(find_tables(path, lambda header: places_of(header, wanted), lacking, notes))


def only_table(tables: list[Table]) -> Table:
    first, *others = tables
    if others:
        sheets = f"the sheets {first.sheet!r} and {others[0].sheet!r}"
        raise InputError(first.path, f"{sheets} both hold such a table; put all its rows on one")
    return first


def find_tables(
    path: Path,
    place: Callable[[list[str]], Places],
    lacking: Callable[[Places], list[str]],
    notes: list[str],
) -> list[Table]:
    """The table under the first line that lacks no column; in a workbook, that of each sheet."""
    tables, other_sheets = [], []
    closest: tuple[int, list[str], Places] = (1, [], {})
    for delimiter, sheet, records in _readings(path):
        above: list[int] = []
        filled = False
        for line, header in islice(records, _HEADER_WITHIN):
            places = place(header)
            if places and not lacking(places):
                body = list(_body(path, records, header, delimiter))
                table = Table(path, sheet, line, header, body, places, above, delimiter == ",")
                if sheet is None:
                    return [table]
                tables.append(table)
                break
            filled |= any(header)
            if sum(map(bool, header)) > 2:
                above.append(line)
            if (len(places), len(header) * (line <= closest[0])) > (
                len(closest[2]),
                len(closest[1]),
            ):
                closest = (line, header, places)
        else:
            if sheet and filled:
                other_sheets.append(sheet)
    if tables:
        notes += counted(f"sheets of {path.name} not read, lacking the columns", other_sheets)
        return [table for table in tables if table.records] or tables[:1]
    line, header, places = closest
    missing = " and no column ".join(lacking(places))
    if not any(header):
        raise HeaderError(path, f"has no header row, and so no column {missing}")
    found = ", ".join(header)[:200]
    raise HeaderError(path, f"the header row has no column {missing}; it reads {found!r}", line)


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> str:
    """A table for a notebook. The first cell of a row is its heading, and all text is escaped."""

    def cells(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text.strip())}</{tag}>" for text in texts)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    head = f"{cells('caption', [caption])}<thead><tr>{cells('th', header)}</tr></thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"


def _headings(columns: Columns) -> dict[str, tuple[str, ...]]:
    return {
        name: (name, *(columns[name] if isinstance(columns, Mapping) else ())) for name in columns
    }


def plain_heading(heading: str) -> str:
    """Letter case, spacing and a unit of seconds do not make another heading."""
    return re.sub(r"[(\[]s(ec|ecs|econds)?[)\]]|[\W_]", "", heading.casefold())


def places_of(header: list[str], wanted: Mapping[str, Sequence[str]]) -> Places:
    """Of each name, the column with the first of its headings that is there."""
    plain = [plain_heading(cell) for cell in header]
    places: Places = {}
    for name, headings in wanted.items():
        for heading in map(plain_heading, headings):
            if heading in plain:
                places.setdefault(name, plain.index(heading))
    return places


def _body(path: Path, records: _Records, header: list[str], delimiter: str) -> _Records:
    for line, cells in records:
        if delimiter and any(cells[len(header) :]):
            problem = f"has more cells than the header; quote a cell that holds {delimiter!r}"
            raise InputError(path, problem, line)
        if any(cells) and cells != header:
            yield line, cells


def _readings(path: Path) -> Iterator[tuple[str, str | None, _Records]]:
    """Each way to see the file as a table: one a delimiter, or one a sheet."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from (("", name, sheet) for name, sheet in _sheets(path))
    elif path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(path, "is a kind of spreadsheet that is not read; save it as .xlsx or CSV")
    else:
        lines = read_text(path).split("\n")
        yield from ((each, None, _delimited(path, lines, each)) for each in _DELIMITERS)


def _delimited(path: Path, lines: list[str], delimiter: str) -> _Records:
    # Each quote that opens no cell is followed down the file before that is known.
    at, allowance = 0, 20 * len(lines)
    while at < len(lines):
        cells, length = _quoted(lines, at, delimiter) if '"' in lines[at] else (None, 1)
        if (allowance := allowance - length) < 0:
            problem = "its quotation marks do not pair up; save it again from a spreadsheet"
            raise InputError(path, problem, at + 1)
        if cells is None:
            cells, length = lines[at].split(delimiter), 1
        yield at + 1, [cell.strip() for cell in cells]
        at += length


def _quoted(lines: list[str], at: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The record that starts at a line, or None if its quotes are just text; and the lines read.

    Many corpora are written unquoted. There, a sentence that opens with a quotation mark would
    otherwise lose its marks or swallow the rows below it.
    """
    rest = (lines[line] + "\n" for line in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None, reader.line_num
    swallowed = delimiter in "\t|" and any("\n" in cell and delimiter in cell for cell in cells)
    return None if swallowed else cells, reader.line_num


def _sheets(path: Path) -> Iterator[tuple[str, _Records]]:
    import openpyxl

    # The warnings are about styles, which are not read.
    with parsing(path, _DAMAGED_BOOK), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(path, max(unpacked, path.stat().st_size), MAX_TEXT)
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        yield sheet.title, _sheet_records(path, sheet)


def _sheet_records(path: Path, sheet: Any) -> _Records:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    cells = 0
    with parsing(path, _DAMAGED_BOOK):
        # openpyxl fills in every row and cell before one that the file names, however far off.
        for line, row in enumerate(sheet.iter_rows(), 1):
            cells += len(row)
            if line > _MAX_ROWS or cells > _MAX_CELLS:
                limit = f"the limit of {_MAX_ROWS:,} rows or {_MAX_CELLS:,} cells"
                raise InputError(path, f"a sheet is past {limit}; save it as CSV")
            yield line, ["" if cell.value is None else _as_text(cell) for cell in row]


def _as_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        minutes, seconds = divmod(round(value.total_seconds(), 6), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        # Excel stores a typed 0:15 as a quarter of an hour, but goes on showing what was typed.
        if not seconds and "s" not in re.sub(r"\[\$.*?]", "", cell.number_format.lower()):
            return clock
        return f"{clock}:{seconds:09.6f}".rstrip("0").removesuffix(".")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return clean_text(str(value)).strip()
