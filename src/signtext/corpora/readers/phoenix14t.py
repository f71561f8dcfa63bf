"""RWTH-PHOENIX-Weather 2014T: the release, its CSVs alone, or CSVs with videos."""

from collections.abc import Iterable
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import MediaFinder, files_in, media_and_features
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.readers.releases import release_tables
from signtext.corpora.reading import Entry, Options, Reader, Reading, gloss_sequence, sentence_text
from signtext.formats.tables import TABLE_SUFFIXES, HeaderError, Row, read_table
from signtext.metrics.protocols import has_final_period

INFO = CorpusInfo(
    name="phoenix14t",
    sign_language="gsg",
    written_language="de",
    terms="RWTH-PHOENIX-Weather 2014T (Camgoz, Hadfield, Koller, Ney, Bowden 2018); research use",
    protocol="camgoz2018",
)
FPS = 25.0


def scored_text(text: str) -> str | None:
    """Published scores count a last token "." that most of the release's files lack."""
    sentence = sentence_text(text)
    return f"{sentence} ." if sentence and not has_final_period(sentence) else sentence


def read(source: Path, output: Path, options: Options) -> Reading:
    reading = Reading(INFO)
    tables = release_tables(
        source,
        options,
        required=("name", "orth", "translation"),
        optional=("speaker",),
        preferred=lambda row: _is_complex(row) == options.complex_glosses,
        notes=reading.notes,
        known=("video", "start", "end"),
    )
    if any(_is_complex(rows[0]) for rows in tables.values()):
        reading.notes.append("the training glosses are the complex ones")
    elif options.complex_glosses:
        raise InputError(source, "has no PHOENIX-2014-T.train-complex-annotation.corpus.csv")
    recognised = _recognised(options.recognised_glosses, reading.notes)
    finder = MediaFinder(source, options)
    for split, rows in tables.items():
        replaced = _covers(recognised, rows)
        if options.recognised_glosses:
            reading.notes.append(f"{split} has {'recognised' if replaced else 'the true'} glosses")
        for row in rows:
            # The `video` column names a subfolder that the release does not have.
            media, features = media_and_features(finder.first(row["name"]))
            clip = Clip(
                id=row["name"],
                media=media,
                features=features,
                text=scored_text(row["translation"]),
                glosses=recognised[row["name"]] if replaced else gloss_sequence(row["orth"]),
                signer=row["speaker"] or None,
                fps=None if media and media.suffix.lower() == ".pose" else FPS,
            )
            reading.entries.append(Entry(clip, split))
    if options.recognised_glosses and not any(
        entry.clip.id in recognised for entry in reading.entries
    ):
        raise InputError(options.recognised_glosses[0], "gives glosses for none of these clips")
    return reading


def _is_complex(row: Row) -> bool:
    return "complex" in row.path.name.casefold()


def _recognised(sources: Iterable[Path], notes: list[str]) -> dict[str, tuple[str, ...]]:
    glosses: dict[str, tuple[str, ...]] = {}
    skipped = []
    for source in sources:
        for path in files_in(source, TABLE_SUFFIXES):
            try:
                rows = read_table(path, {"name": ("id",), "gloss": ("glosses",)})
            except HeaderError:
                if path == source:
                    raise
                if not path.name.casefold().endswith(".corpus.csv"):
                    skipped.append(path.name)
                continue
            for row in rows:
                found = tuple(row["gloss"].split())
                if glosses.setdefault(row["name"].rpartition("/")[2], found) != found:
                    raise row.error(f"{row['name']} was already given other glosses")
    notes += counted("tables not read for recognised glosses, lacking name or gloss", skipped)
    return glosses


def _covers(recognised: dict[str, tuple[str, ...]], rows: list[Row]) -> bool:
    """True glosses among recognised ones would flatter a score, so a split has all or none."""
    missing = [row for row in rows if row["name"] not in recognised]
    if 0 < len(missing) < len(rows):
        raise missing[0].error(
            f"the recognised glosses lack this clip, and {len(missing) - 1} more of its split"
        )
    return not missing


READER = Reader(read, ("media", "complex_glosses", "recognised_glosses"), official_splits=True)
