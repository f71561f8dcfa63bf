"""How2Sign: original or realigned CSVs, with sentence clips, full videos or OpenPose folders."""

import os
from functools import cache
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import MediaFinder, media_and_features
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.reading import Entry, Options, Reader, Reading, one_line
from signtext.corpora.releases import release_tables

INFO = CorpusInfo(
    name="how2sign",
    sign_language="ase",
    written_language="en",
    terms="How2Sign (Duarte et al. 2021); CC BY-NC 4.0",
    protocol="tarres2023",
)
# These videos show drawn skeletons, under the same names as the real clips.
_RENDERED = f"openpose_output{os.sep}video{os.sep}"
_USUAL_FPS = 24.0


def read(source: Path, output: Path, options: Options) -> Reading:
    reading = Reading(INFO)
    tables = release_tables(
        source,
        options,
        required=("SENTENCE_NAME", "SENTENCE"),
        optional=("VIDEO_NAME", "START", "END", "START_REALIGNED", "END_REALIGNED"),
        preferred=lambda row: ("START" if options.original_timing else "START_REALIGNED") in row,
        notes=reading.notes,
    )
    finder = MediaFinder(source, options, lambda path, _: _RENDERED not in path)
    full_video = cache(finder.first)
    old_timing = untimed = 0
    for split, rows in tables.items():
        realigned = "START_REALIGNED" in rows[0]
        if realigned and options.original_timing:
            raise InputError(
                rows[0].path, "is realigned, and no CSV with the original timing is there"
            )
        columns = ("START_REALIGNED", "END_REALIGNED") if realigned else ("START", "END")
        for row in rows:
            start, end = row.seconds(columns[0]), row.seconds(columns[1])
            path = None if start is None or end is None else full_video(row["VIDEO_NAME"])
            # The released clips were cut at the original times, so realigned rows prefer the video.
            if not (path and realigned) and (cut := finder.first(row["SENTENCE_NAME"])):
                path, start, end = cut, None, None
                old_timing += realigned
            media, features = media_and_features(path)
            fps = None
            if path and (path.suffix == ".npy" or path.is_dir()):
                fps, untimed = options.fps or _USUAL_FPS, untimed + 1
            text = one_line(row["SENTENCE"])
            clip = Clip(row["SENTENCE_NAME"], media, start, end, text, features=features, fps=fps)
            reading.entries.append(Entry(clip, split))
    if old_timing:
        reading.notes.append(
            f"{old_timing:,} realigned rows use sentence clips. The released clips and keypoints "
            "were cut at the original times; the realigned times need the full videos"
        )
    if untimed and not options.fps:
        reading.notes.append(
            f"{untimed:,} clips state no frame rate; {_USUAL_FPS:g} is assumed (--fps)"
        )
    return reading


READER = Reader(read, ("media", "original_timing", "fps"), official_splits=True)
