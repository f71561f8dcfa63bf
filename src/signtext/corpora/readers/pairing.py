"""Pairing subtitle and ELAN files with their videos, and fitting their times to them."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from signtext.core.accounting import Unused, counted
from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.corpora.checks.extents import END_TOLERANCE
from signtext.corpora.finding import (
    MEDIA_SUFFIXES,
    MediaFinder,
    files_in,
    folder_of,
    split_named,
    written_stem,
)
from signtext.corpora.readers.feature_files import match_features
from signtext.corpora.readers.table_times import assumed_rates
from signtext.corpora.reading import Entry, Options, Reading
from signtext.features.probing import duration
from signtext.formats.transcripts.subtitles import SUBTITLE_SUFFIXES
from signtext.system.replacing import Ledger, Origin, digests_as_written
from signtext.text.languages import WRITTEN_CODES, written_code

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


_TAG = re.compile(r"(\w+?)(?:[-_][A-Za-z0-9]{2,4})?")
_FLAGS = ("sdh", "cc", "default", "forced")
_UNREAD = (".dfxp", ".itt", ".sami", ".scc", ".smi", ".srv3", ".stl", ".sub", ".sup", ".ttml")


@dataclass(frozen=True, slots=True)
class Pair:
    name: str
    """The recording's path from the source, without suffixes."""
    subtitles: Path
    language: str
    """Empty where the file's name does not say."""
    video: Path | None


def paired(source: Path, options: Options, reading: Reading) -> list[Pair]:
    """One subtitle file a recording. What is assumed or left out goes in `reading`."""
    root, finder = folder_of(source), MediaFinder(source, options)
    recordings = _subtitle_files(source, finder, reading.notes)
    finder.expect((stem.name, stem) for stem in recordings)
    given = source if _is_video(source) and not options.media else None
    videos: dict[Path, Path | None] = {}
    chosen: dict[Path, tuple[Path, str]] = {}
    for stem, by_language in recordings.items():
        try:
            videos[stem] = given or finder.locate(stem.name, next(iter(by_language.values())))
            language = _language(stem, by_language, options.written_language)
            chosen[stem] = by_language[language], language
        except InputError as error:
            reading.failures.append(error)
    if not options.media:
        videos |= dict.fromkeys(_strays(videos))
    pairs = [
        Pair(_shown(stem, root), path, language, videos[stem])
        for stem, (path, language) in chosen.items()
    ]
    reading.notes += counted(
        "subtitles left out, as their video has others in the chosen language",
        [
            _shown(path, root)
            for stem, (used, _) in chosen.items()
            for path in recordings[stem].values()
            if path != used
        ],
    )
    if source.is_dir():
        reading.notes += _unused(finder, set(filter(None, videos.values())))
    reading.notes += counted(
        "subtitles without a video of the same name (see --media)",
        [_shown(pair.subtitles, root) for pair in pairs if not pair.video],
    )
    reading.notes += counted(
        "subtitles paired by name with a video in another folder",
        [
            f"{_shown(pair.subtitles, root)} with {_shown(pair.video, root)}"
            for pair in pairs
            if pair.video and not _side_by_side(pair.subtitles, pair.video)
        ],
    )
    return pairs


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


def _is_video(source: Path) -> bool:
    return source.is_file() and source.suffix.lower() in filter(None, MEDIA_SUFFIXES)


def _subtitle_files(
    source: Path, finder: MediaFinder, notes: list[str]
) -> dict[Path, dict[str, Path]]:
    """For each recording (a path without tags), its subtitles by language, "" for none."""
    if _is_video(source):
        paths = [
            path
            for path in sorted(source.parent.iterdir())
            if path.suffix.lower() in (*SUBTITLE_SUFFIXES, *_UNREAD)
            and _untagged(path.stem, finder)[0] in (source.stem, source.name)
        ]
    else:
        paths = files_in(source, (*SUBTITLE_SUFFIXES, *_UNREAD))
    unused = Unused()
    for path in paths:
        if path.suffix.lower() in _UNREAD:
            what = "subtitles in a format that is not read; save them as SRT"
            unused.add(what, _shown(path, folder_of(source)))
    paths = [path for path in paths if path.suffix.lower() not in _UNREAD]
    if not paths:
        kinds = ", ".join(SUBTITLE_SUFFIXES[1:])
        advice = unused.notes() or [f"put NAME.srt (or {kinds}) beside each video"]
        raise InputError(source, f"has no subtitles; {advice[0]}")
    order = {suffix: at for at, suffix in enumerate(SUBTITLE_SUFFIXES)}

    def unplain(path: Path) -> tuple[bool, int, int]:
        """Forced subtitles hold only a few of the lines."""
        kind = order.get(path.suffix.lower(), 0)
        return ".forced." in path.name.lower(), path.name.count("."), kind

    found: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in without_own_output(source, paths, notes):
        stem, language = _untagged(path.stem, finder)
        known = found[path.with_name(stem)]
        if language in known:
            path, other = sorted((known[language], path), key=unplain)
            what = "subtitles left out, as their video has others in the same language"
            unused.add(what, _shown(other, folder_of(source)))
        known[language] = path
    notes += unused.notes()
    return found


def _untagged(stem: str, finder: MediaFinder) -> tuple[str, str]:
    """`talk` and `en` for talk.English.sdh. What is part of a video's name is no tag."""
    language = ""
    while not finder.first(stem):
        rest, _, tag = stem.rpartition(".")
        if not rest.strip(".") or f".{tag.lower()}" in MEDIA_SUFFIXES:
            break
        if tag.lower() not in _FLAGS:
            word = match[1] if (match := _TAG.fullmatch(tag)) else ""
            if language or not (word.lower() in WRITTEN_CODES or re.fullmatch("[a-z]{2,3}", word)):
                break
            language = written_code(word)
        stem = rest
    return stem, language


def _language(stem: Path, by_language: dict[str, Path], wanted: str | None) -> str:
    if wanted and (wanted := written_code(wanted)) in by_language:
        return wanted
    if "" in by_language or (len(by_language) == 1 and not wanted):
        return min(by_language)
    languages = ", ".join(by_language)
    if not wanted:
        raise InputError(stem, f"has subtitles in {languages}; choose one with --written-language")
    other = next(iter(by_language.values()))
    raise InputError(
        stem,
        f"has subtitles only in {languages}, not in {wanted}; rename {other.name} to "
        f"{stem.name}.{wanted}{other.suffix} if it is in {wanted}, or else move it away",
    )


def _strays(videos: dict[Path, Path | None]) -> list[Path]:
    """Where subtitles lie beside their videos, a namesake in another folder is another video."""
    found = {stem: video for stem, video in videos.items() if video}
    apart = {stem: video for stem, video in found.items() if not _side_by_side(stem, video)}
    with_own_videos = {stem.parent for stem in found if stem not in apart}
    mostly_beside = 2 * len(apart) <= len(found)

    def nested(stem: Path, video: Path) -> bool:
        return video.parent in stem.parents or stem.parent in video.parents

    return [
        stem
        for stem, video in apart.items()
        if stem.parent in with_own_videos or (mostly_beside and not nested(stem, video))
    ]


def _side_by_side(one: Path, other: Path) -> bool:
    return one.parent.samefile(other.parent)


def _unused(finder: MediaFinder, used: set[Path]) -> list[str]:
    def place(video: Path) -> tuple[Path, str]:
        return video.parent, written_stem(video).casefold()

    taken = set(map(place, used))
    alone: list[str] = []
    twins: list[str] = []
    for video in finder.recordings():
        if video not in used:
            (twins if place(video) in taken else alone).append(_shown(video, finder.root))
    return counted("videos without subtitles", alone) + counted(
        "videos left out, as one of the same name beside them took the subtitles", twins
    )


def _shown(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
