"""Whether whole videos' features are as long as their stated stride makes them.

A wrong stride gives every sentence another moment's rows, and training then fails in silence.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from signtext.core.accounting import counted
from signtext.core.clip import Clip, Layout
from signtext.core.errors import InputError
from signtext.features.dense import skimmed

_SLACK = 0.5
"""Seconds by which decoders may differ about a video's length."""
# Without the video, its last sentence may overrun it a little, and may end well before it does.
_OVERRUN = 0.05
_TAIL_SHARE, _TAIL_SECONDS = 0.2, 3.0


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

    def fits(self, stride: int) -> bool:
        # The shortest video that gives these rows had its ends padded; the longest did not.
        shortest = (self.rows - 1) * stride / self.layout.fps - _SLACK
        longest = replace(self.layout, stride=stride).longest(self.rows) + _SLACK
        if self.layout.seconds is None:
            shortest = (shortest - _TAIL_SECONDS) / (1 + _TAIL_SHARE)
            longest *= 1 + _OVERRUN
        return shortest <= self.seconds <= longest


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


def refuse_unfitting_stride(source: Path, clips: list[Clip]) -> None:
    """Where the user gave no stride, the usual one must fit most of the files."""
    files = _files(clips)
    misfits = [file for file in files if not file.fits(file.layout.stride)]
    if 2 * len(misfits) > len(files):
        stride = misfits[0].layout.stride
        raise InputError(
            source,
            f"no --stride was given, and {stride} does not fit. {_evidence(misfits[0])}. "
            f"{_fitting(misfits, stride)}. Give the extractor's --stride, and perhaps its --fps",
        )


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


def _fitting(misfits: list[_File], stated: int) -> str:
    # A last sentence ends before its video does, so the higher estimates are the better ones.
    implied = float(np.quantile([file.implied_stride for file in misfits], 0.75))
    near = (math.ceil(0.98 * implied), max(1, math.floor(implied)))
    fitted = {stride: sum(file.fits(stride) for file in misfits) for stride in near}
    best = max(fitted, key=fitted.__getitem__)
    fps = np.median([file.implied_fps for file in misfits])
    rate = f"about {fps:.0f} frames a second"
    if 2 * fitted[best] > len(misfits):
        return f"Stride {best} would fit, as would {rate} at stride {stated}"
    return f"No whole stride fits; {rate} would"


def _advice(misfits: list[_File], stated: int, others: int) -> str:
    fit = _fitting(misfits, stated)
    if others > len(misfits):
        return f"{fit}. The other {others:,} fit, so see to these files, videos and sentences"
    return f"{fit}. Sentences get the wrong rows: prepare again with the right --stride or --fps"
