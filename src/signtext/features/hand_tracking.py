"""Two hands followed from picture to picture by MediaPipe's palm detector and hand network.

MediaPipe looks for a hand where it was one frame ago. Our pictures are two or three frames apart,
so a hand that has moved far is looked at again, and one that is lost is sought in the same picture.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from signtext.core.features import Floats
from signtext.features.detectors import Detection, find_palms
from signtext.features.networks import Network
from signtext.features.regions import Region, upright_angle
from signtext.formats.pictures import Picture
from signtext.runtime.threads import begin, together

_landmarks = Network("hand_landmark_full.tflite", 224)

_PALM_AND_KNUCKLES = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
_PALM_KEYPOINTS = [0, 5, 9, 13, 17, 1, 2]
"""The landmarks that the detector's keypoints stand for."""
_DEPTH_SCALE = 0.4
_MIN_PRESENCE = 0.5
_WORTH_ANOTHER_LOOK = 0.1
_MOST_PALMS = 4
# A hand is badly framed if it has moved this share of its region, or grown or turned this much.
_FAR, _RESIZED, _TURNED = 0.15, 1.35, 0.7
# Points this close on average, in sides of a region, are of one hand.
_SAME_HAND = 0.1
_SAME_PALM = 0.12


@dataclass(frozen=True, slots=True)
class Hand:
    points: Floats
    """21 x 3, in pixels."""
    presence: float
    region: Region
    """Where the network would see it best."""
    well_framed: bool


class HandTracker:
    def __init__(self) -> None:
        self._hands: list[Hand] = []

    def start(
        self,
        picture: Picture,
        search: Region | None = None,
        wanted: Callable[[Floats], bool] = lambda wrist: True,
    ) -> Callable[[], list[Floats]]:
        """Call the answers in the pictures' order, for up to two hands each, in pixels.

        New hands are sought in `search`, if `wanted` there. While one is lacking, that search
        begins now, beside the work on earlier pictures; when it runs does not change what it finds.
        """
        detect = partial(find_palms, picture, search or Region.whole(picture))
        palms = begin(detect) if len(self._hands) < 2 else detect
        return partial(self._finish, picture, palms, wanted)

    def forget(self, points: Floats) -> None:
        """Stop following a hand that the latest answer gave."""
        self._hands = [hand for hand in self._hands if hand.points is not points]

    def _finish(
        self,
        picture: Picture,
        palms: Callable[[], list[Detection]],
        wanted: Callable[[Floats], bool],
    ) -> list[Floats]:
        followed = together(partial(_follow, picture, hand.region) for hand in self._hands)
        hands: list[Hand] = []
        for hand in followed:
            _admit(hand, hands, wanted)
        if len(hands) < 2:
            for palm in palms()[:_MOST_PALMS]:
                if len(hands) < 2 and wanted(palm.keypoints[0]) and not _is_known(palm, hands):
                    _admit(_follow(picture, _palm_region(palm)), hands, wanted)
        self._hands = hands
        return [hand.points for hand in hands]


def _follow(picture: Picture, region: Region) -> Hand:
    hand = _look(picture, region)
    if not hand.well_framed and hand.presence > _WORTH_ANOTHER_LOOK:
        return _look(picture, hand.region)
    return hand


def _look(picture: Picture, region: Region) -> Hand:
    points, presence = _landmarks(picture, region)
    points = region.to_picture(points.reshape(-1, 3) / np.float32(_landmarks.side))
    points[:, 2] /= _DEPTH_SCALE
    knuckles = ((points[5] + points[13]) / 2 + points[9]) / 2
    best = Region.around(points[_PALM_AND_KNUCKLES], upright_angle(points[0], knuckles), 2.0, 0.1)
    well_framed = (
        region.distance(best) < _FAR
        and region.side / _RESIZED < best.side < region.side * _RESIZED
        and abs(math.remainder(best.angle - region.angle, math.tau)) < _TURNED
    )
    return Hand(points, float(presence[0]), best, well_framed)


def _palm_region(palm: Detection) -> Region:
    angle = upright_angle(palm.keypoints[0], palm.keypoints[2])
    (x, y), side = palm.corners.mean(0).tolist(), float(np.ptp(palm.corners, axis=0).max())
    return Region(x + side / 2 * math.sin(angle), y - side / 2 * math.cos(angle), side * 2.6, angle)


def _admit(hand: Hand, hands: list[Hand], wanted: Callable[[Floats], bool]) -> None:
    """Two regions may settle on one hand; the surer reading of it is kept."""
    if hand.presence < _MIN_PRESENCE or not wanted(hand.points[0, :2]):
        return
    for index, other in enumerate(hands):
        if _gap(hand.points, other.points) < _SAME_HAND * max(hand.region.side, other.region.side):
            hands[index] = max(other, hand, key=lambda reading: reading.presence)
            return
    hands.append(hand)


def _is_known(palm: Detection, hands: list[Hand]) -> bool:
    return any(
        _gap(palm.keypoints, hand.points[_PALM_KEYPOINTS]) < _SAME_PALM * hand.region.side
        for hand in hands
    )


def _gap(points: Floats, others: Floats) -> float:
    return float(np.hypot(*(points[:, :2] - others[:, :2]).T).mean())
