"""`signtext prepare`: from any kind of source to a corpus folder."""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path

from signtext.core.errors import InputError
from signtext.corpora.earlier_sides import earlier_sides
from signtext.corpora.manifest import Corpus, refuse_foreign_files, write_corpus
from signtext.corpora.readers import KINDS
from signtext.corpora.reading import ARRAYS_FOLDER, Options, Reader
from signtext.corpora.splitting import completed_splits, given_splits
from signtext.formats.arrays import save_array

log = logging.getLogger(__name__)

PREVIEW_FILE = "preview.html"
_DESCRIBING = ("name", "sign_language", "written_language", "terms")


@dataclass(frozen=True, slots=True)
class Prepared:
    corpus: Corpus
    failures: list[InputError]
    preview: Path | None


def unheeded_options(kind: str, options: Options) -> list[str]:
    """The options that are set and mean nothing to this kind."""
    heeded = {*_DESCRIBING, "split", *KINDS[kind].options}
    return [
        field.name
        for field in fields(options)
        if field.name not in heeded and getattr(options, field.name) != field.default
    ]


def prepare_corpus(kind: str, source: Path, output: Path, options: Options) -> Prepared:
    reader: Reader = KINDS[kind]
    named = (options.media, options.features, options.keypoints)
    for path in (source, *filter(None, named), *options.recognised_glosses):
        if not path.exists():
            raise InputError(path, "there is no such file or folder")
    refuse_foreign_files(output, [ARRAYS_FOLDER, *([PREVIEW_FILE] if reader.preview else [])])
    reading = reader.read(source, output, options)
    if not reading.entries:
        raise reading.failures[0] if reading.failures else InputError(source, "holds no sentences")
    entries = reading.entries
    if options.split and not reader.official_splits:
        entries = [replace(entry, split=options.split) for entry in entries]
    if options.split or reader.official_splits:
        splits = given_splits(entries)
    else:
        clips = [entry.clip for entry in entries]
        earlier = earlier_sides(output, clips, options.seed, reading.notes)
        splits = completed_splits(entries, options.seed, reading.notes, earlier)
    stated = {name: value for name in _DESCRIBING if (value := getattr(options, name))}
    info = replace(reading.info, notes=tuple(reading.notes), **stated)
    # The manifest goes first: it marks the folder as ours, so an interrupted run can be repeated.
    write_corpus(output, info, splits)
    for path, values in reading.arrays.items():
        save_array(path, values)
    corpus = Corpus(output, info, splits)
    if not reader.preview:
        return Prepared(corpus, reading.failures, None)
    from signtext.corpora.preview import write_preview  # Only this needs the video libraries.

    for error in write_preview(corpus, output / PREVIEW_FILE):
        log.warning("warning: the preview lacks pictures: %s", error)
    return Prepared(corpus, reading.failures, output / PREVIEW_FILE)
