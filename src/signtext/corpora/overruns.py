"""Fitting timed sentences to their recordings, which may end early or state no frame rate."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.corpora.extents import END_TOLERANCE
from signtext.corpora.matching import match_features
from signtext.corpora.reading import Options, Reading
from signtext.corpora.table_times import assumed_rates
from signtext.features.probing import duration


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
