"""MediaPipe's single-shot detectors of palms, bodies and faces, which share one output format."""

from dataclasses import dataclass

import numpy as np

from signtext.core.features import Floats
from signtext.features.networks import Network
from signtext.features.regions import Region
from signtext.formats.pictures import Picture

_SAME_OBJECT = 0.3
"""The overlap (intersection over union) above which two boxes are averaged."""


@dataclass(frozen=True, slots=True)
class Detection:
    score: float
    corners: Floats
    """Top left and bottom right, in pixels."""
    keypoints: Floats


class Detector:
    def __init__(self, network: Network, anchors_by_stride: dict[int, int]) -> None:
        self._network = network
        grids = []
        for stride, anchors in anchors_by_stride.items():
            cells = network.side // stride
            rows, columns = np.divmod(np.arange(cells * cells).repeat(anchors), cells)
            grids.append((np.stack([columns, rows], 1) + 0.5) / cells)
        self._anchors = np.concatenate(grids).astype(np.float32)

    def __call__(self, picture: Picture, region: Region) -> list[Detection]:
        """What it finds with a score above a half, the surest first."""
        offsets, logits = self._network(picture, region, black_border=True)
        likely = np.flatnonzero(logits > 0)
        likely = likely[np.argsort(-logits[likely], kind="stable")]
        scores = 1 / (1 + np.exp(-logits[likely]))
        offsets = offsets.reshape(len(logits), -1, 2)[likely] / np.float32(self._network.side)
        centres, halves = offsets[:, :1], np.abs(offsets[:, 1:2]) / 2
        points = np.concatenate([centres - halves, centres + halves, offsets[:, 2:]], 1)
        points += self._anchors[likely, None]

        found = []
        while len(points):
            same = _overlaps(points[:, 0], points[:, 1]) > _SAME_OBJECT
            same[0] = True
            mean = region.to_picture(np.average(points[same], 0, scores[same]))
            found.append(Detection(float(scores[0]), mean[:2], mean[2:]))
            points, scores = points[~same], scores[~same]
        return found


def _overlaps(low: Floats, high: Floats) -> Floats:
    """Of each box with the first."""
    shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(1)
    areas = (high - low).prod(1)
    return shared / (areas + areas[0] - shared + 1e-12)


find_palms = Detector(Network("palm_detection_full.tflite", 192), {8: 2, 16: 6})
find_bodies = Detector(Network("pose_detection.tflite", 224, signed=True), {8: 2, 16: 2, 32: 6})
find_faces = Detector(Network("face_detection_short_range.tflite", 128, signed=True), {8: 2, 16: 6})
