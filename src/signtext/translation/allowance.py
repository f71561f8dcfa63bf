"""Building a stored model's networks takes no more memory and time than its weights warrant."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from signtext.core.errors import InputError

_MAKERS: tuple[object, ...] = (torch.empty, torch.zeros, torch.ones)
# For what a network makes and does not store: tables of positions, or a trial picture.
_SPARE_VALUES, _SPARE_TENSORS = 50_000_000, 2000


class Allowance(TorchFunctionMode):
    """Inside it, this thread may make tensors up to twice the stored ones, in number and in size.

    The sizes come from several files, a pretrained decoder's configuration among them, so they
    are checked where they meet: just before each allocation.
    """

    def __init__(self, folder: Path, stored: Mapping[str, torch.Tensor]) -> None:
        super().__init__()
        self._folder = folder
        self._tensors = 2 * len(stored) + _SPARE_TENSORS
        self._values = 2 * sum(tensor.numel() for tensor in stored.values()) + _SPARE_VALUES

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in _MAKERS:
            self._tensors -= 1
            self._values -= func(*args, **kwargs | {"device": "meta"}).numel()
            if min(self._tensors, self._values) < 0:
                problem = "is a damaged model (it describes a larger network than its weights hold)"
                raise InputError(self._folder, f"{problem}; copy it again")
        return func(*args, **kwargs)
