"""Annotations as time spans over untouched recordings."""

from dataclasses import dataclass
from pathlib import Path

Span = tuple[float, float]
Crop = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the upright frame."""

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True, slots=True)
class Source:
    """A file or folder to read, or a part of one."""

    path: Path
    start: float | None = None
    end: float | None = None
    crop: Crop | None = None
    fps: float | None = None
    """The rate of an input that has no timestamps: frames, OpenPose JSON or an array."""


@dataclass(frozen=True, slots=True)
class Clip:
    """One sentence of a corpus. Every time is in seconds from the start of its file."""

    id: str
    media: Path | None = None
    """A video, a folder of frames, or landmarks."""
    start: float | None = None
    end: float | None = None
    text: str | None = None
    glosses: tuple[str, ...] | None = None
    gloss_spans: tuple[Span, ...] | None = None
    features: Path | None = None
    """A .npy of dense features, rows x width."""
    signer: str | None = None
    crop: Crop | None = None
    fps: float | None = None
    dictionary: Path | None = None
    """On a composed training line: where its signs are drawn from each time it is used."""

    def source(self, dense: bool = False) -> Source | None:
        """The clip's part of its media or, for a model that reads them, of its dense features."""
        path = self.features if dense else self.media
        return None if path is None else Source(path, self.start, self.end, self.crop, self.fps)
