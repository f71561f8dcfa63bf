"""Where the body, face and hands lie in a frame of MediaPipe's landmarks.

People join the parts in any order and do not record it, so it is read from their geometry.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, permutations, product
from typing import Self

import numpy as np

from signtext.core.features import Floats
from signtext.formats.poses import skeleton

HANDS = ("left", "right")
_POINTS = {"pose": 33, "left": skeleton.HAND_POINTS, "right": skeleton.HAND_POINTS}
_FACE_POINTS = (468, 478)
"""Without and with the irises."""
_CONTENTS = (("pose", "face", *HANDS), ("pose", *HANDS), HANDS, ("right",))
_SYNONYMS = {"body": "pose", "lh": "left", "rh": "right"}

_LIKENESS = 0.7
"""The least correlation of 21 points' proportions with a hand's."""
_USUALLY = 0.6
"""The share of frames in which a body must be as expected: a tracker gets some wrong."""

Place = tuple[int, int, int]
"""Where a part begins in a flattened frame, its points, and its numbers a point."""


@dataclass(frozen=True, slots=True)
class Arrangement:
    order: tuple[str, ...]
    places: tuple[Place, ...]

    @classmethod
    def of(cls, parts: Sequence[tuple[str, int, int]]) -> Self:
        """From each part's name, points and numbers a point."""
        starts = accumulate((points * numbers for _, points, numbers in parts), initial=0)
        places = ((start, *part[1:]) for start, part in zip(starts, parts, strict=False))
        return cls(tuple(name for name, _, _ in parts), tuple(places))

    @property
    def parts(self) -> dict[str, Place]:
        return dict(zip(self.order, self.places, strict=True))


def points_at(frames: Floats, place: Place) -> Floats:
    """Frames x numbers -> a part's frames x points x 3, with NaN however a gap was marked."""
    start, points, numbers = place
    saved = frames[:, start : start + points * numbers].reshape(-1, points, numbers)
    part = np.zeros((len(frames), points, 3), np.float32)
    part[..., : min(numbers, 3)] = saved[..., :3]
    if numbers == 4 and points == _POINTS["pose"]:
        # A visibility of exactly zero was never filled in.
        part[(saved[..., 3] > 0) & (saved[..., 3] < skeleton.MIN_SCORE)] = np.nan
    return skeleton.tidied(part)


@cache
def arrangements(frame: tuple[int, ...]) -> tuple[Arrangement, ...]:
    """Every way in which a frame of this shape can be MediaPipe's, the commonest first."""
    shape = tuple(size for size in frame if size != 1)
    found: dict[Arrangement, None] = {}
    # A point is x, y and perhaps z and visibility. Often only the body's visibility is kept.
    for (body, rest), contents, face in product(
        ((4, 3), (3, 3), (2, 2), (4, 4)), _CONTENTS, _FACE_POINTS
    ):
        parts = [(p, _POINTS.get(p, face), body if p == "pose" else rest) for p in contents]
        shapes: list[tuple[int, ...]] = [(sum(points * each for _, points, each in parts),)]
        if body == rest:
            shapes.append((sum(points for _, points, _ in parts), rest))
            if contents == HANDS:
                shapes += [(2, skeleton.HAND_POINTS, rest), (2, skeleton.HAND_POINTS * rest)]
        if shape in shapes:
            found |= dict.fromkeys(map(Arrangement.of, permutations(parts)))
    return tuple(found)


def named(order: str, possible: Sequence[Arrangement]) -> list[Arrangement]:
    """Those with the order that a user typed, as in "pose,face,left_hand,right_hand"."""
    words = [word for word in re.findall("[a-z]+", order.lower()) if word != "hand"]
    parts = tuple(_SYNONYMS.get(word, word) for word in words)
    if parts == ("left",):
        # Which side a lone hand is, is told from its shape.
        parts = ("right",)
    return [each for each in possible if each.order == parts]


def fitting(frames: Floats, possible: Sequence[Arrangement]) -> list[Arrangement]:
    """Those that these frames (frames x numbers) bear out best, and equally. None, for features."""
    points = cache(partial(points_at, frames))
    likeness = cache(lambda place: _likeness_to_a_hand(points(place)))
    scores: dict[Arrangement, tuple[float, ...]] = {}
    for each in possible:
        parts = each.parts
        seen = {name for name, place in parts.items() if np.isfinite(points(place)).any()}
        sides = [parts[side] for side in HANDS if side in seen]
        hands = [likeness(place) for place in sides]
        # A hand that was glimpsed once may be misshapen, so each counts as often as it is seen.
        sightings = [np.isfinite(points(place)).sum() for place in sides]
        pooled = float(np.average(hands, weights=sightings)) if hands else 0.0
        body = "pose" in seen and _is_body(points(parts["pose"]))
        if pooled >= _LIKENESS or (not hands and (body or not seen)):
            sided = body and _are_on_their_arms(*(points(parts[p]) for p in ("pose", *HANDS)))
            scores[each] = sum(hand >= _LIKENESS for hand in hands), body, round(pooled, 6), sided
    best = max(scores.values(), default=None)
    return [each for each, score in scores.items() if score == best]


def _distances(points: Floats, these: Sequence[int], those: Sequence[int]) -> Floats:
    return np.linalg.norm(points[:, these] - points[:, those], axis=-1)


def _likeness_to_a_hand(points: Floats) -> float:
    # A hand that is measured from its wrist has zeros there, which is not a gap.
    points = np.nan_to_num(points[np.isfinite(points[:, 1:]).all((1, 2))]).astype(np.float64)
    lengths = _distances(points, *zip(*skeleton.RIGID, strict=True))
    size = lengths.mean(1, keepdims=True)
    # Features that vary smoothly along a row have short "bones" too, but x, y and z are alike.
    real = (size[:, 0] > 0) & (np.ptp(points, axis=2).mean(1) > size[:, 0])
    if not real.any() or real.mean() < 1 - _USUALLY:
        return 0.0
    proportions = (lengths[real] / size[real]).mean(0)
    if np.ptp(proportions) < 0.5:
        return 0.0
    return float(np.corrcoef(proportions, list(skeleton.RIGID.values()))[0, 1])


def _is_body(points: Floats) -> bool:
    """Its head is a cluster, apart from its shoulders, and so are the points of each hand."""
    points = points[np.isfinite(points[:, [0, 11, 12]]).all((1, 2)), :, :2]
    reach = _distances(points, [11, 12], [0]).mean(1, keepdims=True)
    head = _distances(points, [1, 2, 3, 4, 5, 6, 9, 10], [0])
    hands = _distances(points, [17, 19, 21, 18, 20, 22], [15, 15, 15, 16, 16, 16])
    shaped = (reach > 0).all(1) & ~(head > 0.5 * reach).any(1) & ~(hands > reach).any(1)
    return bool(shaped.sum() >= max(1, _USUALLY * len(points)))


def _are_on_their_arms(body: Floats, left: Floats, right: Floats) -> bool:
    wrists, hands = body[:, 15:17, :2], np.stack([left[:, 0, :2], right[:, 0, :2]], 1)
    own, other = (np.linalg.norm(hands - each, axis=-1) for each in (wrists, wrists[:, ::-1]))
    return bool((own < other).sum() >= max(1, _USUALLY * np.isfinite(own + other).sum()))
