"""A user's own table: a file and a sentence, glosses or both in each row."""

import re
from collections import Counter
from functools import cache
from pathlib import Path, PureWindowsPath

from signtext.core.accounting import counted
from signtext.core.clip import Clip, Span
from signtext.core.errors import InputError
from signtext.corpora.finding import (
    MediaFinder,
    files_in,
    media_and_features,
    split_named,
    written_stem,
)
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.matching import match_features
from signtext.corpora.reading import (
    FEATURE_OPTIONS,
    Entry,
    Options,
    Reader,
    Reading,
    gloss_sequence,
    sentence_text,
)
from signtext.formats.arrays import open_dense
from signtext.formats.tables import TABLE_SUFFIXES, HeaderError, Row, read_table

_COLUMNS = {
    "file": ("media", "path", "file name", "file path", "video file", "video path",
             "features", "video", "video name", "clip", "npy"),
    "text": ("sentence", "translation", "transcript", "caption", "subtitle"),
    "glosses": ("gloss", "orth"),
    "id": ("clip id",),
    "split": ("set", "subset", "partition"),
    "signer": ("signer id", "speaker", "participant"),
    "recording": (),
    "start": ("start time", "begin", "begin time", "from"),
    "end": ("end time", "stop", "to"),
    "fps": ("frame rate",),
    "gloss spans": ("spans",),
}  # fmt: skip


def read(source: Path, output: Path, options: Options) -> Reading:
    table = _the_table(source)
    reading = Reading(CorpusInfo(table.stem))
    every_row = _rows(table, reading.notes)
    rows = [row for row in every_row if row["text"] or row["glosses"]]
    blank = [f"line {row.line}" for row in every_row if not (row["text"] or row["glosses"])]
    reading.notes += counted("rows left out, having no sentence and no glosses", blank)
    finder = MediaFinder(table, options)
    names = dict.fromkeys(row["file"] for row in rows if row["file"])
    finder.expect((written, table) for written in names)
    files = {written: media_and_features(finder.locate(written, table)) for written in names}
    missing = [written for written, found in files.items() if not any(found)]
    reading.notes += counted("files not found (see --media)", missing)
    reading.notes += _unusable_features([features for _, features in files.values() if features])
    has_splits = not options.split and any(row["split"] for row in rows)
    for row, clip_id in zip(rows, _ids(rows), strict=True):
        media, features = files.get(row["file"], (None, None))
        glosses = gloss_sequence(row["glosses"])
        clip = Clip(
            id=clip_id,
            media=media,
            features=features,
            start=row.seconds("start"),
            end=row.seconds("end"),
            text=sentence_text(row["text"]),
            glosses=glosses,
            gloss_spans=_gloss_spans(row, len(glosses or ())),
            signer=row["signer"] or None,
            crop=options.crop if media else None,
            fps=row.rate("fps") or options.fps,
        )
        recording = row["recording"] or str(media or features or row["file"] or clip_id)
        split = _split(row) if has_splits else None
        reading.entries.append(Entry(clip, split, recording, row["file"]))
    if options.seeks_features:
        match_features(reading, table, options)
    return reading


def _the_table(source: Path) -> Path:
    if not source.is_dir():
        return source
    tables = [
        path for path in files_in(source, set(TABLE_SUFFIXES) - {".txt"}) if path.parent == source
    ]
    if len(tables) != 1:
        raise InputError(source, f"is a folder with {len(tables)} tables; name the one to read")
    return tables[0]


def _rows(table: Path, notes: list[str]) -> list[Row]:
    errors = []
    for required in (("file", "text"), ("file", "glosses"), ("text", "glosses")):
        try:
            rows = read_table(table, {name: _COLUMNS[name] for name in required}, _COLUMNS)
        except HeaderError as error:
            errors.append(error)
            continue
        if "file" not in required:
            notes.append("the table has no column 'file', so every clip is text only")
        return rows
    needs = "a table needs a file column, and a text or glosses column"
    raise HeaderError(table, f"{errors[0].problem}; {needs}", errors[0].line)


def _unusable_features(paths: list[Path]) -> list[str]:
    problems = []
    for path in paths:
        try:
            open_dense(path)
        except InputError as error:
            problems.append(str(error))
    return (
        [f"feature files that cannot be used: {len(problems):,}; {problems[0]}"] if problems else []
    )


def _ids(rows: list[Row]) -> list[str]:
    """A row's own id, or else its file's name, numbered where several rows share that."""
    lines: dict[str, int] = {}
    for row in rows:
        if row["id"] and lines.setdefault(row["id"], row.line) != row.line:
            raise row.error(f"the id {row['id']!r} is on line {lines[row['id']]} too")

    stem = cache(lambda written: written_stem(PureWindowsPath(written)) or "row")
    names = [row["id"] or stem(row["file"]) for row in rows]
    uses, numbers = Counter(names), Counter[str]()
    ids = []
    for row, name in zip(rows, names, strict=True):
        clip_id = name
        if not row["id"] and uses[name] > 1:
            while clip_id in uses:
                numbers[name] += 1
                clip_id = f"{name}-{numbers[name]}"
        ids.append(clip_id)
    return ids


def _split(row: Row) -> str:
    if split := split_named(row["split"]):
        return split
    raise row.error(
        f"the split is {row['split']!r}; write train, dev or test in every row or in none"
    )


def _gloss_spans(row: Row, glosses: int) -> tuple[Span, ...] | None:
    """Written as 0.2-0.5 0.6-1.1, or as the manifest has them: [[0.2, 0.5], [0.6, 1.1]]."""
    if not (text := row["gloss spans"]):
        return None
    parts = re.split(r"[\s,\[\]]+" if text.startswith("[") else r",\s|[\s;–-]+", text)
    times = [row.seconds("a gloss's time", part) or 0.0 for part in parts if part]
    if len(times) != 2 * glosses:
        raise row.error(
            f"{len(times)} times for {glosses} glosses; give each a span, as in 0.2-0.5 0.6-1.1"
        )
    return tuple(zip(times[::2], times[1::2], strict=True))


READER = Reader(read, ("media", "fps", "crop", "seed", *FEATURE_OPTIONS))
