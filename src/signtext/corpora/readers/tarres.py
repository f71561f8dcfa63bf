"""The TSVs and I3D features that Tarres et al. (2023) released for How2Sign."""

import re
from dataclasses import replace
from pathlib import Path

from signtext.core.clip import Clip
from signtext.corpora.finding import MediaFinder
from signtext.corpora.readers import how2sign
from signtext.corpora.readers.releases import release_tables
from signtext.corpora.reading import Entry, Options, Reader, Reading, gloss_sequence, sentence_text

_UNREAD = ("signs_file", "signs_offset", "signs_length", "signs_type", "signs_lang",
           "translation_lang", "topic")  # fmt: skip
_ESCAPE = re.compile(r'\\(["\\])')


def read(source: Path, output: Path, options: Options) -> Reading:
    reading = Reading(replace(how2sign.INFO, name="how2sign-i3d"))
    tables = release_tables(
        source,
        options,
        required=("id", "translation"),
        optional=("glosses", "signer_id"),
        preferred=lambda row: "i3d" in row.path.name.casefold(),
        notes=reading.notes,
        known=_UNREAD,
    )
    finders: dict[Path, MediaFinder] = {}
    for split, rows in tables.items():
        # Other kinds of features have the same names, so the search starts at the table's folder.
        folder = rows[0].path.parent
        finder = finders.setdefault(
            folder, MediaFinder(folder, options, lambda _, suffix: suffix == ".npy")
        )
        for row in rows:
            # Each file is one whole sentence: `signs_offset` does not apply to it.
            clip = Clip(
                id=row["id"],
                text=sentence_text(_ESCAPE.sub(r"\1", row["translation"])),
                glosses=gloss_sequence(row["glosses"]),
                features=finder.first(row["id"]),
                signer=row["signer_id"] or None,
            )
            reading.entries.append(Entry(clip, split))
    return reading


READER = Reader(read, ("media",), official_splits=True)
