"""How much of its file each clip takes up, and whether features fit their stated stride.

A wrong stride gives every sentence another moment's rows, and training then fails in silence.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from signtext.core.accounting import counted
from signtext.core.clip import Clip, Layout, Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS, rows_between
from signtext.features.dense import rows_of, skimmed
from signtext.features.landmarks import keypoints_fps, open_keypoints
from signtext.features.probing import duration, frame_rate, reading_notes
from signtext.formats.arrays import Rows
from signtext.formats.media import holds_pictures
from signtext.formats.poses.skeleton import Keypoints
from signtext.system.workers import progress_bar

END_TOLERANCE = 0.25
"""Seconds by which a span may pass the end of its file: annotators round, and so do containers."""
_SAMPLED_ROWS = 5
_FRAMES_AT_ONCE = 1000
_frame_by_frame = cache(Layout)


_SLACK = 0.5
"""Seconds by which decoders may differ about a video's length."""
# Without the video, its last sentence may overrun it a little, and may end well before it does.
_OVERRUN = 0.05
_TAIL_SHARE, _TAIL_SECONDS = 0.2, 3.0
_FAR_OFF = 0.03
"""Less than 24 and 25 frames a second differ by, and more than an extractor trims."""
_TELLING_FILES = 5


@dataclass(frozen=True, slots=True)
class Extent:
    """A clip's part of its file: how long it is, or what is wrong with it."""

    problem: str | None = None
    seconds: float = 0.0
    rows: int = 0
    width: int = 0
    notes: tuple[str, ...] = ()
    """What reading its media would leave out or assume."""


def measure(clips: list[Clip], dense: bool, in_detail: bool = False) -> dict[str, Extent]:
    """By clip id, the extent of its features or its media. Each file is opened once.

    `in_detail` also counts the frames of media, as `rows`, and gives its notes.
    """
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
                        ),
                        in_detail,
                    )
                    extents |= {clip.id: extent(clip) for clip in sharing}
            except (InputError, OSError) as error:
                problem = str(error) if os.path.exists(path) else f"{path}: is missing"  # noqa: PTH110
                extents |= {clip.id: Extent(problem) for clip in sharing}
    return extents


def commonest_width(extents: Iterable[Extent]) -> int | None:
    widths = Counter(extent.width for extent in extents if extent.width)
    return widths.most_common(1)[0][0] if widths else None


def stride_warnings(clips: Iterable[Clip]) -> list[str]:
    by_stride = defaultdict(list)
    for file in _files(clips):
        by_stride[file.layout.stride].append(file)
    warnings = []
    for stride, files in by_stride.items():
        if misfits := [file for file in files if not file.fits(stride)]:
            what = f"feature files whose length does not fit stride {stride}"
            [head] = counted(what, [file.name for file in misfits])
            advice = _advice(misfits, stride, others=len(files) - len(misfits))
            warnings.append(f"{head}. {_evidence(misfits[0])}. {advice}")
    return warnings


def refuse_unfitting_stride(source: Path, clips: list[Clip], stated: bool) -> None:
    """The stride must fit most of the files. A stated one has the benefit of any doubt."""
    files = _files(clips)
    misfits = [file for file in files if not file.fits(file.layout.stride)]
    if stated:
        # Without its video, one file may be annotated in part or too far. Many are not, alike.
        other = len(misfits) >= _TELLING_FILES and _better_stride(misfits)
        misfits = [file for file in misfits if file.is_far_off or (other and file.fits(other))]
    if 2 * len(misfits) > len(files):
        stride = misfits[0].layout.stride
        problem = f"stride {stride}" if stated else f"no --stride was given, and {stride}"
        raise InputError(
            source,
            f"{problem} does not fit. {_evidence(misfits[0])}. {_fitting(misfits, stride)}. "
            "Give the extractor's --stride, and perhaps its --fps, or --media with the videos",
        )


def _span_problem(clip: Clip, length: float = math.inf) -> str | None:
    start, end = clip.start or 0.0, length if clip.end is None else clip.end
    if start >= length or end > length + END_TOLERANCE:
        return f"its span ({start:g} to {end:g} s) goes past the end of its file, at {length:.2f} s"
    return f"its span is empty ({start:g} to {end:g} s)" if end <= start else None


def _media_extent(source: Source, in_detail: bool) -> Callable[[Clip], Extent]:
    landmarks = open_keypoints(source) if source.path.suffix.lower() == ".npy" else None
    rate = keypoints_fps(landmarks, source) if landmarks else in_detail and frame_rate(source)
    length = landmarks.frames / rate if landmarks else duration(source)
    if length <= 0:
        raise InputError(source.path, "is empty")
    if source.crop and holds_pictures(source.path):
        from signtext.formats.video import read_pictures

        with closing(read_pictures(source, DEFAULT_FPS)) as pictures:
            next(pictures, None)  # Refuses a crop that leaves the frame.
    notes = tuple(reading_notes(source)) if in_detail else ()

    def extent(clip: Clip) -> Extent:
        if problem := _span_problem(clip, length):
            return Extent(problem)
        if landmarks is not None:
            within = rows_between(clip.start, clip.end, rate)
            if not _shows_a_point(landmarks, range(landmarks.frames)[within]):
                return Extent("its landmarks are empty: nobody was found in any frame")
        seconds = _seconds(clip, length)
        return Extent(seconds=seconds, rows=round(seconds * rate), notes=notes)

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


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    rows: int
    layout: Layout
    last_end: float

    @property
    def seconds(self) -> float:
        return self.layout.seconds or self.last_end

    @property
    def implied_stride(self) -> float:
        frames = self.seconds * self.layout.fps
        return max(frames - self.layout.window + 1, 1) / self.rows

    @property
    def implied_fps(self) -> float:
        return self.layout.fps * self.layout.longest(self.rows) / self.seconds

    @property
    def is_far_off(self) -> bool:
        """Whether it is plainly not as long as its video."""
        known = self.layout.seconds
        return known is not None and abs(self.layout.longest(self.rows) / known - 1) > _FAR_OFF

    def fits(self, stride: int) -> bool:
        # The shortest video that gives these rows had its ends padded; the longest did not.
        shortest = (self.rows - 1) * stride / self.layout.fps - _SLACK
        longest = replace(self.layout, stride=stride).longest(self.rows) + _SLACK
        if self.layout.seconds is None:
            shortest = (shortest - _TAIL_SECONDS) / (1 + _TAIL_SHARE)
            longest *= 1 + _OVERRUN
        return shortest <= self.seconds <= longest


def _files(clips: Iterable[Clip]) -> list[_File]:
    ends: dict[tuple[Path, Layout], float] = {}
    for clip in clips:
        if clip.features and clip.layout and clip.end:
            file = clip.features, clip.layout
            ends[file] = max(ends.get(file, 0), clip.end)
    files = []
    for (path, layout), end in ends.items():
        # Screening names a file that is unreadable or empty.
        with suppress(InputError), skimmed(path, layout) as array:
            if rows := array.shape[0]:
                files.append(_File(layout.key or path.name, rows, layout, end))
    return files


def _evidence(file: _File) -> str:
    layout = file.layout
    known = "its video lasts" if layout.seconds else "its last sentence ends at"
    return (
        f"{file.name} has {file.rows:,} rows, which is {layout.longest(file.rows):.1f} s at "
        f"{layout.fps:.4g} frames a second, but {known} {file.seconds:.1f} s"
    )


def _better_stride(misfits: list[_File]) -> int | None:
    # A last sentence ends before its video does, so the higher estimates are the better ones.
    implied = float(np.quantile([file.implied_stride for file in misfits], 0.75))
    near = (math.ceil(0.98 * implied), max(1, math.floor(implied)))
    fitted = {stride: sum(file.fits(stride) for file in misfits) for stride in near}
    best = max(fitted, key=fitted.__getitem__)
    return best if 2 * fitted[best] > len(misfits) else None


def _fitting(misfits: list[_File], stated: int) -> str:
    fps = np.median([file.implied_fps for file in misfits])
    rate = f"about {fps:.0f} frames a second"
    if best := _better_stride(misfits):
        return f"Stride {best} would fit, as would {rate} at stride {stated}"
    return f"No whole stride fits; {rate} would"


def _advice(misfits: list[_File], stated: int, others: int) -> str:
    fit = _fitting(misfits, stated)
    if others > len(misfits):
        return f"{fit}. The other {others:,} fit, so see to these files, videos and sentences"
    return f"{fit}. Sentences get the wrong rows: prepare again with the right --stride or --fps"
