"""`signtext prepare`: from any kind of source to a corpus folder."""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora import consent
from signtext.corpora.checks.footage import leak_warnings
from signtext.corpora.manifest import Corpus, files_named, refuse_foreign_files
from signtext.corpora.readers import KINDS
from signtext.corpora.reading import ARRAYS_FOLDER, Options, Reader
from signtext.corpora.rewriting import changing, rewrite
from signtext.corpora.splits import completed_splits, earlier_sides, given_splits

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


def prepare_corpus(
    kind: str, source: Path, output: Path, options: Options, *, overwrite: bool = False
) -> Prepared:
    reader: Reader = KINDS[kind]
    named = (options.media, options.features, options.keypoints)
    pointed = [source, *filter(None, named)]
    for path in (*pointed, *options.recognised_glosses):
        if not path.exists():
            raise InputError(path, "there is no such file or folder")
    refuse_foreign_files(output, [ARRAYS_FOLDER, *([PREVIEW_FILE] if reader.preview else [])])
    reading = reader.read(source, output, options)
    if not reading.entries:
        raise reading.failures[0] if reading.failures else InputError(source, "holds no sentences")
    entries = reading.entries
    if options.split and not reader.official_splits:
        entries = [replace(entry, split=options.split) for entry in entries]
    stated = {name: value for name in _DESCRIBING if (value := getattr(options, name))}
    clips = [entry.clip for entry in entries]
    with changing(output) as earlier:
        _allow_reach(output, pointed, clips)
        if options.split or reader.official_splits:
            splits = given_splits(entries)
        else:
            sides = earlier_sides(earlier, clips, options.seed, reading.notes)
            splits = completed_splits(entries, options.seed, reading.notes, sides)
        given = {entry.split for entry in entries}
        if None in given or (splits["dev"] and "dev" not in given):
            stated["seed"] = options.seed
        if None not in given:
            splits = {split: each for split, each in splits.items() if each}
        if earlier.info and any(earlier.lines[split] for split in earlier.lines.keys() - splits):
            stated.setdefault("name", earlier.info.name)
        info = replace(reading.info, notes=tuple(reading.notes), **stated)
        corpus = rewrite(earlier, info, splits, reading.arrays, overwrite=overwrite)
    if not reader.official_splits:
        for warning in leak_warnings(corpus.splits):
            log.warning("warning: %s", warning)
    if not reader.preview:
        return Prepared(corpus, reading.failures, None)
    from signtext.corpora.preview import write_preview  # Only this needs the video libraries.

    try:
        errors = write_preview(corpus, output / PREVIEW_FILE)
    except InputError as refusal:
        log.warning("warning: there is no new preview: %s", refusal)
        return Prepared(corpus, reading.failures, None)
    for error in errors:
        log.warning("warning: the preview lacks pictures: %s", error)
    return Prepared(corpus, reading.failures, output / PREVIEW_FILE)


def _allow_reach(output: Path, pointed: list[Path], clips: list[Clip]) -> None:
    """Name the folders that the source itself leads to, since it may be someone else's."""
    consent.allow(output, filter(Path.is_dir, pointed))
    near = [(path if path.is_dir() else path.parent).resolve() for path in (*pointed, output)]
    folders = {folder.resolve() for folder in {path.parent for path in files_named(clips)}}
    far = sorted(str(each) for each in folders if not any(map(each.is_relative_to, near)))
    for note in counted(
        "other folders whose files the source names, and the corpus will read", far
    ):
        log.warning("note: %s", note)
