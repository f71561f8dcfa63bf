"""Training curves for TensorBoard, where it is installed."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from signtext.system.atomic import writing

Record = Callable[[int, Mapping[str, float | None]], None]
"""Takes a step, and values by the name of their curve."""


@contextmanager
def curves(folder: Path | None, first_step: int) -> Iterator[Record]:
    """Record curves in `folder`, if given. An earlier run's points from `first_step` are hidden."""
    if folder is None or find_spec("tensorboard") is None:
        yield lambda step, values: None
        return
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.summary.writer.record_writer import RecordWriter

    # TensorBoard's RecordWriter is used directly. torch's SummaryWriter wraps it in a thread,
    # which prints a traceback when the disk is full, even if the caller catches the error.
    path = folder / f"events.out.tfevents.{time.time_ns()}"
    with writing(path):
        folder.mkdir(exist_ok=True)
        file = path.open("wb", buffering=0)

    def write(step: int, **content: object) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        with writing(path):
            RecordWriter(file).write(event.SerializeToString())

    def record(step: int, values: Mapping[str, float | None]) -> None:
        known = [{"tag": name, "simple_value": x} for name, x in values.items() if x is not None]
        write(step, summary={"value": known})

    with file:
        write(first_step, file_version="brain.Event:2")
        write(first_step, session_log=SessionLog(status=SessionLog.START))
        yield record
