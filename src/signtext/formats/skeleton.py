"""The one layout that every source of landmarks is mapped to.

Left and right are the signer's own. Each point is listed with its place in the other layouts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import InputError
from signtext.core.features import Floats

# Name: its index in MediaPipe's 33 points and in OpenPose's 25 and 18. The order is COCO's.
_BODY = {
    "NOSE": (0, 0, 0),
    "LEFT_EYE": (2, 16, 15),
    "RIGHT_EYE": (5, 15, 14),
    "LEFT_EAR": (7, 18, 17),
    "RIGHT_EAR": (8, 17, 16),
    "LEFT_SHOULDER": (11, 5, 5),
    "RIGHT_SHOULDER": (12, 2, 2),
    "LEFT_ELBOW": (13, 6, 6),
    "RIGHT_ELBOW": (14, 3, 3),
    "LEFT_WRIST": (15, 7, 7),
    "RIGHT_WRIST": (16, 4, 4),
}
BODY_NAMES = list(_BODY)
BODY_IN_MEDIAPIPE, BODY_IN_OPENPOSE_25, BODY_IN_OPENPOSE_18 = (
    list(column) for column in zip(*_BODY.values(), strict=True)
)

# Index in the 68-point face of OpenPose and COCO-WholeBody: index in MediaPipe's mesh.
_FACE = {
    **{1: 234, 4: 58, 8: 152, 12: 288, 15: 454},  # cheeks and chin
    **dict(enumerate([70, 63, 105, 66, 107, 336, 296, 334, 293, 300], 17)),  # brows
    **dict(enumerate([33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380], 36)),  # eyes
    **dict(enumerate([61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91], 48)),  # outer lips
    **dict(enumerate([78, 81, 13, 311, 308, 402, 14, 178], 60)),  # inner lips
}
FACE_IN_68, FACE_IN_MESH = list(_FACE), list(_FACE.values())

HAND_POINTS = 21
BODY = slice(0, len(_BODY))
FACE = slice(BODY.stop, BODY.stop + len(_FACE))
LEFT_HAND = slice(FACE.stop, FACE.stop + HAND_POINTS)
RIGHT_HAND = slice(LEFT_HAND.stop, LEFT_HAND.stop + HAND_POINTS)
HANDS = slice(LEFT_HAND.start, RIGHT_HAND.stop)
POINTS = HANDS.stop
SHOULDERS = [BODY_NAMES.index("LEFT_SHOULDER"), BODY_NAMES.index("RIGHT_SHOULDER")]
WRISTS = [BODY_NAMES.index("LEFT_WRIST"), BODY_NAMES.index("RIGHT_WRIST")]

IN_WHOLE_BODY = [*range(len(_BODY)), *(23 + point for point in FACE_IN_68), *range(91, 133)]
"""Where each point is among COCO-WholeBody's 133."""

MIN_SCORE = 0.2
MAX_PEOPLE = 256


@dataclass(frozen=True, slots=True)
class Keypoints:
    """A recording of landmarks, read on demand."""

    frames: int
    fps: float
    size: tuple[int, int] | None
    """The picture's width and height, where the file records them."""
    read: Callable[[Sequence[int]], Floats]
    """Frames x people x POINTS x (x and y in pixels, z in picture widths); NaN where missing."""
    has_body: bool = True


def check_people(path: Path, people: int) -> None:
    if people > MAX_PEOPLE:
        raise InputError(path, f"{people:,} people in a frame is past the limit of {MAX_PEOPLE}")


def nobody(*shape: int) -> Floats:
    return np.full((*shape, POINTS, 3), np.nan, np.float32)


def found_points(coordinates: NDArray[np.floating], scores: NDArray[np.floating]) -> Floats:
    """... x POINTS x (2 or 3) and their scores -> x, y, z, with NaN however a gap was marked."""
    points = np.zeros((*scores.shape, 3), np.float32)
    points[..., : coordinates.shape[-1]] = coordinates
    xy = points[..., :2]
    marked = (xy == 0).all(-1) | (xy == -1).all(-1) | ~np.isfinite(points).all(-1)
    scores = np.where(marked, 0, np.nan_to_num(scores, posinf=0, neginf=0))
    found = scores >= MIN_SCORE
    for part in (FACE, LEFT_HAND, RIGHT_HAND):
        # A hidden finger of a seen hand is a fair guess; all points of an unseen hand are noise.
        scored = scores[..., part] > 0
        total = (scores[..., part] * scored).sum(-1, keepdims=True)
        found[..., part] = scored & (total >= MIN_SCORE * scored.sum(-1, keepdims=True))
    points[~found] = np.nan
    return points
