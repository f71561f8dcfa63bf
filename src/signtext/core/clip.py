"""Annotations as time spans over untouched recordings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Span = tuple[float, float]
Crop = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the upright frame."""
EndRule = Literal["exclusive", "inclusive"]
"""Whether the row at a span's end belongs to the span."""

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True, slots=True)
class Layout:
    """How dense features lie over their video: a row for each window of frames."""

    fps: float
    """The rate of the frames that the windows slid over."""
    window: int = 1
    stride: int = 1
    offset: int = 0
    """Row r stands for frame `r * stride + offset`."""
    end_rule: EndRule = "exclusive"
    seconds: float | None = None
    """The video's length, where it is known."""
    key: str | None = None
    """The video's name, where the features are in an LMDB."""

    def longest(self, rows: int) -> float:
        """The seconds of the longest video that gives so many rows."""
        return (rows * self.stride + self.window - 1) / self.fps


@dataclass(frozen=True, slots=True)
class Source:
    """A file or folder to read, or a part of one."""

    path: Path
    """A video, a folder of frames, landmarks or features."""
    start: float | None = None
    """Where to begin reading, in seconds."""
    end: float | None = None
    """Where to stop, in seconds."""
    crop: Crop | None = None
    """The part of the picture to read."""
    fps: float | None = None
    """The rate of an input that has no timestamps. It overrides the one that a .pose states."""
    layout: Layout | None = field(default=None, kw_only=True)
    """For dense features, the window of frames that each row stands for."""
    landmark_order: str | None = field(default=None, kw_only=True)
    """The parts of an array of MediaPipe's landmarks, such as "pose,face,left,right"."""


@dataclass(frozen=True, slots=True)
class Clip:
    """One sentence of a corpus. Every time is in seconds from the start of its file."""

    id: str
    """The name by which reports and messages refer to the clip."""
    media: Path | None = None
    """A video, a folder of frames, or landmarks."""
    start: float | None = None
    """Where the sentence begins; None is the start of the file."""
    end: float | None = None
    """Where the sentence ends; None is the end of the file."""
    text: str | None = None
    """The written translation."""
    glosses: tuple[str, ...] | None = None
    """The labels of its signs, in the order in which they are made."""
    gloss_spans: tuple[Span, ...] | None = None
    """The start and end of each gloss, where those are known."""
    features: Path | None = None
    """A .npy of dense features, rows x width, or an LMDB's data file."""
    signer: str | None = None
    """The name or id of the person who signs."""
    crop: Crop | None = None
    """The part of the frame to read: left, top, width and height in pixels."""
    fps: float | None = None
    """The frame rate of an input without timestamps. It overrides a .pose file's own."""
    dictionary: Path | None = None
    """For a composed training clip, the dictionary from which its signs are drawn on each use."""
    layout: Layout | None = None
    """How its features lie in time. Without one, they have a row for each frame, at `fps`."""
    landmark_order: str | None = None
    """The order of the parts in an array of landmarks, where that cannot be inferred."""

    def source(self, dense: bool = False) -> Source | None:
        """The clip's part of its media or, for a model that reads them, of its dense features."""
        path = self.features if dense else self.media
        if path is None:
            return None
        layout, order = (self.layout, None) if dense else (None, self.landmark_order)
        return Source(
            path, self.start, self.end, self.crop, self.fps, layout=layout, landmark_order=order
        )
