"""Landmarks saved with numpy: MediaPipe's two hands, or COCO-WholeBody's 133 points."""

from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.formats import skeleton
from signtext.formats.skeleton import Keypoints

HANDS_SHAPE = (2, skeleton.HAND_POINTS, 3)
WHOLE_BODY_SHAPE = (133, 3)


def map_array(path: Path) -> NDArray[np.floating]:
    """A .npy file, memory-mapped; this never unpickles."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        problem = "not a whole .npy array of numbers; save it again with numpy.save"
        raise InputError(path, problem) from error
    if array.ndim == 0 or len(array) == 0:
        raise InputError(path, "the array holds no frames")
    return np.asarray(array)


def open_landmark_array(path: Path, fps: float) -> Keypoints:
    array = map_array(path)
    if array.shape[1:] not in (HANDS_SHAPE, WHOLE_BODY_SHAPE):
        raise InputError(
            path,
            f"its shape is {' x '.join(map(str, array.shape))}, but landmarks are "
            "frames x 2 x 21 x 3 (hands) or frames x 133 x 3 (whole body)",
        )
    if array.dtype.kind != "f":
        raise InputError(path, f"it holds {array.dtype}, but landmarks are floating-point numbers")

    def read_hands(frames: Sequence[int]) -> Floats:
        hands = array[list(frames)].astype(np.float32)
        xy = hands[..., :2]
        marked = ((xy == 0).all(-1) | (xy == -1).all(-1)).all(-1)
        hands[marked | ~np.isfinite(hands).all((-2, -1))] = np.nan
        points = skeleton.nobody(len(frames), 1)
        points[:, 0, skeleton.HANDS] = hands.reshape(len(frames), -1, 3)
        return points

    def read_whole_body(frames: Sequence[int]) -> Floats:
        rows = array[list(frames)][:, None, skeleton.IN_WHOLE_BODY]
        return skeleton.found_points(rows[..., :2], rows[..., 2])

    if array.shape[1:] == HANDS_SHAPE:
        return Keypoints(len(array), fps, (1, 1), read_hands, has_body=False)
    return Keypoints(len(array), fps, None, read_whole_body)
