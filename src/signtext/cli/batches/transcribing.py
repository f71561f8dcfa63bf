"""One input's transcript. It writes no file, so it runs alike here and on a cluster's worker."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import Progress

from signtext.bundle.description import members_of, read_description
from signtext.bundle.finding import find_model
from signtext.core.clip import Crop, Source, Span
from signtext.core.errors import InputError
from signtext.core.features import Features
from signtext.core.segment import Segment
from signtext.formats.hashing import content_hash
from signtext.formats.transcripts import render_pieces
from signtext.system.workers import progress_bar
from signtext.translation.inputs import Media, probe, source_of

if TYPE_CHECKING:
    from signtext.translation.translator import Translator

log = logging.getLogger(__name__)

_BAR_FROM_SECONDS = 15
_GUESS = "--guess shows the guesses"


@dataclass(frozen=True, slots=True)
class Options:
    format: str = "txt"
    guess: bool = False
    fps: float | None = None
    spans: Sequence[Span] | None = None
    overwrite: bool = False
    raw: bool = False
    attention: Path | None = None
    crop: Crop | None = None
    landmark_order: str | None = None

    def source(self, media: Media) -> Source:
        return source_of(media, self.fps, self.crop, self.landmark_order)


@dataclass(slots=True)
class Transcript:
    text: str = ""
    segments: list[Segment] = field(default_factory=list)
    damage: InputError | None = None
    """Why the input could not be read to its end."""


class Transcriber:
    """The model is loaded only once an input needs it; `on_load` is called then."""

    def __init__(
        self,
        model: str | Path,
        device: str,
        options: Options,
        on_load: Callable[[], None] = lambda: None,
    ) -> None:
        self._folder, self._device, self._options = find_model(model), device, options
        self._on_load = on_load
        self.description = read_description(self._folder)

    @cached_property
    def translator(self) -> "Translator":
        from signtext.translation.translator import Translator

        kind = Translator
        if self._options.attention:
            from signtext.translation.attending import AttendingTranslator

            kind = AttendingTranslator
        translator = kind(self._folder, self._device, self._options.raw)
        translator.finds_rivals = self._options.format == "json"
        self._on_load()
        return translator

    @cached_property
    def settings(self) -> str:
        """A digest of the model and of the options that shape a transcript."""
        options = self._options
        first, *others = members_of(self._folder)
        # Left out where they are unset, so that what an earlier release finished stays done.
        unusual: list[object] = [*map(content_hash, others), *["raw"] * options.raw]
        unusual += filter(None, (options.crop, options.landmark_order))
        return content_hash(first, options.guess, options.fps, options.spans, *unusual)

    def probe(self, path: Path) -> float:
        return probe(self.description, self._options.source(path))

    def transcribe(
        self,
        media: Media,
        saved_in: Path,
        seconds: float = 0.0,
        show: Callable[[str], None] | None = None,
    ) -> Transcript:
        """What was read before any damage is still given. `show` gets each piece at once."""
        options, name, translator = self._options, str(media), self.translator
        diagnosis, result = translator.diagnosis(media, fps=options.fps), Transcript()
        bar = progress_bar() if seconds >= _BAR_FROM_SECONDS else None
        task = bar.add_task("Seconds read", total=round(seconds)) if bar else None

        def on_rows(rows: Features) -> None:
            diagnosis(rows)
            if bar and task is not None:
                bar.update(task, completed=diagnosis.seconds)
                bar.start()

        def segments() -> Iterator[Segment]:
            stream = translator.stream(
                media,
                fps=options.fps,
                segments=options.spans,
                on_rows=on_rows,
                crop=options.crop,
                landmark_order=options.landmark_order,
            )
            try:
                for segment in stream:
                    result.segments.append(segment)
                    if show:
                        # The bar gives way to the line, and comes back with the next rows.
                        _hide(bar)
                    yield segment
            except InputError as error:
                if not diagnosis.seconds:
                    raise
                result.damage = error
            finally:
                _hide(bar)

        pieces = []
        for piece in render_pieces(
            segments(), options.format, input=name, guess=options.guess, saved_in=saved_in
        ):
            pieces.append(piece)
            if show:
                show(piece)
        result.text, found = "".join(pieces), result.segments
        shows_all = options.guess or options.format == "json"
        hidden = 0 if shows_all else sum(not segment.sure for segment in found)
        if (found or not result.damage) and (why := diagnosis.explain(found)):
            log.warning("%s: %s%s", name, why, f" {_GUESS}." if hidden else "")
        elif hidden:
            share = f"{hidden:,} of {len(found):,} segments {'is' if hidden == 1 else 'are'}"
            log.warning("%s: %s unclear; %s", name, share, _GUESS)
        return result


def _hide(bar: Progress | None) -> None:
    if bar and bar.live.is_started:
        bar.stop()
