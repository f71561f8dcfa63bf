"""The processes that `torchrun` or `accelerate launch` starts for one run.

Each draws the same batches and learns from its share of them. The first one leads: it alone writes.
Without a launcher there is one process, and every function here does the plain thing.
"""

import atexit
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from signtext.core.errors import SigntextError, first_line

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = timedelta(hours=1)
# The leader may be extracting a corpus's features.
_PATIENCE_WITH_LEADER = timedelta(days=7)


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Meet the other processes, if a launcher started this one. Gives its own device."""
    own, logger = _join(device), logging.getLogger("signtext")
    level = logger.level
    if not leads():
        logger.setLevel(logging.ERROR)
    try:
        yield own
    finally:
        logger.setLevel(level)


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def leads() -> bool:
    return rank() == 0


def own_share(items: Sequence[T]) -> Sequence[T]:
    return items[rank() :: distributed.get_world_size()] if _joined() else items


def in_shares(work: Callable[[Sequence[T]], list[R]], items: Sequence[T]) -> list[R]:
    """`work(items)` in every process, each having done only its share."""
    shares = gathered(work(own_share(items)))
    return [shares[index % len(shares)][index // len(shares)] for index in range(len(items))]


def gathered(value: T) -> list[T]:
    """Every process's value, by rank."""
    if not _joined():
        return [value]
    values: list[Any] = [None] * distributed.get_world_size()
    with _needing_the_others():
        distributed.all_gather_object(values, value)
    return values


def all_alike(value: object) -> bool:
    return all(other == value for other in gathered(value))


@contextmanager
def leader_first() -> Iterator[None]:
    """The others run the block after the leader, and so find what it stored."""
    if not _joined():
        yield
        return
    with _needing_the_others():
        patient: Any = distributed.new_group(backend="gloo", timeout=_PATIENCE_WITH_LEADER)
        if not leads():
            distributed.barrier(patient)
    yield
    if leads():
        with _needing_the_others():
            distributed.barrier(patient)


class DataParallel:
    """A module that gives a loss, under DistributedDataParallel if there are several processes."""

    def __init__(self, module: nn.Module) -> None:
        """Every process takes the leader's weights."""
        self._module, self._processes = module, distributed.get_world_size() if _joined() else 1
        if _joined():
            with _needing_the_others():
                # A pretrained decoder that reads rows never uses its table of source tokens.
                self._module = DistributedDataParallel(module, find_unused_parameters=True)

    def __call__(self, *arguments: object) -> Tensor:
        return self._module(*arguments)

    @contextmanager
    def accumulating(self, last: bool) -> Iterator[None]:
        """Around one part's forward and backward pass. The `last` one exchanges the gradients."""
        with _needing_the_others(), ExitStack() as stack:
            if isinstance(self._module, DistributedDataParallel) and not last:
                stack.enter_context(self._module.no_sync())
            yield

    def backward(self, loss: Tensor) -> None:
        """Each process's loss is a share of the batch's, so the gradients are summed."""
        (loss * self._processes).backward()


def summed(loss: Tensor) -> Tensor:
    if _joined():
        with _needing_the_others():
            distributed.all_reduce(loss)
    return loss


def _join(device: torch.device) -> torch.device:
    if not {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        return device
    backend = "gloo"
    if device.type == "cuda":
        gpus = torch.cuda.device_count()
        if device.index is None:
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % gpus)
            # NCCL refuses processes that share a GPU.
            if (
                int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= gpus
                and distributed.is_nccl_available()
            ):
                backend = "cpu:gloo,cuda:nccl"
        torch.cuda.set_device(device)
    elif device.type != "cpu":
        raise SigntextError(f"processes cannot share training on {device.type}; add --device cpu")
    if not _joined():
        try:
            distributed.init_process_group(backend, timeout=_PATIENCE)
        except (ValueError, RuntimeError) as error:
            cause = first_line(error)
            raise SigntextError(f"the launcher's processes cannot meet: {cause}") from None
        atexit.register(distributed.destroy_process_group)
    return device


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


@contextmanager
def _needing_the_others() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # Gloo reports a lost process by a plain RuntimeError that names its own source file.
        if not _joined() or not (
            isinstance(error, distributed.DistError) or "gloo" in str(error).lower()
        ):
            raise
        advice = f"start them all again to resume ({first_line(error)})"
        raise SigntextError(f"another process of this run has stopped; {advice}") from None
