"""A folder of OpenPose JSON: one file a frame, numbered in its name."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from signtext.core.accounting import counted
from signtext.core.features import Floats
from signtext.formats.limits import MB, check_regular, check_size, parsing
from signtext.formats.media import OPENPOSE_NAME, numbered_files
from signtext.formats.poses import skeleton
from signtext.formats.poses.skeleton import Keypoints

_MAX_BYTES = 16 * MB
_HAND = {21: list(range(21))}
PARTS = {
    "pose_keypoints_2d": (
        skeleton.BODY,
        {25: skeleton.BODY_IN_OPENPOSE_25, 18: skeleton.BODY_IN_OPENPOSE_18},
    ),
    "face_keypoints_2d": (skeleton.FACE, {70: skeleton.FACE_IN_68, 68: skeleton.FACE_IN_68}),
    "hand_left_keypoints_2d": (skeleton.LEFT_HAND, _HAND),
    "hand_right_keypoints_2d": (skeleton.RIGHT_HAND, _HAND),
}
"""Each list's part of our layout and, by the list's length, the points to take from it."""


def open_openpose(folder: Path) -> Keypoints:
    files = numbered_files(folder, OPENPOSE_NAME)

    def read(frames: Sequence[int]) -> Floats:
        rows = [_read_people(files[frame]) if frame in files else [] for frame in frames]
        table = np.zeros((len(rows), max(1, *map(len, rows)), skeleton.POINTS, 3), np.float32)
        for row, people in enumerate(rows):
            for slot, person in enumerate(people):
                table[row, slot] = person
        return skeleton.found_points(table[..., :2], table[..., 2])

    numbers = [-1, *sorted(files)]
    gaps = [(before + 1, after - 1) for before, after in pairwise(numbers) if after > before + 1]
    names = [f"{first} to {last}" if last > first else str(first) for first, last in gaps]
    unused = counted("stretches of frames with no file, read as gaps", names)
    return Keypoints(numbers[-1] + 1, None, None, read, unused=unused)


def _read_people(path: Path) -> list[Floats]:
    problem = 'not OpenPose JSON ("people" with 25 or 18 body, 70 face and 21 hand points)'
    check_regular(path)
    with parsing(path, problem):
        check_size(path, path.stat().st_size, _MAX_BYTES)
        people = json.loads(path.read_bytes())["people"]
        skeleton.check_people(path, len(people))
        return [_read_person(person) for person in people]


def _read_person(person: dict[str, list[float]]) -> Floats:
    points = np.zeros((skeleton.POINTS, 3), np.float32)
    for name, (part, layouts) in PARTS.items():
        # Before version 1.3 the names had no "_2d".
        if numbers := person.get(name) or person.get(name.removesuffix("_2d")):
            listed = np.array(numbers, np.float32).reshape(-1, 3)
            points[part] = listed[layouts[len(listed)]]
    return points
