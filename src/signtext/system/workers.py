"""Mapping a function over inputs, with a progress bar. `cluster.py` does the same on Ray."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from signtext.core.errors import InputError

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bar() -> "Progress":
    """A bar with a count and an estimate of the time left."""
    # Rich is slow to import, and a short clip shows no bar.
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


class Item(Protocol):
    @property
    def path(self) -> Path:
        """The file or folder that is read for it."""


T = TypeVar("T", bound=Item)
R = TypeVar("R")


@dataclass(frozen=True)
class Work(Generic[T, R]):
    load: Callable[[str], Callable[[T], R]]
    """From a device's name to the function. A worker calls it once."""
    threads: int = 1
    """How many items to take at once in this process."""
    gains_from_gpu: bool = False
    writes: Sequence[Path] = ()
    """The folders that the function writes in."""
    here: Callable[[Iterable[T]], Iterable[tuple[T, R | InputError]]] | None = None
    """How this process does all the items, in place of `load`. It is never sent elsewhere."""


@dataclass(frozen=True)
class Workers:
    """Where work is done: in this process, unless a subclass sends it elsewhere."""

    device: str = "auto"

    @property
    def own_device(self) -> str:
        """The device for whatever the caller itself loads."""
        return self.device

    def map(
        self, work: Work[T, R], items: Iterable[T], ordered: bool = False
    ) -> Iterator[tuple[T, R | InputError]]:
        """Each item with its result, or with why it has none. Other errors end the map."""
        early, due = {}, 0
        for number, item, result in self._finished(work, enumerate(items)):
            early[number if ordered else due] = item, result
            while due in early:
                yield early.pop(due)
                due += 1

    def _finished(
        self, work: Work[T, R], items: Iterator[tuple[int, T]]
    ) -> Iterator[tuple[int, T, R | InputError]]:
        if work.here:
            done = work.here(item for _, item in items)
            yield from ((number, *pair) for number, pair in enumerate(done))
            return
        function = work.load(self.device)
        if work.threads == 1:
            yield from ((number, item, attempt(function, item)) for number, item in items)
            return
        pool = ThreadPoolExecutor(work.threads)
        running: dict[Future[R | InputError], tuple[int, T]] = {}
        try:
            while True:
                for number, item in islice(items, 2 * work.threads - len(running)):
                    running[pool.submit(attempt, function, item)] = number, item
                if not running:
                    return
                for job in wait(running, return_when=FIRST_COMPLETED).done:
                    yield *running.pop(job), job.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


HERE = Workers()


def attempt(function: Callable[[T], R], item: T) -> R | InputError:
    try:
        return function(item)
    except InputError as error:
        # A fresh one, without the traceback that would keep pictures and maps alive.
        return InputError(error.path, error.problem, error.line)
