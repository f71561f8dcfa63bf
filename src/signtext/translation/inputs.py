"""Whether a model can read an input. Imports no torch, so that a bad file is refused at once."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path

from signtext.core.clip import Crop, Source, Span
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import FrontEndSettings
from signtext.features.probing import duration, picture_size, reading_notes
from signtext.formats.arrays import open_array, open_dense
from signtext.formats.media import Frame, LiveSource, media_kind
from signtext.formats.mediapipe_parts import arrangements
from signtext.formats.timings import read_timings
from signtext.translation.description import Description

log = logging.getLogger(__name__)

Media = str | Path | Iterable[Frame]
"""A file or folder, a Camera, or frames."""
Timings = str | Path | Iterable[Span]
"""An SRT, VTT or ELAN file, or (start, end) pairs in seconds."""

MOST_ROWS = 8192
"""In one sentence: attention's cost grows with the square of its length."""


def source_of(
    media: Media, fps: float | None, crop: Crop | None = None, landmark_order: str | None = None
) -> Source:
    if isinstance(media, str | Path):
        return Source(Path(media), crop=crop, fps=fps, landmark_order=landmark_order)
    return LiveSource(Path("frames"), crop=crop, fps=fps, frames=media)


def front_end_of(model: Description) -> FrontEndSettings:
    if model.front_end is None:
        raise SigntextError(f"the model {model.name} reads typed glosses, not video; use --glosses")
    return model.front_end


def row_rate(model: Description) -> float:
    if model.layout:
        return model.layout.fps / model.layout.stride
    return front_end_of(model).rate / (model.backbone.stride if model.backbone else 1)


def tracks_landmarks(model: Description) -> bool:
    """Tracking fills the processor, and costs far more than the model that reads its rows."""
    return front_end_of(model).kind in ("hands", "holistic")


def holds_rows(model: Description, source: Source) -> bool:
    """Whether it is dense features: a model with a backbone also takes what `extract` made."""
    return front_end_of(model).kind == "dense" or (bool(model.backbone) and _is_array(source))


def _is_array(source: Source) -> bool:
    return not isinstance(source, LiveSource) and media_kind(source.path) == "array"


def check_kind(model: Description, source: Source) -> None:
    """Refuse features of the wrong kind, naming both kinds."""
    reads = front_end_of(model)
    wanted = f"the model {model.name} reads {reads.kind} features"
    array = _is_array(source)
    if model.backbone and not array:
        return
    if reads.kind != "dense" and not model.backbone:
        shape = open_array(source.path).shape if array else ()
        if len(shape) == 2 and not arrangements(shape[1:]):
            found = f"it holds dense features ({shape[0]} x {shape[1]})"
            raise InputError(source.path, f"{found}, and {wanted}; give the video instead")
    elif not array:
        raise InputError(source.path, f"{wanted}; give a .npy of rows x {reads.width} instead")
    elif (width := open_dense(source.path).shape[1]) != reads.width:
        raise InputError(
            source.path, f"its features are {width} wide, and {wanted} of {reads.width}"
        )


def tell_what_is_assumed(model: Description, source: Source) -> None:
    """Of an input that `check_kind` has passed."""
    notes = []
    if isinstance(source, LiveSource):
        if source.fps and hasattr(source.frames, "latest"):
            notes.append("--fps is not used, since a camera has a time for each of its frames")
    elif not holds_rows(model, source):
        notes = reading_notes(source)
    else:
        if source.crop:
            raise InputError(source.path, "features have no pixels to crop; drop the crop")
        if not source.fps and not model.layout:
            rate = f"the model's {row_rate(model):g} rows a second"
            notes.append(f"it records no rate, so its times assume {rate}; --fps gives another")
    for note in notes:
        log.warning("note: %s: %s", source.path, note)


def probe(model: Description, source: Source) -> float:
    """The seconds that a file or folder lasts, if the model can begin to read it."""
    check_kind(model, source)
    if holds_rows(model, source):
        return len(open_dense(source.path)) / (source.fps or row_rate(model))
    # This decodes the first picture.
    picture_size(source)
    return duration(source)


def spans_of(timings: Timings, rate: float) -> list[Span]:
    spans = read_timings(Path(timings)) if isinstance(timings, str | Path) else sorted(timings)
    for start, end in spans:
        span = f"the segment from {start:g} s to {end:g} s"
        if not 0 <= start < end < math.inf:
            raise SigntextError(f"{span} is not a span of time")
        if (end - start) * rate > MOST_ROWS:
            raise SigntextError(f"{span} is past the limit of {MOST_ROWS / rate:.0f} s; split it")
    return spans
