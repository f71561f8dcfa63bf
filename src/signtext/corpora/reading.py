"""What every corpus reader takes and gives."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from numpy.typing import NDArray
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, with_config

from signtext.core.clip import Clip
from signtext.core.errors import InputError, OptionError
from signtext.corpora.manifest import CorpusInfo
from signtext.formats.lines import clean_text
from signtext.text.languages import signed_code, written_code

log = logging.getLogger(__name__)

ARRAYS_FOLDER = "unpickled"
FEATURE_OPTIONS = ("features", "layout", "window", "stride")
_LANGUAGES = {
    "sign_language": (signed_code, "ase (ASL), gsg (DGS) or bfi (BSL)"),
    "written_language": (written_code, "en (English) or de (German)"),
}
_Frames = Annotated[int, Field(ge=1, le=10_000)]


@with_config(ConfigDict(allow_inf_nan=False))
@dataclass(frozen=True, slots=True)
class Options:
    """The options of `signtext prepare`, under the same names."""

    name: str | None = None
    sign_language: str | None = None
    written_language: str | None = None
    terms: str | None = None
    split: Literal["train", "dev", "test"] | None = None
    seed: int = 0
    media: Path | None = None
    fps: Annotated[float, Field(gt=0)] | None = None
    complex_glosses: bool = False
    recognised_glosses: tuple[Path, ...] = ()
    original_timing: bool = False
    keypoints: Path | None = None
    shift: float = 0.0
    keep_cues: bool = False
    crop: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    text_tier: str | None = None
    gloss_tier: tuple[str, ...] = ()
    features: Path | None = None
    layout: str | None = None
    window: _Frames | None = None
    stride: _Frames | None = None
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
    """A clip that a reader found, with its split if the source gives one."""

    clip: Clip
    split: str | None = None
    recording: str | None = None
    """When `prepare` draws the splits, clips of one recording stay in the same one."""
    video: str | None = None
    """The path or name of its video, found or not, which its features are named after."""


@dataclass(slots=True)
class Reading:
    """All that a reader found in a source, before it is split and written."""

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
    """A kind of corpus: how it is read, and which options of `prepare` apply to it."""

    read: Callable[[Path, Path, Options], Reading]
    """Takes the source, the output folder, and the options of `prepare` as attributes of the same
    names. It must write nothing."""
    options: tuple[str, ...]
    """The options that it heeds, besides those that every kind takes."""
    official_splits: bool = False
    """Whether the source has published splits, which `prepare` then keeps as they are."""
    preview: bool = False
    """Whether `prepare` also writes preview.html, which shows pictures beside their sentences."""


def sentence_text(text: str) -> str | None:
    return " ".join(clean_text(text).split()) or None


def gloss_sequence(text: str) -> tuple[str, ...] | None:
    return tuple(clean_text(text).split()) or None


def language_option(option: str, name: str) -> str:
    """The ISO 639 code for what was given as `sign_language` or `written_language`."""
    to_code, examples = _LANGUAGES[option]
    if not re.fullmatch("[a-z]{2,3}", code := to_code(name.strip())):
        raise OptionError(option, f"give an ISO 639 code, such as {examples}")
    if code != name.lower():
        log.info("note: %s is kept as its ISO 639 code, %s", name, code)
    return code
