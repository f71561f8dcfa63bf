"""`.pose` files, through pose-format: MediaPipe Holistic, OpenPose and 133-point layouts."""

import math
import mmap
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pose_format import Pose
from pose_format.numpy import NumPyPoseBody
from pose_format.pose_body import PoseBody
from pose_format.pose_header import VERSION, PoseHeader, PoseHeaderComponent, PoseHeaderDimensions
from pose_format.utils.reader import BufferReader

from signtext.core.errors import InputError
from signtext.core.features import Features, Floats
from signtext.formats import openpose, skeleton
from signtext.formats.media import checked_rate
from signtext.formats.refusing import parsing
from signtext.formats.skeleton import Keypoints
from signtext.runtime.atomic import atomic_path

_MAX_UNMAPPED = 2000
"""Numbers a person in a version 0 file, where an empty frame of two bytes takes them all."""
_HAND_NAMES = [
    "WRIST",
    *(f"THUMB_{joint}" for joint in ("CMC", "MCP", "IP", "TIP")),
    *(
        f"{finger}_{joint}"
        for finger in ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
        for joint in ("MCP", "PIP", "DIP", "TIP")
    ),
]
_HAND_LIMBS = [(0 if point % 4 == 1 else point - 1, point) for point in range(1, 21)]
_BODY_LIMBS = [(0, 1), (0, 2), (1, 3), (2, 4), (5, 6), (5, 7), (6, 8), (7, 9), (8, 10)]

# Holistic files are often cut down to some of their points, so these are found by name.
_BY_NAME = {
    "POSE_LANDMARKS": (skeleton.BODY, skeleton.BODY_NAMES, _BODY_LIMBS),
    "FACE_LANDMARKS": (skeleton.FACE, [str(point) for point in skeleton.FACE_IN_MESH], []),
    "LEFT_HAND_LANDMARKS": (skeleton.LEFT_HAND, _HAND_NAMES, _HAND_LIMBS),
    "RIGHT_HAND_LANDMARKS": (skeleton.RIGHT_HAND, _HAND_NAMES, _HAND_LIMBS),
}
_COCO_BODY = list(range(len(skeleton.BODY_NAMES)))
_BY_POSITION = {
    **openpose.PARTS,
    "BODY": (skeleton.BODY, {23: _COCO_BODY, 17: _COCO_BODY}),
    "FACE": openpose.PARTS["face_keypoints_2d"],
    "LEFT_HAND": openpose.PARTS["hand_left_keypoints_2d"],
    "RIGHT_HAND": openpose.PARTS["hand_right_keypoints_2d"],
}


class _MappedReader(BufferReader):  # type: ignore[misc]
    """Gives views where pose-format gives copies, so a span of a long file is cheap."""

    def unpack_numpy(self, s: struct.Struct, shape: tuple[int, ...]) -> Floats:
        view: Floats = np.ndarray(shape, s.format, self.buffer, self.read_offset)
        self.advance(s, math.prod(shape))
        return view


class _MappedBody(PoseBody):  # type: ignore[misc]
    tensor_reader = "unpack_numpy"


def open_pose(path: Path) -> Keypoints:
    header, body = _map(path)
    ours, theirs = _match_points(header)
    if not ours:
        names = ", ".join(repr(component.name) for component in header.components)[:200]
        problem = f"its parts ({names}) are not MediaPipe Holistic's, OpenPose's or the 133 points"
        raise InputError(path, problem)
    if len(body.data) == 0:
        raise InputError(path, "the file holds no frames")
    data, confidence = np.asarray(body.data)[..., :3], np.asarray(body.confidence)

    def read(frames: Sequence[int]) -> Floats:
        coordinates = np.zeros((len(frames), data.shape[1], skeleton.POINTS, data.shape[3]))
        scores = np.zeros(coordinates.shape[:-1])
        coordinates[:, :, ours] = data[list(frames)][:, :, theirs]
        scores[:, :, ours] = confidence[list(frames)][:, :, theirs]
        points = skeleton.found_points(coordinates, scores)
        for hand in (skeleton.LEFT_HAND, skeleton.RIGHT_HAND):
            # MediaPipe measures depth from the wrist; tools that move a pose add to it.
            points[:, :, hand, 2] -= np.nan_to_num(points[:, :, hand, 2][..., :1])
        return points

    size = (header.dimensions.width, header.dimensions.height)
    fps = checked_rate(path, body.fps)
    has_body = set(skeleton.SHOULDERS) <= set(ours)
    return Keypoints(len(data), fps, size if all(size) else None, read, has_body)


def _map(path: Path) -> tuple[PoseHeader, PoseBody]:
    with parsing(path, "not a .pose file, or one that is cut short"):
        with path.open("rb") as file:
            reader = _MappedReader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        header = PoseHeader.read(reader)
        # Version 0 interleaves its frames, so it cannot be mapped.
        if not header.version and header.total_points() * header.num_dims() > _MAX_UNMAPPED:
            limit = f"the limit of {_MAX_UNMAPPED:,} coordinates a person"
            raise InputError(path, f"past {limit} in version 0; save it again with pose-format")
        body = (_MappedBody if header.version else NumPyPoseBody).read(header, reader)
        if body.data.shape[1] == 0 or body.data.shape[3] < 2:
            raise ValueError("no people or no coordinates")
    skeleton.check_people(path, body.data.shape[1])
    return header, body


def _match_points(header: PoseHeader) -> tuple[list[int], list[int]]:
    """The points that the file shares with our layout: their places in ours, and in the file."""
    places: dict[int, int] = {}
    offset = 0
    for component in header.components:
        if component.name in _BY_NAME:
            part, names, _ = _BY_NAME[component.name]
            for place, name in enumerate(names, part.start):
                if name in component.points:
                    places[place] = offset + component.points.index(name)
        elif component.name in _BY_POSITION:
            part, layouts = _BY_POSITION[component.name]
            for place, point in enumerate(layouts.get(len(component.points), []), part.start):
                places[place] = offset + point
        offset += len(component.points)
    return list(places), list(places.values())


def write_hands_pose(path: Path, features: Features, size: tuple[int, int] = (1000, 1000)) -> None:
    """Write rows x 2 x 21 x 3 normalised hands; the first slot is named the left hand."""
    points = features.values.reshape(-1, 2 * skeleton.HAND_POINTS, 3) * (*size, 1)
    _write(path, points, features.rate, size, ["LEFT_HAND_LANDMARKS", "RIGHT_HAND_LANDMARKS"])


def write_holistic_pose(path: Path, features: Features, size: tuple[int, int]) -> None:
    """Write rows x POINTS x 3, in widths of a picture of this size, under Holistic's names."""
    _write(path, features.values * (size[0], size[0], 1), features.rate, size, list(_BY_NAME))


def _write(path: Path, points: Floats, fps: float, size: tuple[int, int], parts: list[str]) -> None:
    components = [
        PoseHeaderComponent(name, names, limbs, [(0, 114, 178)], "XYZC")
        for name, (_, names, limbs) in _BY_NAME.items()
        if name in parts
    ]
    found = np.asarray(np.isfinite(points).all(-1, keepdims=True))
    data = np.where(found, points, 0)
    body = NumPyPoseBody(fps, data[:, None], found[:, None, :, 0].astype(np.float32))
    with atomic_path(path) as partial, partial.open("wb") as file:
        Pose(PoseHeader(VERSION, PoseHeaderDimensions(*size), components), body).write(file)
