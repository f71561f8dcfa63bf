"""`prepare`: from any kind of source to a corpus folder."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from signtext.core.accounting import Unused, counted
from signtext.core.clip import SPLITS, Clip
from signtext.core.errors import InputError, OptionError, SigntextError, one_of
from signtext.core.segment import UNCLEAR, has_gap
from signtext.corpora import consent
from signtext.corpora.checks.extents import stride_warnings
from signtext.corpora.checks.footage import leak_warnings
from signtext.corpora.finding import folder_of
from signtext.corpora.manifest import INFO_FILE, Corpus, files_named, refuse_foreign_files
from signtext.corpora.provenance import changing
from signtext.corpora.readers import KINDS, LAYOUTS
from signtext.corpora.reading import ARRAYS_FOLDER, Options, Reader, Reading, language_option
from signtext.corpora.rewriting import rewrite
from signtext.corpora.splits import completed_splits, given_splits, previous_splits

log = logging.getLogger(__name__)

PREVIEW_FILE = "preview.html"
_DESCRIBING = ("name", "sign_language", "written_language", "terms")
_DEFAULTS = {field.name: field.default for field in fields(Options)}


class UnreadFilesError(SigntextError):
    """Some files could not be read. `corpus` holds the others, and has been written."""

    def __init__(self, corpus: Corpus, failures: list[InputError]) -> None:
        super().__init__(corpus, failures)
        self.corpus, self.failures = corpus, failures

    def __str__(self) -> str:
        written = f"{self.corpus.folder} was written without these files, which cannot be read:"
        return "\n".join([written, *map(str, self.failures)])


def prepare(
    kind: str,
    source: str | Path,
    *,
    output: str | Path,
    overwrite: bool = False,
    allow_outside: Iterable[str | Path] | str | Path = (),
    **options: Any,
) -> Corpus:
    """Turn a published corpus, or your own recordings, into the corpus folder `output`.

    `kind` is subtitles, elan, table, a published corpus such as how2sign, or a plug-in's. The
    options are those of `signtext prepare`, with underscores; one that may be repeated takes a
    list. What was assumed or left out is logged as a warning, and kept in `info.notes`. If some
    files cannot be read, the others are written and `signtext.corpora.preparing.UnreadFilesError`
    is raised.
    """
    if (kind := KINDS.meant(kind)) not in KINDS:
        raise OptionError("kind", KINDS.unknown(kind))
    reader: Reader = KINDS[kind]
    chosen, source, output = _validated(kind, reader, options), Path(source), Path(output)
    pointed = [source, *filter(None, (chosen.media, chosen.features, chosen.keypoints))]
    for path in (*pointed, *chosen.recognised_glosses):
        if not path.exists():
            raise InputError(path, "there is no such file or folder")
    refuse_foreign_files(output, [ARRAYS_FOLDER, *([PREVIEW_FILE] if reader.preview else [])])

    reading = reader.read(source, output, chosen)
    if not reader.official_splits:
        _drop_gapped_labels(reading, source)
    if not reading.entries:
        raise reading.failures[0] if reading.failures else InputError(source, "holds no sentences")
    allowed = consent.as_places(allow_outside)
    _require_reach(output, pointed, allowed, [entry.clip for entry in reading.entries])
    # Splits that are drawn afresh keep copies together, and searching again would read every file.
    afresh = not ((output / INFO_FILE).exists() or any(entry.split for entry in reading.entries))
    corpus = _write(output, reading, chosen, reader.official_splits, overwrite)

    for note in corpus.info.notes:
        log.warning("note: %s", note)
    leaks = [] if reader.official_splits or afresh else leak_warnings(corpus.splits)
    strides = stride_warnings(chain(*corpus.splits.values()))
    for warning in leaks + strides:
        log.warning("warning: %s", warning)
    if reader.preview:
        _preview(corpus, output / PREVIEW_FILE)
    if reading.failures:
        raise UnreadFilesError(corpus, reading.failures)
    return corpus


def _validated(kind: str, reader: Reader, given: Mapping[str, Any]) -> Options:
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if name not in _DEFAULTS:
            raise OptionError(name, f"there is no such option; choose from {', '.join(_DEFAULTS)}")
        if _DEFAULTS[name] == () and isinstance(value, str | Path):
            values[name] = (value,)
    for name, choices in (("layout", LAYOUTS), ("split", SPLITS)):
        if name in values:
            values[name] = one_of(name, values[name], choices)
    try:
        options = TypeAdapter(Options).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise OptionError(str(fault["loc"][0]), fault["msg"].replace("Input", "it")) from None
    heeded = {*_DESCRIBING, "split", *reader.options}
    for name, default in _DEFAULTS.items():
        if name not in heeded and getattr(options, name) != default:
            raise OptionError(name, f"it does not apply to {kind}")
    codes: dict[str, Any] = {
        name: language_option(name, language)
        for name in ("sign_language", "written_language")
        if (language := getattr(options, name))
    }
    return replace(options, **codes)


def _drop_gapped_labels(reading: Reading, source: Path) -> None:
    """A label with `[unclear]` in it is most often a model's own output that nobody corrected."""
    kept, unused = [], Unused()
    for entry in reading.entries:
        clip = entry.clip
        if has_gap(clip.text):
            unused.add(f"texts left out, which hold {UNCLEAR}", clip.id)
            clip = replace(clip, text=None)
        if has_gap(*clip.glosses or ()):
            unused.add(f"sentences' glosses left out, which hold {UNCLEAR}", clip.id)
            clip = replace(clip, glosses=None, gloss_spans=None)
        if clip is entry.clip or clip.text or clip.glosses:
            kept.append(replace(entry, clip=clip))
    if reading.entries and not kept:
        raise InputError(source, f"every sentence holds {UNCLEAR}; correct them to use them")
    reading.entries = kept
    reading.notes += unused.notes()


def _require_reach(
    output: Path, pointed: list[Path], allowed: list[Path], clips: list[Clip]
) -> None:
    """A table or an ELAN file names its media, and may be someone else's.

    People keep their own beside it, or give full paths, which a stranger would have to guess. A
    path that climbs any higher is how a stranger would reach private files, so it needs consent.
    """
    files = files_named(clips)
    inside = consent.within([*map(folder_of, pointed), *allowed, output])
    nearby = consent.within([folder_of(pointed[0]).absolute() / ".."])
    climbing = (file for file in files if ".." in file.parts and not nearby(file))
    far = {file for file in climbing if not (inside(file) or inside(file.resolve()))}
    consent.require(output, {file.parent.resolve() / file.name for file in far}, pointed[0])
    output.mkdir(parents=True, exist_ok=True)
    consent.allow(output, [*filter(Path.is_dir, pointed), *allowed])
    # People gather their own videos with links, so those are followed too. None is silent.
    linked = {os.path.dirname(path) for path in consent.targets(files - far) if not inside(path)}  # noqa: PTH120
    for note in counted(
        "other folders that paths or links lead to, which will be read", sorted(linked)
    ):
        log.warning("note: %s", note)


def _write(
    output: Path, reading: Reading, options: Options, official: bool, overwrite: bool
) -> Corpus:
    """Divide the entries into splits, and write them around what the folder must keep."""
    entries = reading.entries
    if options.split and not official:
        entries = [replace(entry, split=options.split) for entry in entries]
    stated = {name: value for name in _DESCRIBING if (value := getattr(options, name))}
    with changing(output) as earlier:
        if options.split or official:
            splits = given_splits(entries)
        else:
            clips = [entry.clip for entry in entries]
            sides = previous_splits(earlier, clips, options.seed, reading.notes)
            splits = completed_splits(entries, options.seed, reading.notes, sides)
        given = {entry.split for entry in entries}
        if None in given or (splits["dev"] and "dev" not in given):
            stated["seed"] = options.seed
        if None not in given:
            splits = {split: each for split, each in splits.items() if each}
        if earlier.info and any(earlier.lines[split] for split in earlier.lines.keys() - splits):
            stated.setdefault("name", earlier.info.name)
        info = replace(reading.info, notes=tuple(reading.notes), **stated)
        return rewrite(earlier, info, splits, reading.arrays, overwrite=overwrite)


def _preview(corpus: Corpus, path: Path) -> None:
    from signtext.corpora.preview import write_preview  # Only this needs the video libraries.

    try:
        errors = write_preview(corpus, path)
    except InputError as refusal:
        log.warning("warning: there is no new preview: %s", refusal)
        return
    for error in errors:
        log.warning("warning: the preview lacks pictures: %s", error)
    log.info("Open %s to see whether signing and sentences line up.", path)
