"""Running a front end over many sources, in this process or on a cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from signtext.core.clip import Source
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import Features
from signtext.features.front_ends import FrontEnd
from signtext.runtime.threads import usable_cores
from signtext.runtime.workers import HERE, T, Work, Workers


@dataclass(frozen=True)
class Extraction:
    reader: FrontEnd
    workers: Workers = HERE
    reader_on: Callable[[str], FrontEnd] | None = None
    """Makes the same front end on a worker's device. Without it, workers get copies of `reader`."""

    def map(
        self,
        task: Callable[[FrontEnd, T], None],
        items: Iterable[T],
        writes: Sequence[Path],
        ordered: bool = True,
    ) -> Generator[tuple[T, InputError | None], None, None]:
        """Each item, with why it failed if it did."""
        # Only what `load` names travels to a cluster.
        reader_on, abandoned = self.reader_on or partial(_itself, self.reader), False

        def load(device: str) -> Callable[[T], None]:
            reader = reader_on(device)

            def read(source: Source, rate: float) -> Iterator[Features]:
                for chunk in reader.read(source, rate):
                    # Ctrl-C or a full disk would otherwise wait for each thread's whole video.
                    if abandoned:
                        raise SigntextError("the run has ended")
                    yield chunk

            return partial(task, replace(reader, read=read))

        threads = usable_cores() if self.reader.side_by_side else 1
        work = Work(load, threads, self.reader_on is not None, writes)
        try:
            yield from self.workers.map(work, items, ordered)
        finally:
            abandoned = True


def _itself(reader: FrontEnd, device: str) -> FrontEnd:
    return reader
