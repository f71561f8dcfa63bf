"""One upload's translation, as the events that a client is sent."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Features, Floats
from signtext.features.front_ends import front_end
from signtext.features.hand_geometry import aspect_ratio
from signtext.features.probing import duration, picture_size
from signtext.formats.media import holds_pictures
from signtext.formats.video.containers import open_pictures
from signtext.formats.video.timeline import Clock
from signtext.server.corrections import Corrections, recording_id
from signtext.server.jobs import Emit, Event
from signtext.server.uploads import known_as

if TYPE_CHECKING:
    from signtext.translation.translator import Translator

_ROW_SLACK_SECONDS = 1.0


def checked_duration(source: Source, minutes: float) -> float:
    seconds = duration(source)
    _check_length(source.path, seconds, minutes)
    return seconds


def translate_upload(
    translator: "Translator",
    corrections: Corrections,
    source: Source,
    name: str,
    minutes: float,
    emit: Emit,
) -> Event:
    with known_as(source.path, name):
        seconds = checked_duration(source, minutes)
        drawing = _Drawing(translator.reads.kind, picture_size(source))
        diagnosis = translator.diagnosis(source.path, fps=source.fps)
        recording = recording_id(source.path)
        emit(
            {
                "event": "started",
                "duration": round(seconds, 3),
                "origin": _first_timestamp(source.path),
                "recording": recording,
                "corrections": corrections.saved_lines(recording),
            }
        )

        def on_rows(rows: Features) -> None:
            # A file can declare less than it holds.
            _check_length(source.path, rows.end - _ROW_SLACK_SECONDS, minutes)
            diagnosis(rows)
            progress = {"event": "progress", "start": rows.start, "end": rows.end}
            emit(progress | {"rate": rows.rate} | drawing.of(rows))

        segments = []
        for segment in translator.stream(source.path, fps=source.fps, on_rows=on_rows):
            emit({"event": "segment", "segment": asdict(segment)})
            segments.append(segment)
        return {"event": "done", "segments": len(segments), "why": diagnosis.explain(segments)}


def _first_timestamp(path: Path) -> float:
    """Our times count from here, and a browser's may not."""
    if not holds_pictures(path):
        return 0.0
    with open_pictures(path) as (container, stream):
        return Clock(container, stream).origin


def _check_length(path: Path, seconds: float, minutes: float) -> None:
    if seconds > minutes * 60:
        raise InputError(path, f"longer than the limit of {minutes:g} minutes; cut it into parts")


class _Drawing:
    """Raw rows as hands to draw: x and y from 0 to 1, in a picture of the given aspect."""

    def __init__(self, kind: str, size: tuple[int, int]) -> None:
        self._hands_of = front_end(kind).hands
        self._aspect = None if size == (1, 1) else size[0] / size[1]
        # Holistic rows measure y in widths of the picture too.
        self._scale = (1, size[0] / size[1] if front_end(kind).y_in_widths else 1)

    def of(self, rows: Features) -> Event:
        if self._hands_of is None:
            return {"aspect": self._aspect, "hands": []}
        hands: Floats = self._hands_of(rows.values)
        seen = np.asarray(np.isfinite(hands).all((2, 3)))
        if self._aspect is None and seen.any():
            measured = aspect_ratio(hands[seen.any(1)])
            self._aspect = round(measured, 3) if 0.25 < measured < 4 else 1.0
        points = (hands[..., :2].astype(float) * self._scale).round(4).reshape(len(hands), 2, -1)
        found = [pair[present].tolist() for pair, present in zip(points, seen, strict=True)]
        return {"aspect": self._aspect, "hands": found}
