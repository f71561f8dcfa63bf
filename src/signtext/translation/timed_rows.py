"""An input as one sentence, and the time that each of its rows stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Features, Floats
from signtext.features.front_ends import FrontEnd
from signtext.formats.media import LiveSource
from signtext.translation.description import Description
from signtext.translation.inputs import MOST_ROWS, check_kind, holds_rows, probe, row_rate
from signtext.translation.segmentation import split_at_pauses


@dataclass(frozen=True, slots=True)
class TimedRows(Features):
    """Prepared rows. A backbone's stand at the centres of their windows, not at their starts."""

    @classmethod
    def of(cls, model: Description, raw: Features, prepared: Floats) -> Self:
        frames = model.backbone
        delay = frames.delay(raw.rate * frames.stride) if frames else 0.0
        return cls(prepared, raw.rate, raw.start + delay)

    def times(self, steps: Iterable[float], rows_per_step: int) -> tuple[float, ...]:
        seconds = (self.start + step * rows_per_step / self.rate for step in steps)
        return tuple(round(min(time, self.end), 3) for time in seconds)


def check_one_sentence(model: Description, source: Source) -> None:
    """A video that is too long is refused before it is tracked."""
    check_kind(model, source)
    if isinstance(source, LiveSource) or holds_rows(model, source):
        return
    if probe(model, source) > (most := MOST_ROWS / row_rate(model)):
        problem = f"is longer than a sentence's limit of {most:.0f} s"
        raise InputError(source.path, f"{problem}; cut it into sentences")


def without_rests(whole: list[Features], front_end: FrontEnd, name: str) -> Features:
    """From the first stretch of signing to the last. What is too long is left to be refused."""
    if whole and (not front_end.hands or len(whole[0].values) > MOST_ROWS):
        return whole[0]
    stretches = []
    if whole and front_end.hands:
        stretches = list(split_at_pauses(whole, front_end.hands, whole[0].rate))
    if not stretches:
        raise InputError(name, "nobody signs in it")
    raw, start, end = whole[0], stretches[0].start, stretches[-1].end
    first, last = (round((time - raw.start) * raw.rate) for time in (start, end))
    return replace(raw, values=raw.values[first:last], start=start)
