"""One file a video, in a form that `translate` takes back with the right timing."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS, Features
from signtext.features.extraction import Extraction
from signtext.features.front_ends import FrontEnd
from signtext.features.probing import picture_size
from signtext.features.store import VERSION, content_digest
from signtext.formats.media import media_kind
from signtext.formats.poses import write_holistic_pose
from signtext.runtime.atomic import atomic_path, swept
from signtext.runtime.ledger import Ledger
from signtext.runtime.workers import attempt

log = logging.getLogger(__name__)

_HEADER: dict[str, object] = {"descr": "<f4", "fortran_order": False}


@dataclass(frozen=True, slots=True)
class _Export:
    path: Path
    target: Path
    made_from: str | None = None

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
    overwrite: bool = False,
) -> Iterator[Path | InputError]:
    """Each input's file, or why it has none, in order. Only what is not yet done is extracted."""
    reader = extraction.reader
    settings = f"{reader.key},v{VERSION},{export_rate(reader, rate):g},{fps or DEFAULT_FPS:g}"
    jobs = [_Export(path, export_path(path, reader, folder)) for path in paths]
    ledgers = {each: Ledger(each) for each in dict.fromkeys(job.target.parent for job in jobs)}
    taken = {job.path.resolve(): job.path for job in jobs}

    def plan(job: _Export) -> _Export | Path | None:
        media_kind(job.path)
        if (real := job.target.resolve()) in taken:
            problem = f"{job.target} is taken by {taken[real]}"
            raise InputError(job.path, f"{problem}; extract it alone, to another --output")
        taken[real] = job.path
        if overwrite or not job.target.exists():
            return replace(job, made_from=_made_from(job, settings))
        return _kept(job, ledgers[job.target.parent], settings)

    def begun(job: _Export) -> _Export:
        job.target.parent.mkdir(parents=True, exist_ok=True)
        ledgers[job.target.parent].begin(job.name, job.made_from)
        return job

    def write(reader: FrontEnd, job: _Export) -> None:
        export(Source(job.path, fps=fps), reader, rate, job.target)

    plans = [attempt(plan, job) for job in jobs]
    due = [each for each in plans if isinstance(each, _Export)]
    writes = list(dict.fromkeys(job.target.parent for job in due))
    with swept(ledgers), closing(extraction.map(write, map(begun, due), writes)) as done:
        for each in plans:
            if isinstance(each, _Export):
                if not (failure := next(done)[1]):
                    ledgers[each.target.parent].record(each.name, each.made_from)
                yield failure or each.target
            elif each:
                yield each


def _made_from(job: _Export, settings: str) -> str:
    return f"{content_digest(job.path)},{settings}"


def _kept(job: _Export, ledger: Ledger, settings: str) -> Path | None:
    """The file that is there, if it is known to be the one that is asked for."""
    if job.name not in ledger:
        log.warning("%s exists and was kept; --overwrite replaces it", job.target)
        return None
    if ledger.made_from(job.name) != _made_from(job, settings):
        problem = "was not finished from this input with these options"
        raise InputError(job.target, f"{problem}; it was kept, and --overwrite replaces it")
    log.info("%s: already done, and %s was kept", job.path, job.target)
    return job.target


def export_path(media: Path, reader: FrontEnd, folder: Path | None) -> Path:
    """In `folder` or, without one, beside the media."""
    media = media.absolute()
    name = media.name if media.is_dir() else media.stem
    return (folder or media.parent) / (name + (".pose" if reader.name == "holistic" else ".npy"))


def export_rate(reader: FrontEnd, rate: float | None) -> float:
    """A .npy cannot record its rate, so by default it is read at the one that readers assume."""
    return rate or (reader.rate if reader.name == "holistic" else DEFAULT_FPS)


def export(source: Source, reader: FrontEnd, rate: float | None, path: Path) -> None:
    rate = export_rate(reader, rate)
    if reader.name == "holistic":
        write_holistic_pose(path, reader.read_whole(source, rate), picture_size(source))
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
