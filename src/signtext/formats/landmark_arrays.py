"""Landmarks saved with numpy: MediaPipe's two hands, or COCO-WholeBody's 133 points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.formats import skeleton
from signtext.formats.arrays import landmark_layout, open_array
from signtext.formats.skeleton import Keypoints


def open_landmark_array(path: Path, fps: float) -> Keypoints:
    array = open_array(path)
    layout = landmark_layout(array.shape)
    if layout is None:
        raise InputError(
            path,
            f"its shape is {' x '.join(map(str, array.shape))}, but landmarks are "
            "frames x 2 x 21 x 3 (hands) or frames x 133 x 3 (whole body)",
        )
    if len(array) == 0:
        raise InputError(path, "the array holds no frames")
    if array.dtype.kind != "f":
        raise InputError(path, f"it holds {array.dtype}, but landmarks are floating-point numbers")

    def read_hands(frames: Sequence[int]) -> Floats:
        hands = np.array(array[list(frames)], np.float32)
        xy = hands[..., :2]
        marked = ((xy == 0).all(-1) | (xy == -1).all(-1)).all(-1)
        hands[marked | ~np.isfinite(hands).all((-2, -1))] = np.nan
        points = skeleton.nobody(len(frames), 1)
        points[:, 0, skeleton.HANDS] = hands.reshape(len(frames), -1, 3)
        return points

    def read_whole_body(frames: Sequence[int]) -> Floats:
        rows = array[list(frames)][:, None, skeleton.IN_WHOLE_BODY]
        return skeleton.found_points(rows[..., :2], rows[..., 2])

    if layout == "hands":
        return Keypoints(len(array), fps, (1, 1), read_hands, has_body=False)
    return Keypoints(len(array), fps, None, read_whole_body)
