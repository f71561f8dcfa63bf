"""The tables of a published corpus: one a split, perhaps in several variants."""

from collections.abc import Callable, Iterator
from pathlib import Path

from signtext.core.clip import SPLITS
from signtext.core.errors import InputError
from signtext.corpora.finding import files_in, split_in_name
from signtext.corpora.reading import Options
from signtext.formats.tables import TABLE_SUFFIXES, Columns, HeaderError, Row, read_table


def release_tables(
    source: Path,
    options: Options,
    required: Columns,
    optional: Columns,
    preferred: Callable[[Row], bool],
    notes: list[str],
) -> dict[str, list[Row]]:
    """Each split's rows, whose first required column is a unique name.

    `source` is one table or any folder above them. Where a split has several, `preferred` is
    asked about the first row of each.
    """
    tables: dict[str, list[list[Row]]] = {split: [] for split in SPLITS}
    others: dict[str, HeaderError] = {}
    for path, split in _named_tables(source, options):
        try:
            if rows := read_table(path, required, optional):
                tables[split].append(rows)
        except HeaderError as error:
            others.setdefault(split, error)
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
    return chosen


def _named_tables(source: Path, options: Options) -> Iterator[tuple[Path, str]]:
    if source.is_dir():
        named = ((path, split_in_name(path)) for path in files_in(source, TABLE_SUFFIXES))
        yield from (
            (path, split) for path, split in named if split and options.split in (None, split)
        )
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
