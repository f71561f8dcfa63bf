"""One file a video, in a form that `translate` takes back with the right timing."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS, Features
from signtext.features.front_ends import FrontEnd
from signtext.features.probing import picture_size, reading_notes
from signtext.features.store import REVISION, VERSION, Extraction, content_digest
from signtext.formats.media import media_kind
from signtext.system.atomic import atomic_path, scratch_path, swept, writing
from signtext.system.replacing import Ledger, Origin, check_output, digest_of
from signtext.system.workers import attempt

log = logging.getLogger(__name__)

_HEADER: dict[str, object] = {"descr": "<f4", "fortran_order": False}


@dataclass(frozen=True, slots=True)
class _Export:
    path: Path
    target: Path
    made_from: str | None = None
    draft: Path = Path()
    """Where it is written first, so that the ledger has its digest before it has its name."""

    @property
    def name(self) -> Path:
        return Path(self.target.name)


def export_all(
    paths: Iterable[Path],
    extraction: Extraction,
    folder: Path | None = None,
    *,
    rate: float | None = None,
    fps: float | None = None,
    landmark_order: str | None = None,
    overwrite: bool = False,
) -> Iterator[Path | InputError]:
    """Each input's file, or why it has none, in order. Only what is not yet done is extracted."""
    reader = extraction.reader
    settings = f"{reader.key},v{VERSION},{export_rate(reader, rate):g},{fps or DEFAULT_FPS:g}"
    settings += f",{landmark_order}" if landmark_order else ""
    jobs = [_Export(path, export_path(path, reader, folder)) for path in paths]
    ledgers = {each: Ledger(each) for each in dict.fromkeys(job.target.parent for job in jobs)}
    taken = {job.path.resolve(): job.path for job in jobs}

    def plan(job: _Export) -> _Export | Path | None:
        media_kind(job.path)
        if (real := job.target.resolve()) in taken:
            problem = f"{job.target} is taken by {taken[real]}"
            raise InputError(job.path, f"{problem}; extract it alone, to another --output")
        taken[real] = job.path
        unrevised = f"{content_digest(job.path)},{settings}"
        job = replace(job, made_from=f"{unrevised},r{REVISION}")
        ledger = ledgers[job.target.parent]
        if not overwrite and job.target.is_file() and ledger.made_from(job.name) == job.made_from:
            since = ", which was changed since," * (ledger.origin(job.name) is Origin.EDITED)
            log.info("%s: already done, and %s%s was kept", job.path, job.target, since)
            return job.target
        if ledger.made_from(job.name) == unrevised and ledger.origin(job.name) is Origin.UNTOLD:
            # It was listed without a digest. If it comes out the same, it is ours and up to date.
            return job
        try:
            _check(job, ledger, overwrite)
        except InputError as error:
            if overwrite or not job.target.is_file() or ledger.origin(job.name) != Origin.FOREIGN:
                raise
            log.warning("%s", error)
            return None
        return job

    def begun(job: _Export) -> _Export:
        job.target.parent.mkdir(parents=True, exist_ok=True)
        draft = drafts.enter_context(scratch_path(job.target.parent, job.target.suffix))
        return replace(job, draft=draft)

    def write(reader: FrontEnd, job: _Export) -> None:
        with writing(job.target):
            source = Source(job.path, fps=fps, landmark_order=landmark_order)
            export(source, reader, rate, job.draft)
        for note in reading_notes(source):
            log.warning("note: %s: %s", job.path, note)

    def finish(job: _Export) -> Path:
        ledger = ledgers[job.target.parent]
        if job.target.is_file() and digest_of(job.target) == digest_of(job.draft):
            job.draft.unlink()
        else:
            _check(job, ledger, overwrite)
            ledger.begin(job.name, job.made_from, job.draft)
            job.draft.replace(job.target)
        ledger.record(job.name, job.made_from, job.target)
        return job.target

    plans = [attempt(plan, job) for job in jobs]
    due = [each for each in plans if isinstance(each, _Export)]
    writes = list(dict.fromkeys(job.target.parent for job in due))
    results: dict[Path, Path | InputError] = {}
    with (
        swept(ledgers),
        ExitStack() as drafts,
        closing(extraction.map(write, map(begun, due), writes, ordered=False)) as done,
    ):
        for each in plans:
            if isinstance(each, _Export):
                while each.target not in results:
                    job, failure = next(done)
                    results[job.target] = failure or attempt(finish, job)
                yield results.pop(each.target)
            elif each:
                yield each


def _check(job: _Export, ledger: Ledger, overwrite: bool) -> None:
    stale = ", but was not finished from this input with these options"
    origin = ledger.origin(job.name)
    check_output(job.target, named=False, overwrite=overwrite, origin=origin, because=stale)


def export_path(media: Path, reader: FrontEnd, folder: Path | None) -> Path:
    """In `folder` or, without one, beside the media."""
    media = media.absolute()
    name = media.name if media.is_dir() else media.stem
    return (folder or media.parent) / (name + (".pose" if reader.write_pose else ".npy"))


def export_rate(reader: FrontEnd, rate: float | None) -> float:
    """A .npy cannot record its rate, so by default it is read at the one that readers assume."""
    return rate or (reader.rate if reader.write_pose else DEFAULT_FPS)


def export(source: Source, reader: FrontEnd, rate: float | None, path: Path) -> None:
    rate = export_rate(reader, rate)
    if reader.write_pose:
        reader.write_pose(path, reader.read_whole(source, rate), picture_size(source))
    else:
        _write_array(path, reader.read(source, rate))


def _write_array(path: Path, chunks: Iterable[Features]) -> None:
    """Chunk by chunk: numpy leaves room in a header for the first axis to grow."""
    rows = 0
    with atomic_path(path) as partial, partial.open("wb") as file:
        for chunk in chunks:
            rows += len(chunk.values)
            shape = (rows, *chunk.values.shape[1:])
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, _HEADER | {"shape": shape})
            file.seek(0, os.SEEK_END)
            file.write(chunk.values.astype("<f4").tobytes())
        if not rows:
            np.lib.format.write_array_header_1_0(file, _HEADER | {"shape": (0,)})
