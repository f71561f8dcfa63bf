"""What every corpus reader takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from signtext.core.clip import Clip, Crop
from signtext.core.errors import InputError
from signtext.corpora.manifest import CorpusInfo
from signtext.formats.lines import clean_text

ARRAYS_FOLDER = "unpickled"
FEATURE_OPTIONS = ("features", "layout", "window", "stride")


@dataclass(frozen=True, slots=True)
class Options:
    """The options of `signtext prepare`, under the same names."""

    name: str | None = None
    sign_language: str | None = None
    written_language: str | None = None
    terms: str | None = None
    split: str | None = None
    seed: int = 0
    media: Path | None = None
    fps: float | None = None
    complex_glosses: bool = False
    recognised_glosses: tuple[Path, ...] = ()
    original_timing: bool = False
    keypoints: Path | None = None
    shift: float = 0.0
    keep_cues: bool = False
    crop: Crop | None = None
    text_tier: str | None = None
    gloss_tier: tuple[str, ...] = ()
    features: Path | None = None
    layout: str | None = None
    window: int | None = None
    stride: int | None = None
    column: tuple[str, ...] = ()
    ignore_column: tuple[str, ...] = ()
    sheet: tuple[str, ...] = ()
    variant: str | None = None
    landmark_order: str | None = None

    @property
    def seeks_features(self) -> bool:
        return any(getattr(self, name) for name in FEATURE_OPTIONS)


@dataclass(frozen=True, slots=True)
class Entry:
    clip: Clip
    split: str | None = None
    recording: str | None = None
    """Clips of one recording stay on one side of a split that we make."""
    video: str | None = None
    """The path or name of its video, found or not, which its features are named after."""


@dataclass(slots=True)
class Reading:
    info: CorpusInfo
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was assumed or left out. Shown to the user, and kept in corpus.json."""
    failures: list[InputError] = field(default_factory=list)
    """Files that could not be read, among others that could."""
    arrays: dict[Path, NDArray[Any]] = field(default_factory=dict)
    """Arrays that have no file yet, by the path that their clips name."""


@dataclass(frozen=True, slots=True)
class Reader:
    read: Callable[[Path, Path, Options], Reading]
    """From the source, the output folder and the options. Writes nothing."""
    options: tuple[str, ...]
    """The options that it heeds, besides those that every kind takes."""
    official_splits: bool = False
    preview: bool = False


def sentence_text(text: str) -> str | None:
    return " ".join(clean_text(text).split()) or None


def gloss_sequence(text: str) -> tuple[str, ...] | None:
    return tuple(clean_text(text).split()) or None
