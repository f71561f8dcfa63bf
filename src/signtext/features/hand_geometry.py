"""What a hand's own proportions reveal: its size, its side, and the picture's aspect ratio.

Hands are (..., 21, 3) in MediaPipe's point order, with y down and z on x's scale.
"""

import numpy as np

from signtext.core.features import Floats
from signtext.formats.poses.skeleton import RIGID

PARENTS = np.array([0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19])
"""The joint that each of the points 1 to 20 hangs from."""

_DIFFERENCES = np.diff(np.eye(21, dtype=np.float32)[:, list(RIGID)])[..., 0]
_LENGTHS = np.array(list(RIGID.values()), np.float32)
_ASPECT_STEPS = np.exp(np.linspace(-0.9, 0.9, 37, dtype=np.float32))
_HANDS_TO_MEASURE = 24
_TINY = 1e-12
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def norm(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors) + _TINY)


def palm_size(hands: Floats) -> Floats:
    """The palm length that best explains every rigid stretch, so that turning changes it little."""
    lengths = np.sqrt(_squared_stretches(hands).sum(0) + _TINY)
    return (lengths @ _LENGTHS / (_LENGTHS @ _LENGTHS)).reshape(hands.shape[:-2])


def _squared_stretches(hands: Floats) -> Floats:
    """(3, hands, stretches). A matrix product is several times quicker here than indexing."""
    return np.square(hands.reshape(-1, 21, 3).transpose(2, 0, 1).copy() @ _DIFFERENCES)


def palm_centre(hands: Floats) -> Floats:
    return np.divide(hands[..., 0, :2] + hands[..., 5, :2] + hands[..., 17, :2], 3)


def palm_normal(hands: Floats) -> Floats:
    index, pinky = hands[..., 5, :] - hands[..., 0, :], hands[..., 17, :] - hands[..., 0, :]
    # This is np.cross, which spends most of its time on checks at these sizes.
    normal = index.take(_NEXT, -1) * pinky.take(_PREVIOUS, -1)
    normal -= index.take(_PREVIOUS, -1) * pinky.take(_NEXT, -1)
    return np.divide(normal, norm(normal)[..., None])


def rightness(hands: Floats) -> Floats:
    """From -1 (left hand) to 1 (right hand): fingers curl to one side of the palm only."""
    curl = hands[..., [4, 11, 15, 16, 19, 20], :].mean(-2) - hands[..., 0, :]
    return np.tanh(6 * (palm_normal(hands) * curl).sum(-1) / palm_size(hands))


def aspect_ratio(frames: Floats) -> float:
    """The stretch of x that gives hands (frames, 2, 21, 3) their natural proportions.

    Stored landmarks seldom record their frame size, so it is always measured and never read.
    """
    frames = frames[:: max(1, len(frames) // _HANDS_TO_MEASURE)]
    x, down, z = _squared_stretches(frames[~np.isnan(frames[:, :, 0, 0])])
    across = x + z
    # Candidates are multiples of a first guess, which makes the answer follow any stretch exactly.
    candidates = _ASPECT_STEPS * np.sqrt((down.sum() + _TINY) / (across.sum() + _TINY))
    lengths = np.sqrt(candidates[:, None, None] ** 2 * across + down)
    return float(candidates[(lengths @ _LENGTHS / norm(lengths)).sum(1).argmax()])
