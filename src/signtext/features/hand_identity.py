"""Which detection is which hand. Detectors list hands in an order that changes between frames."""

import numpy as np

from signtext.core.features import Floats
from signtext.features.hand_geometry import norm, palm_centre, rightness

# Costs, in palm lengths of travel.
_FARTHEST = 3.5
_APPEARING = 1.25
_WRONG_SHAPE = 0.3
_CROSSED = 0.3
_SAME_HAND = 0.25


def right_then_left(frames: Floats) -> Floats:
    """Reorder (frames, 2, 21, 3), measured in palms, so that slot 0 is always the right hand.

    Each frame is kept or swapped. The cheapest sequence of choices has hands that travel little,
    look like their side, and are seldom crossed.
    """
    frames = frames.copy()
    twice = norm(frames[:, 0] - frames[:, 1]).mean(-1) < _SAME_HAND
    frames[twice, 0], frames[twice, 1] = frames[twice].mean(1), np.nan

    seen = np.flatnonzero(~np.isnan(frames[:, :, 0, 0]).all(1))
    centres, side = palm_centre(frames[seen]), np.nan_to_num(rightness(frames[seen]))
    apart = np.nan_to_num(np.tanh(centres[:, 1, 0] - centres[:, 0, 0]))
    cost_of_swap = _WRONG_SHAPE * (side[:, 0] - side[:, 1]) + 2 * _CROSSED * apart
    cost_of_change = _travel(centres[:-1], centres[1:, ::-1]) - _travel(centres[:-1], centres[1:])
    # The longer no hand was seen, the less the last position says.
    swapped = seen[_cheapest_choices(cost_of_swap, cost_of_change / np.diff(seen))]
    frames[swapped] = frames[swapped, ::-1]
    return frames


def _travel(before: Floats, after: Floats) -> Floats:
    distance = np.nan_to_num(np.minimum(norm(after - before), _FARTHEST))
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
