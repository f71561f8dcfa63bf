"""MediaPipe's networks under LiteRT, its detectors, and the regions that they look at."""

import math
import threading
from dataclasses import dataclass
from functools import cached_property
from queue import Empty, SimpleQueue

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model

from signtext.core.features import Floats
from signtext.formats.video.pictures import Picture
from signtext.system.downloads import WheelFiles
from signtext.system.process import without_banner

# The last release with the Apache-2.0 networks inside it.
MEDIAPIPE = WheelFiles(
    project="mediapipe",
    version="0.10.21",
    python="3.11",
    platform="manylinux_2_28_x86_64",
    variable="SIGNTEXT_NETWORKS",
    digests={
        "mediapipe/modules/palm_detection/palm_detection_full.tflite": (
            "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54"
        ),
        "mediapipe/modules/hand_landmark/hand_landmark_full.tflite": (
            "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3"
        ),
        "mediapipe/modules/pose_detection/pose_detection.tflite": (
            "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c"
        ),
        "mediapipe/modules/pose_landmark/pose_landmark_full.tflite": (
            "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
        ),
        "mediapipe/modules/face_detection/face_detection_short_range.tflite": (
            "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
        ),
        "mediapipe/modules/face_landmark/face_landmark.tflite": (
            "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
        ),
    },
)

_loading = threading.Lock()

_SAME_OBJECT = 0.3
"""The overlap (intersection over union) above which two boxes are averaged."""


@dataclass(frozen=True, slots=True)
class Region:
    """In pixels; `angle` is clockwise, in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def whole(cls, picture: Picture) -> "Region":
        height, width = picture.shape[:2]
        return cls(width / 2, height / 2, max(width, height))

    @classmethod
    def around(cls, points: Floats, angle: float, scale: float, lift: float = 0.0) -> "Region":
        """The points' turned bounding box, raised by a share of its height, squared and grown."""
        axes = _axes(angle)
        turned = points[:, :2] @ axes.T
        low, high = turned.min(0), turned.max(0)
        x, y = ((low + high) / 2 - (0, lift * (high - low)[1])) @ axes
        return cls(float(x), float(y), float((high - low).max() * scale), angle)

    def cut(self, picture: Picture, side: int, black_border: bool) -> Picture:
        axes = _axes(self.angle) * self.side / side
        corner = np.array([self.x, self.y]) - axes.sum(0) * side / 2
        patch = cv2.warpAffine(
            picture,
            np.vstack([axes, corner]).T,
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_CONSTANT if black_border else cv2.BORDER_REPLICATE,
        )
        return np.asarray(patch, np.uint8)

    def to_picture(self, points: Floats) -> Floats:
        """Points given in shares of the region's side -> pixels; a third number is scaled alike."""
        pixels = points * np.float32(self.side)
        pixels[..., :2] = (pixels[..., :2] - self.side / 2) @ _axes(self.angle) + (self.x, self.y)
        return pixels

    def distance(self, other: "Region") -> float:
        """Between the centres, in sides of the larger."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side, 1)


def upright_angle(bottom: Floats, top: Floats) -> float:
    """The angle of a region in which `top` is straight above `bottom`."""
    return math.atan2(top[0] - bottom[0], bottom[1] - top[1])


def _axes(angle: float) -> Floats:
    """A region's rightward and downward directions in the picture."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin], [-sin, cos]], np.float32)


@dataclass
class Network:
    file: str
    side: int
    """Of its square input, in pixels."""
    outputs: tuple[int, ...] = (0, 1)
    signed: bool = False
    """Whether it takes colours from -1 to 1, not from 0 to 1."""

    def __post_init__(self) -> None:
        self._idle: SimpleQueue[_Runner] = SimpleQueue()

    def __call__(
        self, picture: Picture, region: Region, black_border: bool = False
    ) -> list[Floats]:
        """Its flattened outputs for one region of a picture."""
        patch = region.cut(picture, self.side, black_border)
        try:
            runner = self._idle.get_nowait()
        except Empty:
            with _loading:
                runner = _Runner(self._content, self.outputs)
        outputs = runner.run(patch, self.signed)
        self._idle.put(runner)
        return outputs

    @cached_property
    def _content(self) -> bytes:
        """With the outputs that nobody reads renamed, so that they are not computed.

        The body network spends two fifths of its time on a mask of the person.
        """
        content = bytearray(MEDIAPIPE.read(self.file))
        tensors = Model.GetRootAs(content).Subgraphs(0).OutputsAsNumpy()
        unread = [output for output in range(len(tensors)) if output not in self.outputs]
        tensors[unread] = tensors[self.outputs[0]]
        return bytes(content)


class _Runner:
    """One interpreter on one thread: two of these do more than one on two threads."""

    def __init__(self, content: bytes, outputs: tuple[int, ...]) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        with without_banner():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        details = self._interpreter.get_output_details()
        self._outputs = [details[output]["index"] for output in outputs]

    def run(self, patch: Picture, signed: bool) -> list[Floats]:
        np.multiply(patch, np.float32((2 if signed else 1) / 255), out=self._input()[0])
        if signed:
            self._input()[0] -= 1
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]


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
