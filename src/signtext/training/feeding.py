"""Having each batch ready by the time that the device wants it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count

import torch
from torch.utils.data import DataLoader

from signtext.runtime.devices import spare_threads
from signtext.runtime.threads import read_ahead, usable_cores
from signtext.training.examples import Example, Examples

Position = tuple[int, int]
"""A pool, and how many of its batches have been used."""
Fed = tuple[list[Example], Position]
"""A batch, and the position from which to go on after it."""

_COMPOSERS_FOR_ACCELERATOR = 6


@contextmanager
def feeding(examples: Examples, after: Position, device: torch.device) -> Iterator[Iterator[Fed]]:
    """Endless batches, in an order that does not depend on how they are made."""
    on_cpu = device.type == "cpu"
    with ExitStack() as stack:
        pools = (examples[index] for index in count(after[0]))
        if examples.composes and usable_cores() > 1:
            # Composing holds Python's lock, and takes as long as a CPU's learning from it.
            workers = 1 if on_cpu else min(_COMPOSERS_FOR_ACCELERATOR, usable_cores() - 1)
            stack.enter_context(spare_threads(workers))
            loader = DataLoader(
                examples, None, sampler=count(after[0]), num_workers=workers, collate_fn=list
            )
            batches = _batches(loader, after)
        elif on_cpu:
            batches = _batches(pools, after)
        else:
            # Threads, since stored rows are too large to send between processes.
            batches = _batches(stack.enter_context(closing(read_ahead(pools, depth=1))), after)
            if device.type == "cuda":
                batches = read_ahead(_sent(batches, device))
        yield stack.enter_context(closing(batches))


def _batches(pools: Iterable[list[list[Example]]], after: Position) -> Generator[Fed, None, None]:
    for pool, batches in enumerate(pools, after[0]):
        for used, batch in enumerate(batches, 1):
            if (pool, used) > after:
                yield batch, (pool, used)


def _sent(batches: Iterable[Fed], device: torch.device) -> Generator[Fed, None, None]:
    """Tokens are too small to gain, and frames too large to hold."""
    for batch, position in batches:
        if batch[0].source.ndim == 2:
            batch = [replace(e, source=torch.as_tensor(e.source, device=device)) for e in batch]
        yield batch, position
