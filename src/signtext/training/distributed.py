"""The processes that `torchrun` or `accelerate launch` starts for one run.

Each draws the same batches and learns from its share of them. The first one leads: it alone writes.
Without a launcher there is one process, and every function here does the plain thing.
"""

import atexit
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from signtext.core.errors import SigntextError, first_line

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = timedelta(hours=1)
# It may be extracting a corpus's features.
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


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def leads() -> bool:
    return rank() == 0


def own_share(items: Sequence[T]) -> Sequence[T]:
    return items[rank() :: distributed.get_world_size()] if _joined() else items


def in_shares(work: Callable[[Sequence[T]], list[R]], items: Sequence[T]) -> list[R]:
    """`work(items)` in every process, each having done only its share."""
    shares = _gathered(work(own_share(items)))
    return [shares[index % len(shares)][index // len(shares)] for index in range(len(items))]


def all_alike(value: object) -> bool:
    return all(other == value for other in _gathered(value))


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


def copy_leaders(network: nn.Module) -> None:
    """Different processors may draw or round a new network's weights differently."""
    if _joined():
        with _needing_the_others():
            for tensor in network.state_dict().values():
                weights = tensor.contiguous()
                distributed.broadcast(weights, 0)
                tensor.copy_(weights)


def summed(loss: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """The loss over all processes. The gradients of `weights` are summed in place."""
    if not _joined():
        return loss
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    # A weight that no process used must keep having no gradient, or it would decay.
    used = loss.new_tensor([w.grad is not None for w in weights])
    pieces = [*gradients, used, loss]
    flat = torch.cat([piece.reshape(-1) for piece in pieces])
    with _needing_the_others():
        distributed.all_reduce(flat)
    *totals, used, loss = flat.split([piece.numel() for piece in pieces])
    for weight, gradient, total, uses in zip(
        weights, gradients, totals, used.tolist(), strict=True
    ):
        weight.grad = gradient.copy_(total.view(weight.shape)) if uses else None
    return loss[0]


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _gathered(value: T) -> list[T]:
    if not _joined():
        return [value]
    values: list[Any] = [None] * distributed.get_world_size()
    with _needing_the_others():
        distributed.all_gather_object(values, value)
    return values


@contextmanager
def _needing_the_others() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        advice = f"start them all again to resume ({first_line(error)})"
        raise SigntextError(f"another process of this run has stopped; {advice}") from None
