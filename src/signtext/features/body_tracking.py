"""Everyone in a picture, each with their own body, hands and face."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from signtext.core.features import Floats
from signtext.features.detectors import Detection, find_bodies
from signtext.features.face_tracking import FaceTracker
from signtext.features.hand_tracking import HandTracker
from signtext.features.networks import Network
from signtext.features.regions import Region, upright_angle
from signtext.formats import skeleton
from signtext.formats.pictures import Picture
from signtext.runtime.threads import together

MAX_PEOPLE = 6

_landmarks = Network("pose_landmark_full.tflite", 256, outputs=(0, 1, 3))

_HIPS, _ABOVE_HEAD = 33, 34
_HEAD = slice(0, 11)
_REACH = 1.0
"""In shoulder widths: how far a hand may be from where the body network put a wrist."""
_REACH_IN_COMPANY = 0.45
"""Here a sleeve that is taken for a hand would also take the turn from the one who signs."""


class PeopleTracker:
    def __init__(self, faces: bool) -> None:
        self._faces = faces
        self.people: list[_Person] = []
        self._counted: list[Detection] = []

    def start(
        self, picture: Picture, newcomers: list[Detection] | None = None
    ) -> Callable[[], Floats]:
        """Finds bodies and faces now. With nobody in view, it looks for newcomers itself.

        Call the answers in the pictures' order: they add the hands, and give people x POINTS x 3,
        in pixels.
        """
        followed = together(partial(person.seen_in, picture) for person in self.people)
        self.people = []
        for person in followed:
            self._admit(person)
        if newcomers is not None:
            self._counted = newcomers
        elif len(self._counted) > 1:
            # A body may slip onto its neighbour, and must not be missing until the next count.
            newcomers = self._counted
        elif not self.people:
            newcomers = find_bodies(picture, Region.whole(picture))
        for found in newcomers or []:
            # The detector's box is the head.
            head = found.corners.mean(0)
            if len(self.people) < MAX_PEOPLE and not any(p.is_at(head) for p in self.people):
                region = _body_region(*found.keypoints[:2])
                self._admit(_Person(picture, region, HandTracker(), FaceTracker()))
        people = self.people
        hands = [person.start_hands(picture, people) for person in people]
        if self._faces:
            together(partial(person.find_face, picture) for person in people)
        return lambda: np.stack(together(hands)) if hands else skeleton.nobody(0)

    def _admit(self, person: "_Person") -> None:
        if person.present and not any(other.is_at(person.body[0, :2]) for other in self.people):
            self.people.append(person)


class _Person:
    """As seen in one picture. Only the trackers of the hands and the face pass on to the next."""

    def __init__(
        self, picture: Picture, region: Region, hands: HandTracker, face: FaceTracker
    ) -> None:
        self._hands, self._face = hands, face
        numbers, presence, heatmaps = _landmarks(picture, region)
        numbers = numbers.reshape(-1, 5)
        shares = numbers[:, :3] / np.float32(_landmarks.side)
        _sharpen(shares, heatmaps.reshape(64, 64, -1))
        self.body = region.to_picture(shares)
        self.present = bool(presence[0] > 0.5)
        self._region = _body_region(self.body[_HIPS], self.body[_ABOVE_HEAD])
        upper = self.body[skeleton.BODY_IN_MEDIAPIPE]
        self.wrists, self._shoulders = upper[skeleton.WRISTS, :2], upper[skeleton.SHOULDERS, :2]
        # Seen from the side, the shoulders meet; the region's size does not shrink with them.
        self._width = max(float(np.hypot(*np.subtract(*self._shoulders))), self._region.side / 8)
        visibility = _sigmoid(numbers[skeleton.BODY_IN_MEDIAPIPE, 3:4])
        self._points = skeleton.nobody()
        self._points[skeleton.BODY] = np.where(visibility >= skeleton.MIN_SCORE, upper, np.nan)

    def seen_in(self, picture: Picture) -> "_Person":
        return _Person(picture, self._region, self._hands, self._face)

    def is_at(self, head: Floats) -> bool:
        return bool(np.hypot(*(self.body[0, :2] - head)) < self._width / 2)

    def start_hands(self, picture: Picture, everyone: list["_Person"]) -> Callable[[], Floats]:
        company = len(everyone) > 1
        reach = (_REACH_IN_COMPANY if company else _REACH) * self._width

        def is_mine(wrist: Floats) -> bool:
            nearest = min(everyone, key=lambda person: person.gaps_to(wrist).min())
            return nearest is self and bool(self.gaps_to(wrist).min() < reach)

        x, y = self._shoulders.mean(0).tolist()
        space = Region(x, y + self._width / 4, self._width * 4.5)
        search = min(space, Region.whole(picture), key=lambda region: region.side)
        hands = self._hands.start(picture, search, is_mine)
        return lambda: self._with_hands(hands(), reach if company else math.inf)

    def _with_hands(self, hands: list[Floats], reach: float) -> Floats:
        gaps = [self.gaps_to(hand[0, :2]) for hand in hands]
        sides = min(
            itertools.permutations((0, 1), len(hands)),
            key=lambda sides: sum(gap[side] for gap, side in zip(gaps, sides, strict=True)),
        )
        for hand, gap, side in zip(hands, gaps, sides, strict=True):
            if gap[side] < reach:
                self._points[(skeleton.LEFT_HAND, skeleton.RIGHT_HAND)[side]] = hand
            else:
                # Both were found at one wrist, which keeps the other hand from being sought.
                self._hands.forget(hand)
        return self._points

    def gaps_to(self, point: Floats) -> Floats:
        """From the left wrist and from the right."""
        return np.hypot(*(self.wrists - point).T)

    def find_face(self, picture: Picture) -> None:
        if (mesh := self._face(picture, self.body[_HEAD])) is not None:
            self._points[skeleton.FACE] = mesh[skeleton.FACE_IN_MESH]


def _body_region(hips: Floats, above_head: Floats) -> Region:
    radius = float(np.hypot(*(above_head - hips)[:2]))
    return Region(float(hips[0]), float(hips[1]), radius * 2.5, upright_angle(hips, above_head))


def _sharpen(shares: Floats, heatmaps: Floats) -> None:
    """Move each point to the centre of its heat in the 7 x 7 cells around it, as MediaPipe does."""
    cells = len(heatmaps)
    for point in (*skeleton.BODY_IN_MEDIAPIPE, _HIPS, _ABOVE_HEAD):
        column, row = (shares[point, :2] * cells).astype(int).tolist()
        if 0 <= column < cells and 0 <= row < cells:
            left, top = max(0, column - 3), max(0, row - 3)
            heat = _sigmoid(heatmaps[top : row + 4, left : column + 4, point])
            if heat.max() >= 0.5:
                across, down = heat.sum(0), heat.sum(1)
                moments = across @ np.arange(len(across)), down @ np.arange(len(down))
                shares[point, :2] = (np.array(moments) / heat.sum() + (left, top)) / cells


def _sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
