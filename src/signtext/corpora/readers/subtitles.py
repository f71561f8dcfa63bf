"""Videos with SRT or WebVTT subtitles beside them."""

import re
from collections import defaultdict
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import (
    MEDIA_SUFFIXES,
    MediaFinder,
    files_in,
    folder_of,
    media_and_features,
)
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.matching import match_features
from signtext.corpora.reading import FEATURE_OPTIONS, Entry, Options, Reader, Reading, counted
from signtext.corpora.sentences import is_punctuated, merged, spoken
from signtext.formats.subtitles import SUBTITLE_SUFFIXES, read_cues

_LANGUAGE_TAG = re.compile(r"(.+)\.([a-z]{2,3})(?:[-_][A-Za-z0-9]{2,4})?")


def read(source: Path, output: Path, options: Options) -> Reading:
    root = folder_of(source)
    reading = Reading(CorpusInfo(source.resolve().stem))
    finder = MediaFinder(source, options)
    used, no_video, unpunctuated, too_early, languages = set(), [], [], [], set()
    recordings = _subtitle_files(source)
    finder.expect((stem.name, stem) for stem in recordings)
    for stem, by_language in recordings.items():
        name = stem.relative_to(root).as_posix()
        try:
            language = _language(stem, by_language, options.written_language)
            path = by_language[language]
            video = finder.locate(path.stem, path) or finder.locate(stem.name, path)
            used.add(video)
            pieces = spoken(read_cues(path))
        except InputError as error:
            reading.failures.append(error)
            continue
        languages.add(language)
        if video is None:
            no_video.append(path.name)
        if not is_punctuated(pieces):
            unpunctuated.append(path.name)
        media, features = media_and_features(video)
        for number, sentence in enumerate(merged(pieces) if is_punctuated(pieces) else pieces, 1):
            start, end = (round(time + options.shift, 3) for time in (sentence.start, sentence.end))
            clip = Clip(
                id=f"{name}-{number}",
                media=media,
                features=features,
                start=max(start, 0.0),
                end=end,
                text=sentence.text,
                crop=options.crop,
                fps=options.fps,
            )
            if end > 0:
                reading.entries.append(Entry(clip, recording=name, video=str(video or name)))
            else:
                too_early.append(clip.id)
    if len(languages) == 1 and (language := languages.pop()):
        reading.info = CorpusInfo(reading.info.name, written_language=language)
    if source.is_dir():
        stems = {video.stem for video in used if video}
        unused = [Path(paths[0]) for paths in finder.by_stem.values()]
        reading.notes += counted(
            "videos without subtitles", [path.name for path in unused if path.stem not in stems]
        )
    reading.notes += counted("subtitles without a video of the same name (see --media)", no_video)
    reading.notes += counted(
        "files without punctuation, where each cue is a sentence", unpunctuated
    )
    reading.notes += counted("sentences that --shift moves before the video starts", too_early)
    if options.seeks_features:
        match_features(reading, source, options)
    return reading


def _subtitle_files(source: Path) -> dict[Path, dict[str, Path]]:
    """For each recording (a path without suffixes), its subtitles by language tag, "" for none."""
    one_video = source.is_file() and source.suffix.lower() in filter(None, MEDIA_SUFFIXES)
    paths = sorted(source.parent.iterdir()) if one_video else files_in(source, SUBTITLE_SUFFIXES)
    found: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in paths:
        tagged = _LANGUAGE_TAG.fullmatch(path.stem)
        stem, language = tagged.groups() if tagged else (path.stem, "")
        if f".{language}" in MEDIA_SUFFIXES:  # As in lesson.mov.srt.
            language = ""
        if not one_video or (
            path.suffix.lower() in SUBTITLE_SUFFIXES and source.stem in (stem, path.stem)
        ):
            found[path.with_name(stem)].setdefault(language, path)
    if not found:
        raise InputError(source, "has no subtitles; put NAME.srt or NAME.vtt beside each video")
    return found


def _language(stem: Path, by_language: dict[str, Path], wanted: str | None) -> str:
    if wanted in by_language:
        return wanted
    if "" in by_language or (len(by_language) == 1 and wanted is None):
        return min(by_language)
    raise InputError(
        stem, f"has subtitles in {', '.join(by_language)}; choose one with --written-language"
    )


READER = Reader(read, ("media", "fps", "crop", "seed", "shift", *FEATURE_OPTIONS), preview=True)
