"""How much of its file each clip takes up, from headers and a few sampled rows."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from signtext.core.clip import Clip, Layout, Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS, rows_between
from signtext.features.dense import rows_of, skimmed
from signtext.features.keypoint_reading import keypoints_fps, open_keypoints
from signtext.features.probing import duration
from signtext.formats.arrays import Rows
from signtext.formats.media import holds_pictures
from signtext.formats.skeleton import Keypoints
from signtext.runtime.progress import progress_bar

END_TOLERANCE = 0.25
"""Seconds by which a span may pass the end of its file: annotators round, and so do containers."""
_SAMPLED_ROWS = 5
_FRAMES_AT_ONCE = 1000
_frame_by_frame = cache(Layout)


@dataclass(frozen=True, slots=True)
class Extent:
    """A clip's part of its file: how long it is, or what is wrong with it."""

    problem: str | None = None
    seconds: float = 0.0
    rows: int = 0
    width: int = 0


def measure(clips: list[Clip], dense: bool) -> dict[str, Extent]:
    """By clip id, the extent of its features or its media. Each file is opened once."""
    by_file: dict[tuple[object, ...], list[Clip]] = {}
    for clip in clips:
        if path := clip.features if dense else clip.media:
            file = (str(path), clip.crop, clip.fps, clip.layout if dense else clip.landmark_order)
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
                    extent = _media_extent(
                        Source(
                            path,
                            crop=first.crop,
                            fps=first.fps,
                            landmark_order=first.landmark_order,
                        )
                    )
                    extents |= {clip.id: extent(clip) for clip in sharing}
            except (InputError, OSError) as error:
                problem = str(error) if os.path.exists(path) else f"{path}: is missing"  # noqa: PTH110
                extents |= {clip.id: Extent(problem) for clip in sharing}
    return extents


def commonest_width(extents: Iterable[Extent]) -> int | None:
    widths = Counter(extent.width for extent in extents if extent.width)
    return widths.most_common(1)[0][0] if widths else None


def _span_problem(clip: Clip, length: float = math.inf) -> str | None:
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
    landmarks = open_keypoints(source) if source.path.suffix.lower() == ".npy" else None

    def extent(clip: Clip) -> Extent:
        if problem := _span_problem(clip, length):
            return Extent(problem)
        if landmarks is not None:
            within = rows_between(clip.start, clip.end, keypoints_fps(landmarks, source))
            if not _shows_a_point(landmarks, range(landmarks.frames)[within]):
                return Extent("its landmarks are empty: nobody was found in any frame")
        return Extent(seconds=_seconds(clip, length))

    return extent


def _shows_a_point(landmarks: Keypoints, frames: range) -> bool:
    pieces = (frames[at : at + _FRAMES_AT_ONCE] for at in range(0, len(frames), _FRAMES_AT_ONCE))
    looks = chain([_sample(frames)], pieces)
    return any((landmarks.read(each)[..., :2] > 0).any() for each in looks if each)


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
            problem = _span_problem(clip, length) or _values_problem(array, rows)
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
