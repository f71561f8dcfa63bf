"""Pickles of plain data, arrays and tensors, read without running anything that they name.

Every global that such a pickle may use is answered by a stand-in from this file, which only
gives bytes a shape. Even numpy's own constructors are not handed out.
"""

import gzip
import io
import math
import pickle
import zlib
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import InputError

_GZIP, _PICKLE = b"\x1f\x8b", b"\x80"
_STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


class PickledArray:
    """Stands where the pickle had a numpy array or a torch tensor."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _version, shape, number_type, fortran, data = state
        self.values = _from_buffer(data, number_type, shape, "F" if fortran else "C").values


class _NumberType:
    def __init__(self, code: str, *_flags: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "fiub":
            raise pickle.UnpicklingError(f"it holds an array of {self.dtype}, not of numbers")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def is_pickle(path: Path) -> bool:
    return _opening(path).startswith((_GZIP, _PICKLE))


def read_pickle(path: Path) -> Any:
    """The content of a pickle, gzipped or not, with each array or tensor as a `PickledArray`."""
    if _opening(path).startswith(b"PK"):
        raise InputError(path, "is a zip archive or came from torch.save; give a plain pickle")
    with (gzip.open if _opening(path) == _GZIP else open)(path, "rb") as file:
        try:
            return _Unpickler(file).load()
        except (
            pickle.UnpicklingError, EOFError, OSError, zlib.error, ValueError, TypeError,
            LookupError, AttributeError, OverflowError, MemoryError,
        ) as error:  # fmt: skip
            raise InputError(path, f"is not a whole pickle of plain data: {error}") from None


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2)


def _from_buffer(
    data: bytes, number_type: _NumberType, shape: tuple[int, ...], order: Any
) -> PickledArray:
    return PickledArray(np.frombuffer(data, number_type.dtype).reshape(shape, order=order))


def _storage(data: bytes) -> NDArray[Any]:
    """Torch's storage: five pickles, the fourth with the type; an 8-byte count; the values."""
    stream = io.BytesIO(data)
    _, _, _, (_, dtype, _, _, count, *_), _ = (_Unpickler(stream).load() for _ in range(5))
    if dtype not in _STORAGE_TYPES.values():
        raise pickle.UnpicklingError("a tensor has no type")
    return np.frombuffer(data, dtype, count, stream.tell() + 8)


def _tensor(
    storage: NDArray[Any], offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: object
) -> PickledArray:
    if math.prod(shape) > storage.size:
        raise pickle.UnpicklingError("a tensor is larger than its data")
    size = storage.itemsize
    # This constructor checks that the view stays inside the buffer.
    return PickledArray(
        np.ndarray(shape, storage.dtype, storage, offset * size, [step * size for step in strides])
    )


_STAND_INS: dict[str, Callable[..., object]] = {
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": lambda *_: {},
    "builtins.dict": lambda: {},
    "builtins.list": lambda: [],
    "builtins.bytes": lambda: b"",
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "numpy.dtype": _NumberType,
    "numpy.ndarray": lambda: None,
    "numpy.core.multiarray._reconstruct": lambda *_: PickledArray(np.empty(0)),
    "numpy.core.multiarray.scalar": lambda kind, data: np.frombuffer(data, kind.dtype).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch.storage._load_from_bytes": _storage,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if (stand_in := _STAND_INS.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"it would run {module}.{name}, which is never done")
        # A fresh wrapper, since a pickle can set attributes on what it is given.
        return partial(stand_in)

    def persistent_load(self, pid: Any) -> Any:
        return pid
