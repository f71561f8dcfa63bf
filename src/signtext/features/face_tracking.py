"""One person's face mesh, followed from picture to picture."""

import math

import numpy as np

from signtext.core.features import Floats
from signtext.features.detectors import find_faces
from signtext.features.networks import Network
from signtext.features.regions import Region
from signtext.formats.pictures import Picture

_mesh = Network("face_landmark.tflite", 192)

_BODY_EYES, _MESH_EYES = [5, 2], [33, 263]


class FaceTracker:
    def __init__(self) -> None:
        self._region: Region | None = None

    def __call__(self, picture: Picture, head: Floats) -> Floats | None:
        """468 x 3 in pixels, near the body network's eleven points of the head."""
        around_head = Region.around(head, _tilt(head[_BODY_EYES]), 3.0)
        mesh = None
        if self._region and self._region.distance(around_head) < 0.25:
            mesh = _look(picture, self._region)
        if mesh is None and (faces := find_faces(picture, around_head)):
            face = faces[0]
            (x, y), side = face.corners.mean(0).tolist(), np.hypot(*np.subtract(*face.corners))
            mesh = _look(picture, Region(x, y, 1.5 * side / math.sqrt(2), _tilt(face.keypoints)))
        self._region = None if mesh is None else Region.around(mesh, _tilt(mesh[_MESH_EYES]), 1.5)
        return mesh


def _look(picture: Picture, region: Region) -> Floats | None:
    points, logit = _mesh(picture, region)
    shares = points.reshape(-1, 3) / np.float32(_mesh.side)
    return region.to_picture(shares) if logit[0] > 0 else None


def _tilt(eyes: Floats) -> float:
    """Of the line from the right eye, which is first, to the left."""
    return math.atan2(eyes[1, 1] - eyes[0, 1], eyes[1, 0] - eyes[0, 0])
