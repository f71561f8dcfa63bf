"""What a translation is made of. Times are seconds from the start of the input."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Gloss:
    """One recognised sign."""

    gloss: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True, slots=True)
class Segment:
    """One stretch of signing. `text` is the model's best guess even where `sure` is false."""

    start: float
    end: float
    text: str
    confidence: float
    sure: bool
    glosses: tuple[Gloss, ...] = ()
