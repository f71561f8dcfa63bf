"""MediaPipe's networks under LiteRT, callable from any number of threads."""

import threading
from dataclasses import dataclass
from functools import cached_property
from queue import Empty, SimpleQueue

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model

from signtext.core.features import Floats
from signtext.features.regions import Region
from signtext.formats.pictures import Picture
from signtext.runtime.downloads import WheelFiles
from signtext.runtime.process import without_banner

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
