"""A corpus on disk: corpus.json, and one file of JSON lines a split."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Required

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import from_json
from typing_extensions import TypedDict

from signtext.core.clip import SPLITS, Clip, EndRule, Layout
from signtext.core.errors import InputError, SigntextError
from signtext.corpora import consent
from signtext.corpora.checks.counts import as_rows, as_table, clip_counts
from signtext.formats.limits import MAX_NUMBER, first_fault
from signtext.formats.lines import MAX_LINE, read_text
from signtext.formats.tables import html_table
from signtext.system.atomic import atomic_path

FORMAT_VERSION = 2
INFO_FILE = "corpus.json"
CORRECTIONS = "corrections"
"""The name of a corpus that the web page's users saved."""
_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
_CLIP_FIELDS = tuple(each.name for each in fields(Clip))
_PATH_FIELDS = ("media", "features", "dictionary")
_READ_BY_NAME = ("features", "rules.toml")
"""What commands look for in a corpus's folder, though no line names it."""
_SEED_IN_VERSION_1 = re.compile(r"(?:dev|test|dev and test) drawn with seed (-?\d{1,100});")
_parse_json = json.JSONDecoder(parse_int=float).decode
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode
_NOT_UNICODE = re.compile("[\ud800-\udfff]")


@with_config(_STRICT)
@dataclass(frozen=True, slots=True)
class CorpusInfo:
    """What corpus.json holds. Languages are ISO 639 codes, "und" where unknown."""

    name: str
    sign_language: str = "und"
    written_language: str = "und"
    terms: str = "not stated"
    """The licence and credit, which every model that is trained on the corpus carries."""
    protocol: str = "sacrebleu"
    """The scoring protocol that `evaluate` uses unless it is told another."""
    composed: bool = False
    """Whether its sentences are synthetic, joined from a dictionary's clips by `compose`."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out when the corpus was made."""
    twins: tuple[tuple[str, str], ...] = ()
    """Pairs of glosses that are one sign. For scoring only."""
    format_version: int = FORMAT_VERSION
    seed: int | None = None
    """The seed with which `prepare` drew the splits, or None if they were given."""

    @property
    def summary(self) -> str:
        return f"{self.name}: {self.sign_language} to {self.written_language}; terms: {self.terms}"


@dataclass(frozen=True, slots=True)
class Corpus:
    """A corpus folder as it was read or prepared. It prints as a table of its counts."""

    folder: Path
    info: CorpusInfo
    splits: dict[str, list[Clip]]
    """Always train, dev and test; any may be empty. Paths are absolute."""

    @property
    def has_signing(self) -> bool:
        """Whether any clip has media, features or a dictionary, and not annotations alone."""
        clips = chain(*self.splits.values())
        return any(clip.media or clip.features or clip.dictionary for clip in clips)

    def __repr__(self) -> str:
        return f"{self.info.summary}\n{as_table(clip_counts(self.splits))}"

    def _repr_html_(self) -> str:
        header, *rows = as_rows(clip_counts(self.splits))
        return html_table(header, rows, self.info.summary)


@dataclass(slots=True)
class Line:
    """A line of a split's file, and the clip that it is read as."""

    text: str
    clip: Clip
    _digest: str = field(default="", compare=False, repr=False)

    @property
    def digest(self) -> str:
        """The same however an editor spaces the line, orders its keys or writes its numbers."""
        if not self._digest:
            canonical = _sorted_json(_parse_json(self.text))
            self._digest = hashlib.blake2b(canonical.encode(), digest_size=8).hexdigest()
        return self._digest


_Word = Annotated[str, Field(min_length=1)]
_Path = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
_Seconds = Annotated[float, Field(ge=0, le=MAX_NUMBER)]
_Offset = Annotated[int, Field(ge=0, le=MAX_NUMBER)]
_Size = Annotated[int, Field(gt=0, le=MAX_NUMBER)]
_Positive = Annotated[float, Field(gt=0, le=MAX_NUMBER)]


@with_config(_STRICT)
class _Layout(TypedDict, total=False):
    fps: Required[_Positive]
    window: _Size
    stride: _Size
    offset: _Offset
    end_rule: EndRule
    seconds: _Positive | None
    key: _Word | None


@with_config(_STRICT)
class _Line(TypedDict, total=False):
    id: Required[_Word]
    media: _Path | None
    start: _Seconds | None
    end: _Seconds | None
    text: str | None
    glosses: tuple[_Word, ...] | None
    gloss_spans: tuple[tuple[_Seconds, _Seconds], ...] | None
    features: _Path | None
    signer: str | None
    crop: tuple[_Offset, _Offset, _Size, _Size] | None
    fps: _Positive | None
    dictionary: _Path | None
    layout: _Layout | None
    landmark_order: _Word | None


_LINE: TypeAdapter[Any] = TypeAdapter(_Line)


def read_corpus(
    folder: str | Path, allow_outside: Iterable[str | Path] | str | Path = ()
) -> Corpus:
    """Read a corpus folder.

    Its manifest may name files outside the folder only where this user has agreed to that, either
    earlier or now through `allow_outside`.
    """
    info = read_info(Path(folder))
    folder = Path(folder).resolve()
    splits = {split: [line.clip for line in read_lines(folder, split)] for split in SPLITS}
    consent.allow(folder, consent.as_places(allow_outside))
    links = {folder / name for name in _READ_BY_NAME if (folder / name).is_symlink()}
    consent.require(folder, files_named(chain(*splits.values())) | links)
    return Corpus(folder, info, splits)


def write_corpus(folder: Path, info: CorpusInfo, splits: Mapping[str, Sequence[Clip]]) -> None:
    """Write exactly these clips, in place of an earlier corpus in `folder` and of nothing else.

    This also gives your consent for the corpus to read the clips' files, wherever they lie.
    """
    if unknown := set(splits) - set(SPLITS):
        raise ValueError(f"not splits: {sorted(unknown)}")
    refuse_foreign_files(folder)
    lines = {split: as_lines(folder, split, clips) for split, clips in splits.items()}
    write_lines(folder, info, lines)
    consent.allow(folder, (), files_named(line.clip for line in chain(*lines.values())))


def files_named(clips: Iterable[Clip]) -> set[Path]:
    return {path for clip in clips for name in _PATH_FIELDS if (path := getattr(clip, name))}


def write_lines(folder: Path, info: CorpusInfo, splits: Mapping[str, Sequence[Line]]) -> None:
    # No file takes its name until all four are written.
    with ExitStack() as files:
        for split in SPLITS:
            partial = files.enter_context(atomic_path(folder / f"{split}.jsonl"))
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line.text}\n" for line in splits.get(split, ()))
        described = json.dumps(asdict(info), ensure_ascii=False, indent=2)
        partial = files.enter_context(atomic_path(folder / INFO_FILE))
        # A note may quote the name of a file that is not UTF-8.
        partial.write_text(described + "\n", "utf-8", errors="replace")


def refuse_foreign_files(folder: Path, also: Iterable[str] = ()) -> None:
    """Raise if writing a corpus to `folder` would replace files that are not an earlier one."""
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "is a file; a corpus is written to a folder")
    names = (INFO_FILE, *(f"{split}.jsonl" for split in SPLITS), *also)
    if taken := [name for name in names if (folder / name).exists()]:
        try:
            read_info(folder)
        except InputError:
            problem = (
                "would be replaced, and is not part of a signtext corpus; choose another folder"
            )
            raise InputError(folder / taken[0], problem) from None


def read_info(folder: Path) -> CorpusInfo:
    info = _stored_info(folder)
    return info if info.format_version == FORMAT_VERSION else _from_version_1(info)


def _stored_info(folder: Path) -> CorpusInfo:
    path = folder / INFO_FILE
    if not path.is_file():
        raise InputError(folder, f"is not a corpus (no {INFO_FILE}); `signtext prepare` makes one")
    text = read_text(path)
    try:
        stored = from_json(text)
    except ValueError as error:
        raise InputError(path, f"is not JSON: {error}") from None
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(path, "has no format_version; `signtext prepare` writes this file")
    if version > FORMAT_VERSION:
        problem = (
            f"has format version {version} and this signtext reads {FORMAT_VERSION}; upgrade it"
        )
        raise InputError(path, problem)
    try:
        return TypeAdapter(CorpusInfo).validate_json(text)
    except ValidationError as error:
        raise InputError(path, first_fault(error)) from None


def _from_version_1(info: CorpusInfo) -> CorpusInfo:
    """It gave the seed in a note, and none where there were too few recordings to draw from."""
    seeds = [int(found[1]) for found in map(_SEED_IN_VERSION_1.match, info.notes) if found]
    seeds += [0 for note in info.notes if note.startswith("too few recordings")]
    return replace(info, format_version=FORMAT_VERSION, seed=next(iter(seeds), None))


def read_lines(folder: Path, split: str) -> Iterator[Line]:
    """Their paths are unchecked: `read_corpus` is the way to clips whose files may be opened."""
    path, absolute = folder / f"{split}.jsonl", _absolute_from(folder.resolve())
    if not path.is_file():
        raise InputError(path, "is missing; a split without clips is an empty file")
    lines = read_text(path).split("\n")
    seen: set[str] = set()
    layout, older = cache(Layout), _stored_info(folder).format_version == 1
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            values = _LINE.validate_json(line)
        except ValidationError as error:
            raise InputError(path, first_fault(error), number) from None
        text = line.strip()
        # In version 1 a .pose file's own rate won over the line's, which now overrides it.
        if older and values.get("fps") and (values.get("media") or "").lower().endswith(".pose"):
            del values["fps"]
            text = json.dumps(values, ensure_ascii=False)
        for name in _PATH_FIELDS:
            if values.get(name):
                values[name] = absolute(values[name])
        if values.get("layout"):
            values["layout"] = layout(**values["layout"])
        clip = Clip(**values)
        if fault := _fault(clip, seen):
            raise InputError(path, fault, number)
        yield Line(text, clip)


def as_lines(folder: Path, split: str, clips: Iterable[Clip]) -> list[Line]:
    """Each with its paths as they will be read back."""
    relative, absolute = cache(_relative_to(folder.resolve())), _absolute_from(folder.resolve())
    read_back = cache(lambda path: absolute(relative(path)))
    lines = []
    encode = json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, check_circular=False, default=relative
    ).encode
    seen: set[str] = set()
    layout = cache(
        lambda of: {key: value for key, value in asdict(of).items() if value is not None}
    )
    for clip in clips:
        known = {name: value for name in _CLIP_FIELDS if (value := getattr(clip, name)) is not None}
        line = encode(known | {"layout": layout(clip.layout)} if clip.layout else known)
        if fault := _fault(clip, seen) or _unreadable(line):
            raise SigntextError(f"{split} clip {clip.id!r:.200}: {fault}")
        paths: dict[str, Any] = {
            name: read_back(known[name]) for name in _PATH_FIELDS if name in known
        }
        moved = any(path != known[name] for name, path in paths.items())
        lines.append(Line(line, Clip(**known | paths) if moved else clip))
    return lines


def _unreadable(line: str) -> str | None:
    if len(line) > MAX_LINE:
        return f"it is longer than the limit of {MAX_LINE:,} characters; split it"
    if not line.isascii() and _NOT_UNICODE.search(line):
        return "its text or its file's name is not UTF-8; correct or rename it"
    return None


def _fault(clip: Clip, seen: set[str]) -> str | None:
    """What no manifest may hold. A span that fits no recording is for `check` to report."""
    if clip.id in seen:
        return f"the id {clip.id!r} is used twice in this split"
    seen.add(clip.id)
    if clip.gloss_spans is not None and len(clip.gloss_spans) != len(clip.glosses or ()):
        return f"{len(clip.gloss_spans)} gloss spans for {len(clip.glosses or ())} glosses"
    return None


def _absolute_from(folder: Path) -> Callable[[str], Path]:
    return cache(lambda path: Path(os.path.normpath(os.path.join(folder, path))))  # noqa: PTH118


def _relative_to(folder: Path) -> Callable[[Path], str]:
    @cache
    def prefix(parent: str) -> str:
        real = Path(parent).resolve()
        # Windows has no relative path from one drive to another.
        path = Path(os.path.relpath(real, folder)) if real.drive == folder.drive else real
        return f"{path.as_posix()}/" if path.parts else ""

    def relative(path: Path) -> str:
        parent, name = os.path.split(path)
        return prefix(parent) + name

    return relative
