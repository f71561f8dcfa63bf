"""Keeping the cores busy with work that releases Python's lock: decoding and networks."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_helpers = ThreadPoolExecutor(thread_name_prefix="signtext")


def begin(task: Callable[[], T]) -> Callable[[], T]:
    """Start a task; call the answer once for its result. If no helper was free, that runs it."""
    future = _helpers.submit(task)
    return lambda: task() if future.cancel() else future.result()


def together(tasks: Iterable[Callable[[], T]]) -> list[T]:
    """The tasks' results, in order. The caller works too, so tasks may call this in turn."""
    tasks = list(tasks)
    return [result() for result in tasks[:1] + [begin(task) for task in tasks[1:]]]


def on_all_cores(work: Callable[[S], T], items: Sequence[S]) -> Iterable[T]:
    """As `map`, on a thread for each core."""
    if (threads := min(len(items), usable_cores())) < 2:
        return map(work, items)
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def read_ahead(items: Generator[T, None, None], depth: int = 4) -> Generator[T, None, None]:
    """Run a generator of anything but None on another thread, `depth` items ahead."""
    with closing(items), ThreadPoolExecutor(1) as reader:
        pending = deque(reader.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(reader.submit(next, items, None))
            yield item
