"""The `hands` front end: rows that ignore position, scale, aspect ratio and handedness."""

from collections.abc import Iterator

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import Features, Floats
from signtext.features.chunks import timed
from signtext.features.front_ends import FrontEnd
from signtext.features.hand_geometry import (
    PARENTS,
    aspect_ratio,
    norm,
    palm_centre,
    palm_normal,
    palm_size,
    rightness,
)
from signtext.features.landmarks import read_landmarks
from signtext.formats.poses import skeleton

HAND_WIDTH = 137
_MIRROR = np.array([-1, 1, 1], np.float32)
_IMAGE_CENTRE = np.array([0.5, 0.5, 0], np.float32)
_CONTACT_POINTS = [0, 4, 8, 12]
_LONGEST_BRIDGE = 2

# Costs, in palm lengths of travel.
_FARTHEST = 3.5
_APPEARING = 1.25
_WRONG_SHAPE = 0.3
_CROSSED = 0.3
_SAME_HAND = 0.25


def read_hands(source: Source, rate: float) -> Iterator[Features]:
    """Consecutive chunks of rows x 2 x 21 x 3, in MediaPipe's normalised image coordinates.

    A missing hand is NaN, and the two slots are in no particular order.
    """
    chunks = read_landmarks(source, rate, hands_only=True)
    return timed((_normalised_hands(points, size) for points, size in chunks), source, rate)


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
    seen = visible(frames)
    aspect = aspect_ratio(frames[seen.any(1)])
    frames *= np.array([aspect, 1, aspect], np.float32)
    frames /= np.median(palm_size(frames[seen]))
    frames = right_then_left(frames)
    centres = palm_centre(frames)
    moved = _or_zero(np.minimum(norm(_steps(centres)), 1))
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
    return _or_zero(_describe(pair[:, :, 0], pair[:, :, 1])).reshape(len(raw), -1)


def without_fingers(rows: Floats, hidden: np.ndarray) -> Floats:
    """Prepared rows with the shape of some fingers (2 hands, 5 fingers) blanked."""
    kept = np.ones((2, HAND_WIDTH), np.float32)
    kept[:, :120] = np.tile(~hidden.repeat(12, 1), 2)
    return rows * kept.ravel()


def right_then_left(frames: Floats) -> Floats:
    """Reorder (frames, 2, 21, 3), measured in palms, so that slot 0 is always the right hand.

    Each frame is kept or swapped. The cheapest sequence of choices has hands that travel little,
    look like their side, and are seldom crossed.
    """
    frames = frames.copy()
    twice = norm(frames[:, 0] - frames[:, 1]).mean(-1) < _SAME_HAND
    if twice.any():
        frames[twice, 0], frames[twice, 1] = frames[twice].mean(1), np.nan

    seen = np.flatnonzero(~np.isnan(frames[:, :, 0, 0]).all(1))
    centres, side = palm_centre(hands := frames[seen]), _or_zero(rightness(hands))
    apart = _or_zero(np.tanh(centres[:, 1, 0] - centres[:, 0, 0]))
    cost_of_swap = _WRONG_SHAPE * (side[:, 0] - side[:, 1]) + 2 * _CROSSED * apart
    cost_of_change = _travel(centres[:-1], centres[1:, ::-1]) - _travel(centres[:-1], centres[1:])
    # The longer no hand was seen, the less the last position says.
    swapped = seen[_cheapest_choices(cost_of_swap, cost_of_change / np.diff(seen))]
    frames[swapped] = frames[swapped, ::-1]
    return frames


def _normalised_hands(points: Floats, size: tuple[int, int]) -> Floats:
    hands = points[:, skeleton.HANDS].reshape(-1, 2, skeleton.HAND_POINTS, 3)
    hands = np.divide(hands, (*size, 1), dtype=np.float32)
    hands[np.isnan(hands).any((2, 3))] = np.nan
    return hands


def _travel(before: Floats, after: Floats) -> Floats:
    distance = _or_zero(np.minimum(norm(after - before), _FARTHEST))
    return (distance + _APPEARING * (np.isnan(before[..., 0]) != np.isnan(after[..., 0]))).sum(1)


def _cheapest_choices(cost_of_yes: Floats, cost_of_change: Floats) -> list[bool]:
    """Viterbi over two states, for costs of each yes and of each change from the choice before."""
    no, yes = 0.0, float(cost_of_yes[0])
    came_from_yes = []
    for own, change in zip(cost_of_yes[1:].tolist(), cost_of_change.tolist(), strict=True):
        came_from_yes.append((yes + change < no, yes <= no + change))
        no, yes = min(no, yes + change), min(yes, no + change) + own
    choices = [yes < no]
    for origins in reversed(came_from_yes):
        choices.append(origins[choices[-1]])
    return choices[::-1]


def _or_zero(values: Floats) -> Floats:
    """Several times quicker than np.nan_to_num on arrays as small as a sentence's."""
    return np.where(np.isfinite(values), values, 0)


def _steps(values: Floats) -> Floats:
    """Each frame's change from the one before; none for the first."""
    return values - np.concatenate([values[:1], values[:-1]])


def _raised(centres: Floats) -> Floats:
    """1 for the highest hand of all, falling towards 0 at rest and for a missing hand."""
    height = centres[..., 1]
    return _or_zero(np.exp((np.fmin.reduce(height, None) - height) / 1.5))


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
        np.tanh(_steps(centre) * 2) * 3,
        np.tanh(to_other / 2) * 2,
        np.log(size).clip(-1, 1) * 4,
        size > 0,
    ]
    return np.concatenate([part.reshape(len(hand), 2, -1) for part in parts], -1)


FRONT_END = FrontEnd(
    "hands",
    read_hands,
    prepare,
    rate=12.5,
    parts=2,
    hands=lambda raw: raw,
    tracks_landmarks=True,
    nothing_seen="no hands were seen",
)
