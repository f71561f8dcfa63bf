"""Writing a corpus over an earlier one. Only lines that are still as we made them are replaced."""

import logging
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signtext.core.accounting import Unused, counted
from signtext.core.clip import SPLITS, Clip
from signtext.core.errors import InputError
from signtext.corpora import consent
from signtext.corpora.checks.footage import file_of, span_of
from signtext.corpora.manifest import (
    Corpus,
    CorpusInfo,
    Line,
    as_lines,
    files_named,
    write_lines,
)
from signtext.corpora.provenance import (
    SET_ASIDE_FILE,
    Earlier,
    absent_sides,
    changing,
    set_aside,
    write_record,
)
from signtext.formats.arrays import open_array, save_array

log = logging.getLogger(__name__)

_UNSTATED = CorpusInfo("")

Arrays = Mapping[Path, NDArray[Any]]


def rewrite_corpus(
    folder: Path,
    info: CorpusInfo,
    splits: Mapping[str, Sequence[Clip]],
    *,
    arrays: Arrays | None = None,
    also_write: Callable[[], None] | None = None,
    overwrite: bool = False,
) -> Corpus:
    """Make all three splits anew, around the lines that the user owns."""
    with changing(folder) as earlier:
        whole = {split: splits.get(split, ()) for split in SPLITS}
        return rewrite(earlier, info, whole, arrays or {}, also_write, overwrite)


def rewrite(
    earlier: Earlier,
    info: CorpusInfo,
    splits: Mapping[str, Sequence[Clip]],
    arrays: Arrays,
    also_write: Callable[[], None] | None = None,
    overwrite: bool = False,
) -> Corpus:
    """Replace our lines in the splits that are given. `arrays` are files that their clips name."""
    folder, told = earlier.folder, Unused()
    arrays = {path.parent.resolve() / path.name: values for path, values in arrays.items()}
    # A line that is made again is the earlier object, so that its digest is computed once.
    known = {line.text: line for line in chain(*earlier.lines.values())}
    new = {
        split: [known.get(line.text, line) for line in as_lines(folder, split, clips)]
        for split, clips in splits.items()
    }
    staying, own, aside = _sorted_out(earlier, new, overwrite, told)
    consent.allow(folder, (), files_named(line.clip for line in chain(*new.values())))
    in_use = files_named(line.clip for line in chain(*staying.values()))
    consent.require(folder, in_use)
    info = _joined_info(earlier, info, new, staying)

    renamed = _spare_names(arrays, in_use)
    arrays = {renamed.get(path, path): values for path, values in arrays.items()}
    made = {}
    for split, lines in new.items():
        if renamed:
            new[split] = as_lines(
                folder, split, (_with_files(line.clip, renamed) for line in lines)
            )
        wanted = _beside_own(earlier, split, new[split], own, told)
        # What yields is recorded too, so that its edited version is known the next time.
        made[split] = {line.digest for line in new[split]} - {line.digest for line in wanted}
        new[split] = _with_free_ids(folder, split, wanted, staying[split])
        made[split] |= {line.digest for line in new[split]}
    whole = {split: new.get(split, []) + staying[split] for split in SPLITS}

    recorded = {split: set[str]() for split in SPLITS if not earlier.lines[split]} | earlier.made
    absent = absent_sides(earlier, info, whole)

    # Each step leaves a corpus that the same command completes, never old lines over new arrays.
    set_aside(folder, aside)
    if arrays or also_write:
        write_lines(folder, info, staying)
    write_record(folder, recorded | {s: made[s] | recorded.get(s, set()) for s in made}, absent)
    for path, values in arrays.items():
        save_array(path, values)
    if also_write:
        also_write()
    write_lines(folder, info, whole)
    write_record(folder, recorded | made, absent)
    ours = {path.parent for path in arrays if path.is_relative_to(folder)}
    needed = in_use | arrays.keys() | files_named(line.clip for line in aside)
    for path in files_named(line.clip for line in chain(*earlier.lines.values())) - needed:
        if path.parent in ours and path.suffix == ".npy":
            path.unlink(missing_ok=True)
    for note in told.notes():
        log.warning("note: %s", note)
    return Corpus(folder, info, {s: [line.clip for line in lines] for s, lines in whole.items()})


def _sorted_out(
    earlier: Earlier, new: Mapping[str, list[Line]], overwrite: bool, told: Unused
) -> tuple[dict[str, list[Line]], list[Clip], list[Line]]:
    """The earlier lines that stay; the user's own among them; and those to set aside."""
    staying: dict[str, list[Line]] = {split: [] for split in SPLITS}
    own: list[Clip] = []
    aside: list[Line] = []
    if not any(earlier.lines.values()):
        return staying, own, aside
    again = {line.digest for line in chain(*new.values())}
    present = {line.digest for line in chain(*earlier.lines.values())}
    changed = _Counterparts(
        line.clip for line in chain(*new.values()) if line.digest not in present
    )
    # Most runs make every line again, and never need this.
    remade = cache(lambda: _Counterparts(line.clip for line in chain(*new.values())))
    drawn = earlier.info is not None and earlier.info.seed is not None
    doubtful = []
    for split, lines in earlier.lines.items():
        for line in lines:
            clip, ours = line.clip, earlier.is_ours(split, line)
            untold = split not in earlier.made and not earlier.is_correction(clip)
            in_doubt = untold and (changed.has(clip) or earlier.is_composed(clip))
            if (ours or untold) and line.digest in again:
                continue
            if ours and (split in new or (drawn and remade().has(clip))):
                if not remade().has(clip):
                    told.add("earlier lines replaced, which this source does not have", clip.id)
            elif split not in new and (ours or untold):
                told.add(f"{split} lines kept from before", clip.id)
                staying[split].append(line)
            elif in_doubt and overwrite:
                told.add(f"earlier lines moved to {SET_ASIDE_FILE}", clip.id)
                aside.append(line)
            elif in_doubt:
                doubtful.append(clip.id)
            else:
                told.add("lines kept, which were saved, edited or added by hand", clip.id)
                staying[split].append(line)
                own.append(clip)
    if doubtful:
        raise InputError(
            earlier.folder,
            f"{counted('has lines that differ from the new ones', doubtful)[0]}, and no record of "
            "whether someone edited them. Choose another --output, or pass --overwrite to move "
            f"them to {SET_ASIDE_FILE}",
        )
    return staying, own, aside


def _beside_own(
    earlier: Earlier, split: str, lines: list[Line], own: list[Clip], told: Unused
) -> list[Line]:
    """The new lines, less those of which the user has a version."""
    made = earlier.made.get(split, set())
    if not (made or own):
        return lines
    intact = {
        line.digest
        for side, old in earlier.lines.items()
        for line in old
        if side not in earlier.made or earlier.is_ours(side, line)
    }
    versions, ids, wanted = _Counterparts(own), {clip.id for clip in own}, []
    for line in lines:
        altered = line.digest in made and line.digest not in intact
        if line.digest not in intact and (
            versions.has(line.clip) or (altered and line.clip.id in ids)
        ):
            told.add("lines of the source left out, as the corpus has your version", line.clip.id)
            continue
        if altered:
            told.add("deleted lines that are back, as the source still has them", line.clip.id)
        wanted.append(line)
    return wanted


class _Counterparts:
    """Finds whether a clip is another version of one of these. An id alone may be a row number."""

    def __init__(self, clips: Iterable[Clip]) -> None:
        self._marks: set[Hashable] = set()
        self._spans: dict[Hashable, tuple[float, float]] = {}
        for clip in clips:
            self._marks.update(self._marks_of(clip))
            if file := file_of(clip):
                self._spans[clip.id, file] = span_of(clip)

    @staticmethod
    def _marks_of(clip: Clip) -> Iterator[Hashable]:
        if file := file_of(clip):
            yield file, clip.start, clip.end, clip.crop, clip.signer
            if clip.text and clip.end is not None:
                yield clip.start, clip.end, clip.text, file[0].name
        yield from ((clip.id, words) for words in (clip.text, clip.glosses) if words)

    def has(self, clip: Clip) -> bool:
        start, end = span_of(clip)
        first, last = self._spans.get((clip.id, file_of(clip)), (0.0, 0.0))
        return (first < end and start < last) or not self._marks.isdisjoint(self._marks_of(clip))


def _joined_info(
    earlier: Earlier,
    info: CorpusInfo,
    new: Mapping[str, list[Line]],
    staying: Mapping[str, list[Line]],
) -> CorpusInfo:
    """What was stated of the earlier lines still holds while any of them is there."""
    before, mixed = earlier.info, any(staying.values())

    def known_as(line: Line) -> Hashable:
        return line.clip.id, file_of(line.clip) or line.clip.text

    old_ids = set(map(known_as, chain(*earlier.lines.values())))
    if before is None or not (mixed or not old_ids.isdisjoint(map(known_as, chain(*new.values())))):
        return info
    stated: dict[str, Any] = {}
    for name in ("sign_language", "written_language", "terms"):
        was, now, unstated = (getattr(each, name) for each in (before, info, _UNSTATED))
        if now == unstated:
            stated[name] = was
        elif mixed and was not in (now, unstated):
            if name != "terms":
                problem = f"keeps lines in {was}, and the new ones are in {now}"
                raise InputError(earlier.folder, f"{problem}; choose another --output")
            stated[name] = was if now in was else f"{was}; {now}"
    if any(staying[split] for split in SPLITS if split not in new):
        stated |= {
            "composed": before.composed,
            "twins": before.twins,
            "seed": before.seed if info.seed is None else info.seed,
            "notes": tuple(dict.fromkeys(before.notes + info.notes)),
            "protocol": before.protocol if info.protocol == _UNSTATED.protocol else info.protocol,
        }
    return replace(info, **stated)


def _spare_names(arrays: Arrays, in_use: Collection[Path]) -> dict[Path, Path]:
    """Other names for the arrays that would change what a line that stays is showing."""

    def same(path: Path) -> bool:
        with suppress(InputError):
            return np.array_equal(open_array(path), arrays[path], equal_nan=True)
        return False

    def spare(path: Path) -> Path:
        names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
        return next(name for name in names if name not in in_use and name not in arrays)

    return {path: spare(path) for path in arrays if path in in_use and not same(path)}


def _with_files(clip: Clip, renamed: Mapping[Path, Path]) -> Clip:
    media, features = (path and renamed.get(path, path) for path in (clip.media, clip.features))
    return replace(clip, media=media, features=features)


def _with_free_ids(folder: Path, split: str, lines: list[Line], staying: list[Line]) -> list[Line]:
    taken = {line.clip.id for line in staying}
    used = taken | {line.clip.id for line in lines}

    def freed(clip: Clip) -> Line:
        names = (f"{clip.id}({number})" for number in count(2))
        free = next(name for name in names if name not in used)
        return as_lines(folder, split, [replace(clip, id=free)])[0]

    return [freed(line.clip) if line.clip.id in taken else line for line in lines]
