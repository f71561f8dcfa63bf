"""Which clips a run can use, and why the others cannot be used."""

import math
import os
import string
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from signtext.core.clip import Clip, Layout, Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS, rows_between
from signtext.corpora.manifest import Corpus
from signtext.corpora.reading import counted
from signtext.corpora.strides import stride_warnings
from signtext.features.dense import rows_of, skimmed
from signtext.features.probing import duration
from signtext.formats.arrays import Rows, open_array
from signtext.formats.media import holds_pictures
from signtext.models.ctc_search import steps_needed
from signtext.runtime.progress import progress_bar

END_TOLERANCE = 0.25
"""Seconds by which a span may pass the end of its file: annotators round, and so do containers."""
ENOUGH_SENTENCES = 1000
_SAMPLED_ROWS = 5
_frame_by_frame = cache(Layout)
_PUNCTUATION = string.punctuation + "¿¡«»„“”‘’…–—。、，！？"


@dataclass(frozen=True, slots=True)
class Needs:
    """What a run reads of each clip."""

    source: Literal["media", "features", "glosses"]
    text: bool
    glosses: bool
    """Glosses as a CTC target, which a clip must be long enough for."""
    width: int | None = None
    """Of dense features. By default, the commonest width in the split."""
    steps_per_second: float | None = None
    """Encoder steps in a second of media. Without it, media is never too short."""
    rows_per_step: int = 1
    """Rows of dense features that make one encoder step."""
    rows: tuple[int, float] = (0, math.inf)
    """The fewest and the most rows of dense features."""


@dataclass(frozen=True, slots=True)
class Screened:
    clips: list[Clip]
    left_out: dict[str, str]
    """The reason, by clip id."""


@dataclass(frozen=True, slots=True)
class Extent:
    """A clip's part of its file: how long it is, or what is wrong with it."""

    problem: str | None = None
    seconds: float = 0.0
    rows: int = 0
    width: int = 0


def usable_clips(corpus: Corpus, split: str, needs: Needs) -> Screened:
    clips = corpus.splits[split]
    problems = {clip.id: lack for clip in clips if (lack := _lack(clip, needs))}
    if needs.source != "glosses":
        whole = [clip for clip in clips if clip.id not in problems]
        problems |= input_problems(whole, measure(whole, needs.source == "features"), needs)
    return Screened(
        [clip for clip in clips if clip.id not in problems],
        {clip.id: problems[clip.id] for clip in clips if clip.id in problems},
    )


def _lack(clip: Clip, needs: Needs) -> str | None:
    if needs.text and not (clip.text or "").strip():
        return "no text"
    # A recogniser may have found no sign in a clip: that is an input too, though an empty one.
    if (needs.glosses and not clip.glosses) or (needs.source == "glosses" and clip.glosses is None):
        return "no glosses"
    if needs.source == "features" and clip.features is None:
        return "no features"
    if needs.source == "media" and clip.media is None and not (clip.dictionary and clip.glosses):
        return "no media"
    return None


def measure(clips: list[Clip], dense: bool) -> dict[str, Extent]:
    """By clip id, the extent of its features or its media. Each file is opened once."""
    by_file: dict[tuple[object, ...], list[Clip]] = {}
    for clip in clips:
        if path := clip.features if dense else clip.media:
            file = (str(path), clip.crop, clip.fps, clip.layout if dense else None)
            by_file.setdefault(file, []).append(clip)
    extents: dict[str, Extent] = {}
    with progress_bar() as bar:
        for sharing in bar.track(by_file.values(), description="Checking"):
            first = sharing[0]
            path = first.features if dense else first.media
            assert path is not None
            try:
                if dense:
                    extents |= _dense_extents(path, sharing)
                else:
                    extent = _media_extent(Source(path, crop=first.crop, fps=first.fps))
                    extents |= {clip.id: extent(clip) for clip in sharing}
            except (InputError, OSError) as error:
                problem = str(error) if os.path.exists(path) else f"{path}: is missing"  # noqa: PTH110
                extents |= {clip.id: Extent(problem) for clip in sharing}
    return extents


def input_problems(clips: list[Clip], extents: dict[str, Extent], needs: Needs) -> dict[str, str]:
    """By clip id, what is wrong with the measured input of these clips."""
    dense = needs.source == "features"
    width = needs.width or commonest_width(extents.values())
    dictionaries = {path: path.is_file() for path in {clip.dictionary for clip in clips} if path}
    problems = {}
    for clip in clips:
        if (extent := extents.get(clip.id)) is None:
            if not dense and clip.dictionary and not dictionaries[clip.dictionary]:
                problems[clip.id] = f"{clip.dictionary}: is missing, or not a regular file"
        elif extent.problem:
            problems[clip.id] = extent.problem
        elif dense and extent.width != width:
            problems[clip.id] = f"wrong width: its features are {extent.width} wide, not {width}"
        elif dense and not needs.rows[0] <= extent.rows <= needs.rows[1]:
            problems[clip.id] = f"its rows are not the recipe's {needs.rows[0]} to {needs.rows[1]}"
        elif needs.glosses and clip.glosses and (dense or needs.steps_per_second):
            length = (
                extent.rows / needs.rows_per_step
                if dense
                else extent.seconds * (needs.steps_per_second or 0)
            )
            steps = math.ceil(length - 1e-6)
            if steps < (least := steps_needed(clip.glosses)):
                problems[clip.id] = (
                    f"too short for its glosses: it has {steps} steps and needs {least}"
                )
    return problems


def commonest_width(extents: Iterable[Extent]) -> int | None:
    widths = Counter(extent.width for extent in extents if extent.width)
    return widths.most_common(1)[0][0] if widths else None


def span_problem(clip: Clip, length: float = math.inf) -> str | None:
    start, end = clip.start or 0.0, length if clip.end is None else clip.end
    if start >= length or end > length + END_TOLERANCE:
        return f"its span ({start:g} to {end:g} s) goes past the end of its file, at {length:.2f} s"
    return f"its span is empty ({start:g} to {end:g} s)" if end <= start else None


def _media_extent(source: Source) -> Callable[[Clip], Extent]:
    length = duration(source)
    if length <= 0:
        raise InputError(source.path, "is empty")
    if source.crop and holds_pictures(source.path):
        from signtext.formats.video import read_pictures

        with closing(read_pictures(source, DEFAULT_FPS)) as pictures:
            next(pictures, None)  # Refuses a crop that leaves the frame.
    landmarks = open_array(source.path) if source.path.suffix.lower() == ".npy" else None

    def extent(clip: Clip) -> Extent:
        if problem := span_problem(clip, length):
            return Extent(problem)
        if landmarks is not None:
            rows = landmarks[rows_between(clip.start, clip.end, clip.fps or DEFAULT_FPS)]
            if not _shows_a_point(rows[_sample(range(len(rows)))]) and not _shows_a_point(rows):
                return Extent("its landmarks are empty: nobody was found in any frame")
        return Extent(seconds=_seconds(clip, length))

    return extent


def _shows_a_point(landmarks: NDArray[Any]) -> bool:
    return bool((landmarks[..., :2] > 0).any())


def _dense_extents(path: Path, clips: list[Clip]) -> dict[str, Extent]:
    """Of clips that share a file and a layout."""
    layout = clips[0].layout or _frame_by_frame(clips[0].fps or DEFAULT_FPS)
    extents = {}
    with skimmed(path, layout) as array:
        count, width = array.shape
        if not (count and width):
            raise InputError(path, f"its features are empty ({count} x {width})")
        length = layout.longest(count)
        for clip in clips:
            rows = range(count)[rows_of(layout, clip.start, clip.end)]
            problem = span_problem(clip, length) or _values_problem(array, rows)
            extents[clip.id] = Extent(problem, _seconds(clip, length), len(rows), width)
    return extents


def _seconds(clip: Clip, length: float) -> float:
    return min(clip.end or length, length) - (clip.start or 0.0)


def _values_problem(array: Rows, rows: range) -> str | None:
    if not rows:
        return "its features are empty: its span holds no row"
    try:
        sample = array[_sample(rows)]
        if not np.isfinite(sample).all():
            return "its features hold NaN or infinity"
        # Each test is made only if the cheaper one before it finds nothing that varies.
        first = sample[0] if len(rows) > 1 else sample[0, 0]
        if (
            sample.size > 1
            and sample[0, 0] == sample[-1, 0]
            and (sample == first).all()
            and (array[rows.start : rows.stop] == first).all()
        ):
            return "its features are constant"
    except InputError as error:
        return str(error)
    return None


def _sample(rows: range) -> list[int]:
    if (last := len(rows) - 1) < _SAMPLED_ROWS:
        return list(rows)
    return [rows.start + last * at // (_SAMPLED_ROWS - 1) for at in range(_SAMPLED_ROWS)]


def words(text: str | None) -> list[str]:
    """Lowercase words without the punctuation around them."""
    return [word for token in (text or "").lower().split() if (word := token.strip(_PUNCTUATION))]


def seen_in_training(corpus: Corpus, split: str) -> list[Clip]:
    """The clips whose sentence, or glosses where there is no sentence, a training clip has too."""

    def sentence(clip: Clip) -> tuple[str, ...]:
        return tuple(words(clip.text) or clip.glosses or ())

    known = set(map(sentence, corpus.splits["train"])) - {()} if corpus.splits[split] else set()
    return [clip for clip in corpus.splits[split] if sentence(clip) in known]


def corpus_warnings(corpus: Corpus, typed: bool = False) -> list[str]:
    """What makes scores mislead, or training fail. A model of `typed` glosses needs no media."""
    train = corpus.splits["train"]

    def footage(clip: Clip) -> tuple[object, ...]:
        file = clip.media or (clip.layout and clip.layout.key) or clip.features
        return str(file), clip.start, clip.end

    trained_on = {footage(clip) for clip in train if clip.media or clip.features}
    warnings = stride_warnings(chain(*corpus.splits.values()))
    for split in ("dev", "test"):
        same = [clip.id for clip in corpus.splits[split] if footage(clip) in trained_on]
        warnings += counted(f"{split} clips whose very footage is in train", same)
    repeated = [clip.id for clip in seen_in_training(corpus, "test")]
    warnings += counted("test sentences that also occur in train", repeated)
    signed = (
        0 if typed else sum(bool(clip.media or clip.features or clip.dictionary) for clip in train)
    )
    if len(train) < ENOUGH_SENTENCES or 0 < signed < ENOUGH_SENTENCES:
        count = (
            f"{signed:,} training clips with media or features"
            if signed
            else f"{len(train):,} training sentences"
        )
        warnings.append(
            f"too little data to learn translation from: {count}. Under {ENOUGH_SENTENCES:,}, "
            "expect a model to learn a small set of signs or sentences at best"
        )
    if train and not corpus.splits["dev"]:
        warnings.append(
            "there is no dev split, so training cannot stop early or calibrate a new model"
        )
    return warnings
