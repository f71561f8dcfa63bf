"""NumPy files, mapped rather than read, and never unpickled."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import InputError

_LANDMARKS: dict[tuple[int, ...], Literal["hands", "wholebody"]] = {
    (2, 21, 3): "hands",
    (133, 3): "wholebody",
}


def open_array(path: Path) -> NDArray[Any]:
    """Any .npy of numbers, memory-mapped and read-only."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(path, f"cannot be opened: {error.strerror}") from None
    except (ValueError, EOFError, OverflowError) as error:
        problem = f"is not a whole .npy array of numbers ({error}); write it with numpy.save"
        raise InputError(path, problem) from None
    if array.dtype.kind not in "fiu":
        raise InputError(path, f"holds {array.dtype} values, not real numbers")
    return array


def landmark_layout(shape: tuple[int, ...]) -> Literal["hands", "wholebody"] | None:
    """Which landmarks an array of this shape holds, if any."""
    return _LANDMARKS.get(shape[1:])


def open_dense(path: Path) -> NDArray[Any]:
    """Dense features, rows x width, in the type they were saved with."""
    array = open_array(path)
    if array.ndim == 2:
        return array
    found = f"has shape {' x '.join(map(str, array.shape)) or '()'}"
    if layout := landmark_layout(array.shape):
        problem = f"{found}, which is {layout} landmarks, not dense features (rows x width)"
    elif array.ndim < 2:
        problem = f"{found}, not rows x width; save one row for each frame or window"
    elif sum(size != 1 for size in array.shape) <= 2:
        problem = f"{found}, an extra axis beyond rows x width; remove it with array.squeeze()"
    else:
        axes = 2 if array.ndim == 3 else tuple(range(2, array.ndim))
        problem = (
            f"{found}, an extra axis beyond rows x width: the features were saved unpooled; "
            f"average over it, as in array.mean(axis={axes}), and save them again"
        )
    raise InputError(path, problem)
