"""The tables of a published corpus: one a split, perhaps in several variants."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.clip import SPLITS
from signtext.core.errors import InputError
from signtext.corpora.finding import files_in, split_in_name
from signtext.corpora.readers.columns import suspects, unused_columns, unused_notes
from signtext.corpora.reading import Options
from signtext.formats.tables import TABLE_SUFFIXES, Columns, HeaderError, Row, Table, open_table


def release_tables(
    source: Path,
    options: Options,
    required: Columns,
    optional: Columns,
    preferred: Callable[[Row], bool],
    notes: list[str],
    known: Collection[str] = (),
) -> dict[str, list[Row]]:
    """Each split's rows, whose first required column is a unique name.

    `source` is one table or any folder above them. Where a split has several, `preferred` is
    asked about the first row of each. The release's `known` columns are left unread without a word.
    """
    tables: dict[str, list[list[Row]]] = {split: [] for split in SPLITS}
    opened: dict[Path, tuple[Table, list[str]]] = {}
    others: dict[str, HeaderError] = {}
    skipped: list[Path] = []
    for path, split in _named_tables(source, options, skipped):
        try:
            sheet_notes: list[str] = []
            table = open_table(path, required, optional, sheet_notes)
            opened[path] = table, sheet_notes
            if rows := table.rows():
                tables[split].append(rows)
        except HeaderError as error:
            others.setdefault(split, error)
            skipped.append(path)
    if not any(tables.values()):
        wanted = "holds no rows of a table with train, dev, val or test in its name"
        raise next(
            iter(others.values()), InputError(source, wanted if source.is_dir() else "has no rows")
        )
    notes += [
        f"no {split} split was read: {error}"
        for split, error in others.items()
        if not tables[split]
    ]
    chosen = {}
    for split, found in tables.items():
        if best := [rows for rows in found if preferred(rows[0])] or found:
            chosen[split] = _one_of(best)
            _check_names(chosen[split], next(iter(required)))
            table, sheet_notes = opened[chosen[split][0].path]
            notes += sheet_notes + _unused(table, known)
    given = [path.resolve() for path in options.recognised_glosses]
    foreign = [path.name for path in skipped if not any(map(path.resolve().is_relative_to, given))]
    notes += counted("tables not read, lacking the release's columns or a split's name", foreign)
    return chosen


def _unused(table: Table, known: Collection[str]) -> list[str]:
    unused = unused_columns(table, known)
    timed = any(name.startswith("START") for name in table.places)
    for heading, _ in suspects(unused, () if timed else ("start", "end")):
        raise table.error(
            f"the column {heading!r} is not the release's, and could be the times; give it the "
            f"release's heading, rename it {f'unused {heading}'!r}, or use `prepare table`"
        )
    return unused_notes(table, unused)


def _named_tables(
    source: Path, options: Options, unnamed: list[Path]
) -> Iterator[tuple[Path, str]]:
    if source.is_dir():
        for path in files_in(source, TABLE_SUFFIXES):
            if (split := split_in_name(path)) and options.split in (None, split):
                yield path, split
            elif not split and path.suffix.lower() != ".txt":
                unnamed.append(path)
    elif split := options.split or split_in_name(source):
        yield source, split
    else:
        raise InputError(source, "its name does not say which split it is; give --split")


def _one_of(tables: list[list[Row]]) -> list[Row]:
    first = tables[0]
    for other in tables[1:]:
        if [row.cells for row in other] != [row.cells for row in first]:
            raise InputError(
                first[0].path,
                f"differs from {other[0].path}, which holds the same split; move one away",
            )
    return first


def _check_names(rows: list[Row], key: str) -> None:
    lines: dict[str, int] = {}
    for row in rows:
        if not row[key]:
            raise row.error(f"this row has no {key}")
        if sum(map(bool, row.cells.values())) == 1:
            raise row.error(f"this row holds only {row[key]!r}; remove it")
        if lines.setdefault(row[key], row.line) != row.line:
            raise row.error(f"{row[key]!r} is on line {lines[row[key]]} too; remove one of them")
