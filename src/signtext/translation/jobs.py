"""Translating inputs into transcripts, on stdout or in files, going on past those that fail."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rich.progress import Progress

from signtext.core.clip import Source, Span
from signtext.core.errors import InputError
from signtext.core.features import Features
from signtext.core.segment import Segment
from signtext.formats.transcripts import render, render_alignment, render_pieces
from signtext.runtime.atomic import write_bytes
from signtext.runtime.progress import progress_bar
from signtext.text.gloss_spelling import gloss_key
from signtext.translation import attention_files
from signtext.translation.batch import Ledger, fingerprint
from signtext.translation.builtin import find_model
from signtext.translation.description import members_of, read_description
from signtext.translation.inputs import Media, probe

if TYPE_CHECKING:
    from signtext.formats.attention_map import AttentionMap
    from signtext.translation.attending import AttendingTranslator
    from signtext.translation.translator import Translator

log = logging.getLogger(__name__)

_BAR_FROM_SECONDS = 15
_STALE = "was not finished from this input with this model and these options"


@dataclass(frozen=True, slots=True)
class Options:
    format: str
    guess: bool
    fps: float | None
    spans: Sequence[Span] | None
    overwrite: bool
    raw: bool = False
    attention: Path | None = None


class Jobs:
    """The model is loaded, and named, only once an input needs it."""

    def __init__(self, model: str, device: str, options: Options) -> None:
        self._folder, self._device, self._options = find_model(model), device, options
        self.description = read_description(self._folder)
        self.failed = False
        if options.attention:
            attention_files.check_attention(self.description)
            attention_files.check_drawable(options.attention)

    @cached_property
    def translator(self) -> "Translator":
        from signtext.translation.translator import Translator

        kind = Translator
        if self._options.attention:
            from signtext.translation.attending import AttendingTranslator

            kind = AttendingTranslator
        translator = kind(self._folder, self._device, self._options.raw)
        log.info("%s", self.description.notice)
        return translator

    def files(self, inputs: Sequence[Path], target: Path | None = None) -> None:
        """To stdout, or a single input to a file."""
        for path in inputs:
            if (seconds := self._probe(path)) is not None and self.may_write(target):
                if target:
                    # A file that is replaced no longer holds what a batch recorded of it.
                    Ledger(target.parent).record(Path(target.name), None)
                self.transcribe(path, target, seconds, heading=len(inputs) > 1)

    def batch(self, inputs: Sequence[Path], folder: Path, names: Sequence[Path]) -> None:
        """A file an input, skipping those made from the same content, model and options."""
        options, ledger = self._options, Ledger(folder)
        first, *others = members_of(self._folder)
        # Left out where they are unset, so that what an earlier release finished stays done.
        unusual = [*map(fingerprint, others), *["raw"] * options.raw]
        settings = fingerprint(first, options.guess, options.fps, options.spans, *unusual)
        for path, name in zip(inputs, names, strict=True):
            if (seconds := self._probe(path)) is None:
                continue
            target, made_from = folder / name, fingerprint(path, settings)
            if not options.overwrite and target.is_file() and ledger.made_from(name) == made_from:
                log.info("%s: already done, in %s", path, target)
            elif self.may_write(target, f", but {_STALE}"):
                ledger.record(name, None)
                if self.transcribe(path, target, seconds):
                    ledger.record(name, made_from)

    def glosses(self, batches: Iterable[Sequence[str]], name: str, target: Path | None) -> None:
        """One line out for each line in."""
        if self.may_write(target):
            pieces = self._gloss_lines(batches, name)
            _deliver(pieces, target)

    def align(self, path: Path, glosses: str, target: Path | None) -> None:
        if not self.may_write(target):
            return
        segment = self.translator.align(path, glosses, fps=self._options.fps)
        saved_in = target.parent if target else Path()
        text = render_alignment(segment, self._options.format, input=str(path), saved_in=saved_in)
        if target:
            Ledger(target.parent).record(Path(target.name), None)
        _deliver([text], target)
        if segment.doubt:
            log.warning("%s: not sure: %s.", path, segment.doubt)

    def may_draw(self) -> bool:
        path = self._options.attention
        return path is None or all(map(self.may_write, attention_files.names_at_stake(path)))

    def may_write(self, target: Path | None, because: str = "") -> bool:
        """Asked before the work, which may take hours."""
        if target is None:
            return True
        folder = next(filter(os.path.lexists, target.absolute().parents))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            problem = f"cannot be written: {folder} is not a folder that you may write in"
        elif os.path.lexists(target) and not target.is_file():
            problem = "is not a regular file; choose another --output"
        elif target.exists() and not self._options.overwrite:
            problem = f"exists{because}; it was kept, and --overwrite replaces it"
        else:
            return True
        self._fail(InputError(target, problem))
        return False

    def transcribe(
        self, media: Media, target: Path | None, seconds: float = 0.0, heading: bool = False
    ) -> bool:
        """Whether all of it could be read. What was read before any damage is still given."""
        options, name = self._options, str(media)
        translator = self.translator
        if heading and options.format == "txt":
            log.info("%s:", name)
        diagnosis = translator.diagnosis(media, fps=options.fps)
        found: list[Segment] = []
        damage: InputError | None = None
        bar = progress_bar()
        task = bar.add_task("Seconds read", total=round(seconds))

        def on_rows(rows: Features) -> None:
            diagnosis(rows)
            bar.update(task, completed=diagnosis.seconds)
            if seconds >= _BAR_FROM_SECONDS:
                bar.start()

        def segments() -> Iterator[Segment]:
            nonlocal damage
            stream = translator.stream(
                media, fps=options.fps, segments=options.spans, on_rows=on_rows
            )
            try:
                for segment in stream:
                    found.append(segment)
                    if not target:
                        # The bar gives way to the line, and comes back with the next rows.
                        _hide(bar)
                    yield segment
            except InputError as error:
                if not diagnosis.seconds:
                    raise
                damage = error
            finally:
                _hide(bar)

        saved_in = target.parent if target else Path()
        pieces = render_pieces(
            segments(), options.format, input=name, guess=options.guess, saved_in=saved_in
        )
        try:
            _deliver(pieces, target)
        except InputError as error:
            damage = error
        if (found or not damage) and (why := diagnosis.explain(found)):
            hidden = found and not options.guess and options.format != "json"
            log.warning("%s: %s%s", name, why, " --guess shows the guesses." if hidden else "")
        if options.attention:
            source = Source(Path(name), fps=options.fps)
            maps = cast("AttendingTranslator", translator).maps
            pairs = zip(found, maps, strict=True)
            self._draw("segment", [(s, map and map.illustrated(source)) for s, map in pairs])
        if damage:
            self._fail(damage)
        return not damage

    def _draw(
        self, unit: str, said: Sequence[tuple[Segment | None, "AttentionMap | None"]]
    ) -> None:
        """Several files are numbered by their segments or lines, of which blank ones have none."""
        path = self._options.attention
        assert path is not None
        if not any(segment for segment, _ in said):
            log.warning("%s was not written: there is no text", path)
        for number, (segment, map) in enumerate(said, 1):
            if segment and map:
                file = attention_files.numbered(path, number) if len(said) > 1 else path
                if self.may_write(file):
                    _save(file, attention_files.image(map, segment.sure, file))
            elif segment:
                log.warning(
                    "%s %d has no attention map: the decoder wrote none of it", unit, number
                )

    def _gloss_lines(self, batches: Iterable[Sequence[str]], name: str) -> Iterator[str]:
        options, number, doubts = self._options, 0, set()
        known = set(map(gloss_key, self.description.glosses))
        drawn: list[tuple[Segment | None, AttentionMap | None]] = []
        for lines in batches:
            typed = [line for line in lines if line.split()]
            segments = iter(self.translator.translate_glosses(typed))
            for line in lines:
                number += 1
                said = [next(segments)] if line.split() else []
                if any(gloss_key(gloss) not in known for gloss in line.split()):
                    log.warning("%s, line %d: %s", name, number, said[0].doubt)
                elif said and not said[0].sure:
                    doubts.add(said[0].doubt or "")
                if options.attention:
                    found = self.translator.attention(glosses=line) if said else None
                    drawn.append((said[0] if said else None, found))
                yield render(said, options.format, input=line, guess=options.guess) or "\n"
        if doubts and not options.guess and options.format == "txt":
            log.warning("Not sure: %s. --guess shows the guesses.", "; ".join(sorted(doubts)))
        if options.attention:
            self._draw("line", drawn)

    def _probe(self, path: Path) -> float | None:
        try:
            return probe(self.description, Source(path, fps=self._options.fps))
        except InputError as error:
            self._fail(error)
            return None

    def _fail(self, error: InputError) -> None:
        log.error("error: %s", error)
        self.failed = True


def _deliver(pieces: Iterable[str], target: Path | None) -> None:
    if target is None:
        for piece in pieces:
            sys.stdout.write(piece)
            sys.stdout.flush()
        return
    _save(target, "".join(pieces).encode())


def _save(target: Path, content: bytes) -> None:
    try:
        write_bytes(target, content)
    except OSError as error:
        raise InputError(target, f"cannot be written: {error.strerror}") from error
    log.info("wrote %s", target)


def _hide(bar: Progress) -> None:
    if bar.live.is_started:
        bar.stop()
