"""What the readers of subtitles and ELAN files share.

They leave out a model's own transcripts, keep the split that folders give, and fit each
sentence's times to its recording.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from signtext.core.accounting import Unused, counted
from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.corpora.checks.extents import END_TOLERANCE
from signtext.corpora.finding import (
    folder_of,
    split_named,
)
from signtext.corpora.readers.feature_files import match_features
from signtext.corpora.readers.table_times import assumed_rates
from signtext.corpora.reading import Entry, Options, Reading
from signtext.features.probing import duration
from signtext.system.replacing import Ledger, Origin, digests_as_written

_OURS = "that `signtext translate` wrote"
_VOUCH = "rename one that was corrected, as to talk.en.srt, to use it"


def without_own_output(source: Path, paths: list[Path], notes: list[str]) -> list[Path]:
    """The files, less those that are still as `translate` wrote them, under whatever name."""
    ledger_of = cache(Ledger)
    # A batch lists the files of its subfolders too.
    places = {path: path.parent.resolve() / path.name for path in paths}
    written: set[str] = set()
    for folder in {folder for place in places.values() for folder in place.parents}:
        with suppress(OSError):
            written |= ledger_of(folder).digests()
    kept, untouched, edited, untold = [], [], [], []
    for path in paths:
        name, place, origins = path.relative_to(folder_of(source)).as_posix(), places[path], set()
        for folder in place.parents:
            with suppress(OSError):
                origins.add(ledger_of(folder).origin(place.relative_to(folder)))
        with suppress(OSError):
            if written and path.is_file() and written & digests_as_written(path):
                origins.add(Origin.OURS)
        if Origin.OURS in origins:
            untouched.append(name)
        elif Origin.UNTOLD in origins:
            untold.append(name)
        else:
            kept.append(path)
            edited += [name] * (Origin.EDITED in origins)
    if paths and not kept:
        advice = "correct it to use it as labels" if untouched else _VOUCH
        problem = f"has only text {_OURS}, such as {(untouched or untold)[0]}; {advice}"
        raise InputError(source, problem)
    notes += counted(f"files left out, {_OURS} and nobody has corrected", untouched)
    notes += counted(f"files {_OURS}, used because they were edited since", edited)
    notes += counted(f"files left out, {_OURS} before it could tell edits ({_VOUCH})", untold)
    return kept


def fit_to_recordings(reading: Reading, source: Path, options: Options) -> None:
    if options.seeks_features:
        _cut_overruns(reading)
        match_features(reading, source, options)
        _check_rates(reading)
    else:
        # Once cut at an assumed rate, a sentence would seem to confirm that rate.
        _check_rates(reading)
        _cut_overruns(reading)


def split_by_folders(reading: Reading, source: Path, options: Options) -> None:
    """Keep the split of recordings that lie in folders such as train/, val/ and test/."""
    root = options.media or folder_of(source)

    def side(entry: Entry) -> str | None:
        # A clip's id begins with the path of its subtitles or ELAN file.
        folders = entry.clip.id.split("/")[:-1]
        if (video := entry.clip.media or entry.clip.features) and video.is_relative_to(root):
            folders[:0] = video.relative_to(root).parts[:-1]
        return next(filter(None, map(split_named, reversed(folders))), None)

    entries = [replace(entry, split=side(entry)) for entry in reading.entries]
    sides = {entry.split for entry in entries if entry.split}
    if options.split and options.split not in sides and len(sides) > 1:
        problem = f"has folders for {' and '.join(sorted(sides))}, but none for {options.split}"
        raise InputError(source, f"{problem}; leave out --split to keep them, or name one folder")
    # A folder of training videos alone holds nothing out, so dev and test are still drawn.
    if sides <= {"train"} or (options.split and options.split not in sides):
        return
    unused, reading.entries, seen = Unused(), [], set()
    for entry in entries:
        if options.split and entry.split not in (None, options.split):
            what = f"recordings left out, as their folders are not for --split {options.split}"
        else:
            reading.entries.append(entry)
            what = (
                f"recordings whose folder puts them in {entry.split}"
                if entry.split
                else "recordings in no folder of a split"
            )
        if (name := entry.clip.id.rpartition("-")[0]) not in seen:
            seen.add(name)
            unused.add(what, name)
    reading.notes += unused.notes()


def _check_rates(reading: Reading) -> None:
    clips = (entry.clip for entry in reading.entries)
    sources = (clip.source(dense=clip.features is not None) for clip in clips)
    reading.notes += assumed_rates(filter(None, sources), "give --fps")


def _cut_overruns(reading: Reading) -> None:
    """End with its video each sentence that lies mostly in it, and note the others."""
    length_of, cut, lost = cache(_length), [], []
    for at, entry in enumerate(reading.entries):
        clip = entry.clip
        length = length_of(clip.media, clip.fps) if clip.media else None
        if length is None or clip.end is None or clip.end <= length + END_TOLERANCE:
            continue
        middle = ((clip.start or 0.0) + clip.end) / 2
        if middle < length and all(start < length for start, _ in clip.gloss_spans or ()):
            reading.entries[at] = replace(entry, clip=_ending_at(clip, round(length, 3)))
            cut.append(clip.id)
        else:
            lost.append(clip.id)
    reading.notes += counted("sentences cut short at the end of their video", cut)
    reading.notes += counted("sentences too far past the end of their video to be used", lost)


def _ending_at(clip: Clip, end: float) -> Clip:
    spans = clip.gloss_spans and tuple((first, min(last, end)) for first, last in clip.gloss_spans)
    return replace(clip, end=end, gloss_spans=spans)


def _length(media: Path, fps: float | None) -> float | None:
    try:
        return duration(Source(media, fps=fps))
    except (InputError, OSError):  # `check` says what is wrong with it.
        return None
