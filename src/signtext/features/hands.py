"""The `hands` front end: rows that ignore position, scale, aspect ratio and handedness."""

import numpy as np

from signtext.core.features import Floats
from signtext.features.front_ends import FrontEnd
from signtext.features.hand_geometry import (
    PARENTS,
    aspect_ratio,
    norm,
    palm_centre,
    palm_normal,
    palm_size,
)
from signtext.features.hand_identity import right_then_left
from signtext.features.hand_reading import read_hands

HAND_WIDTH = 137
_MIRROR = np.array([-1, 1, 1], np.float32)
_IMAGE_CENTRE = np.array([0.5, 0.5, 0], np.float32)
_CONTACT_POINTS = [0, 4, 8, 12]
_LONGEST_BRIDGE = 2


def visible(frames: Floats) -> np.ndarray:
    """(frames, 2): whether each slot holds a hand."""
    return ~np.isnan(frames[:, :, 0, 0])


def mirrored(frames: Floats) -> Floats:
    """The same signing by the other hand, about x = 0."""
    return frames[:, ::-1] * _MIRROR


def canonical(raw: Floats) -> Floats:
    """Raw (frames, 2, 21, 3) as a right-handed signer: dominant hand first, square palm units."""
    whole = np.isfinite(raw).all((2, 3), keepdims=True)
    frames = np.where(whole, raw.astype(np.float32) - _IMAGE_CENTRE, np.float32(np.nan))
    if not whole.any():
        return frames
    aspect = aspect_ratio(frames[visible(frames).any(1)])
    frames *= np.array([aspect, 1, aspect], np.float32)
    frames /= np.median(palm_size(frames[visible(frames)]))
    frames = right_then_left(frames)
    centres = palm_centre(frames)
    moved = np.nan_to_num(np.minimum(norm(np.diff(centres, axis=0, prepend=centres[:1])), 1))
    right, left = (_raised(centres) * (moved + 0.1)).sum(0)
    return frames if right >= left else mirrored(frames)


def prepare(raw: Floats) -> Floats:
    """One sentence of raw hands -> (rows, 2 x HAND_WIDTH); a missing hand is all zeros."""
    if not np.isfinite(raw).all((2, 3)).any():
        return np.zeros((len(raw), 2 * HAND_WIDTH), np.float32)
    frames = _bridge_gaps(canonical(raw))
    # No body is seen, so the origin is where the dominant hand signs; rests weigh almost nothing.
    centres = palm_centre(frames[:, :1])
    weights = _raised(centres)[..., None]
    frames[..., :2] -= np.nansum(centres * weights, 0) / weights.sum()
    # Each hand is described as a right hand, so that one network can read both.
    pair = np.stack([frames, mirrored(frames)], 1)
    return np.nan_to_num(_describe(pair[:, :, 0], pair[:, :, 1])).reshape(len(raw), -1)


def without_fingers(rows: Floats, hidden: np.ndarray) -> Floats:
    """Prepared rows with the shape of some fingers (2 hands, 5 fingers) blanked."""
    kept = np.ones((2, HAND_WIDTH), np.float32)
    kept[:, :120] = np.tile(~hidden.repeat(12, 1), 2)
    return rows * kept.ravel()


def _raised(centres: Floats) -> Floats:
    """1 for the highest hand of all, falling towards 0 at rest and for a missing hand."""
    height = centres[..., 1]
    return np.nan_to_num(np.exp((np.nanmin(height) - height) / 1.5))


def _bridge_gaps(frames: Floats) -> Floats:
    """Interpolate a hand that the detector lost for a moment."""
    for slot, present in enumerate(visible(frames).T):
        seen = np.flatnonzero(present)
        steps = np.diff(seen)
        for gap in np.flatnonzero((steps > 1) & (steps <= _LONGEST_BRIDGE + 1)):
            before, after = seen[gap], seen[gap + 1]
            share = np.arange(after - before)[:, None, None] / (after - before)
            frames[before:after, slot] = (
                frames[before, slot] * (1 - share) + frames[after, slot] * share
            )
    return frames


def _describe(hand: Floats, other: Floats) -> Floats:
    size, centre = palm_size(hand)[..., None], palm_centre(hand)
    bones = hand[..., 1:, :] - hand[..., PARENTS, :]
    to_other = hand[..., _CONTACT_POINTS, :2] - palm_centre(other)[..., None, :]
    parts = [
        (hand[..., 1:, :] - hand[..., :1, :]) / size[..., None],
        bones / norm(bones)[..., None],
        palm_normal(hand),
        np.tanh(centre / 4) * 4,
        np.tanh(np.diff(centre, axis=0, prepend=centre[:1]) * 2) * 3,
        np.tanh(to_other / 2) * 2,
        np.log(size).clip(-1, 1) * 4,
        size > 0,
    ]
    return np.concatenate([part.reshape(len(hand), 2, -1) for part in parts], -1)


FRONT_END = FrontEnd("hands", read_hands, prepare, rate=12.5, parts=2, hands=lambda raw: raw)
