"""Pickles of plain data, arrays and tensors, read without running anything that they name.

Every global that such a pickle may use is answered by a stand-in from this file, which only
gives bytes a shape. Even numpy's own constructors are not handed out.
"""

import gzip
import io
import operator
import pickle
from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import InputError
from signtext.formats.limits import MB, parsing

_GZIP, _PICKLE = b"\x1f\x8b", b"\x80"
_MAX_RATIO, _ANY_RATIO_UP_TO = 100, 16 * MB
"""Unpacked to gzipped size. PHOENIX's annotations shrink about threefold."""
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
        self.dtype = np.dtype(_text(code))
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
    zipped, size = _opening(path) == _GZIP, path.stat().st_size
    with (
        parsing(path, "is not a whole pickle of plain data: {}"),
        gzip.open(path) if zipped else path.open("rb") as file,
    ):
        if zipped:
            past = f"it unpacks to over {_MAX_RATIO} times its size, the limit; gunzip it first"
            bounded = _Bounded(file, max(_MAX_RATIO * size, _ANY_RATIO_UP_TO), past)
        else:
            bounded = _Bounded(file, size, "it is cut short")
        # A pickle can name one long text many times over.
        encoded = cache(lambda text: text.encode("latin-1"))
        stand_ins = _STAND_INS | {"_codecs.encode": lambda text, _: encoded(_text(text))}
        return _Unpickler(bounded, stand_ins).load()


def _opening(path: Path) -> bytes:
    with parsing(path, "cannot be read: {}"), path.open("rb") as file:
        return file.read(2)


class _Bounded:
    """Refuses a read that would pass the bound before any memory is set aside for it."""

    def __init__(self, file: io.BufferedIOBase, bound: int, problem: str) -> None:
        self._file, self._left, self._problem = file, bound, problem

    def read(self, size: int) -> bytes:
        self._spend(size)
        return self._file.read(size)

    def readline(self) -> bytes:
        line = self._file.readline(self._left + 1)
        self._spend(len(line))
        return line

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise pickle.UnpicklingError(self._problem)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise pickle.UnpicklingError(f"it has a {type(value).__name__} where text belongs")
    return value


def _key(key: object) -> object:
    """Hashing nested tuples can overflow the interpreter's stack, or take for ever."""
    parts = key if isinstance(key, tuple) else (key,)
    if len(parts) > 32 or any(isinstance(part, tuple | frozenset) for part in parts):
        raise pickle.UnpicklingError("a key is nested, or past the limit of 32 parts")
    return key


def _from_buffer(
    data: bytes, number_type: _NumberType, shape: tuple[int, ...], order: Any
) -> PickledArray:
    return PickledArray(np.frombuffer(data, number_type.dtype).reshape(shape, order=order))


def _storage(data: bytes) -> NDArray[Any]:
    """Torch's storage: five pickles, the fourth with the type; an 8-byte count; the values."""
    stream = io.BytesIO(data)
    pickles = (_Unpickler(stream, {}).load() for _ in range(5))
    _, _, _, (_, dtype, _, _, count, *_), _ = pickles
    if dtype not in _STORAGE_TYPES.values():
        raise pickle.UnpicklingError("a tensor has no type")
    return np.frombuffer(data, dtype, count, stream.tell() + 8)


def _tensor(
    storage: NDArray[Any], offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: object
) -> PickledArray:
    start, *steps = (operator.index(count) * storage.itemsize for count in (offset, *strides))
    # This constructor checks that the view stays inside the buffer, unless that is empty.
    values = np.ndarray(shape, storage.dtype, storage, start, steps)
    if values.size > storage.size:
        raise pickle.UnpicklingError("a tensor is larger than its data")
    return PickledArray(values)


_STAND_INS: dict[str, Callable[..., object]] = {
    "collections.OrderedDict": lambda pairs=(): OrderedDict((_key(k), v) for k, v in pairs),
    "collections.defaultdict": lambda *_: {},
    "builtins.dict": lambda: {},
    "builtins.list": lambda: [],
    "builtins.bytes": lambda: b"",
    "numpy.dtype": _NumberType,
    "numpy.ndarray": lambda: None,
    "numpy.core.multiarray._reconstruct": lambda *_: PickledArray(np.empty(0)),
    "numpy.core.multiarray.scalar": lambda kind, data: np.frombuffer(data, kind.dtype).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch.storage._load_from_bytes": _storage,
}


_Step = Callable[[Any], None]
_STEPS: dict[int, _Step] = pickle._Unpickler.dispatch


def _checking_keys(opcode: bytes, keys: slice) -> dict[int, _Step]:
    def step(unpickler: Any) -> None:
        for key in unpickler.stack[keys]:
            _key(key)
        _STEPS[opcode[0]](unpickler)

    return {opcode[0]: step}


def _build(unpickler: Any) -> None:
    """Only arrays take a state. Pickle's own step would set any attribute on anything."""
    state = unpickler.stack.pop()
    if isinstance(target := unpickler.stack[-1], PickledArray | _NumberType):
        target.__setstate__(state)


class _Unpickler(pickle._Unpickler):
    """The one written in Python: that in C fills 16 bytes for each number below any memo index."""

    dispatch: ClassVar[dict[int, _Step]] = {
        **_STEPS,
        **_checking_keys(pickle.SETITEM, slice(-2, -1)),
        **_checking_keys(pickle.SETITEMS, slice(0, None, 2)),
        **_checking_keys(pickle.DICT, slice(0, None, 2)),
        **_checking_keys(pickle.ADDITEMS, slice(None)),
        **_checking_keys(pickle.FROZENSET, slice(None)),
        pickle.BUILD[0]: _build,
        # A bytearray is filled with zeros, to whatever length is declared, before it is read.
        pickle.BYTEARRAY8[0]: _STEPS[pickle.BINBYTES8[0]],
    }

    def __init__(
        self, file: _Bounded | io.BytesIO, stand_ins: Mapping[str, Callable[..., object]]
    ) -> None:
        super().__init__(file)
        self._stand_ins = stand_ins

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if (stand_in := self._stand_ins.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"it would run {module}.{name}, which is never done")
        return stand_in

    def persistent_load(self, pid: Any) -> Any:
        return pid
