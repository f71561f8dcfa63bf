"""What a translation is made of. Times are seconds from the start of the input."""

from dataclasses import dataclass

UNCLEAR = "[unclear]"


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
    alternatives: tuple[str, ...] = ()
    """The next best guesses, likeliest first."""
    doubt: str | None = None
    """Why it is not sure, in words for the signer."""

    @property
    def shown(self) -> str:
        """The text for a reader, who cannot tell a fluent wrong guess from a right one."""
        return self.text if self.sure else UNCLEAR
