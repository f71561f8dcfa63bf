"""A decoded frame as a player shows it: upright, with square pixels, in RGB."""

import base64
from pathlib import Path

import cv2
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from signtext.core.clip import Crop
from signtext.core.errors import InputError
from signtext.formats.containers import check_pixels
from signtext.formats.refusing import parsing

Picture = NDArray[np.uint8]
"""Height x width x RGB."""

LONGEST_SIDE = 1280
"""Larger pictures are scaled down: the networks see a hand at 224 pixels, and a body at 256."""


class PictureMaker:
    """Gives every frame of a recording the size of its first, as a browser's may change."""

    def __init__(self, path: Path, first: VideoFrame, pixel_aspect: float, crop: Crop | None):
        self._path, self._reformatter = path, VideoReformatter()
        self._transposed, self._flipped = _orientation(first)
        stored = (round(first.width * pixel_aspect), first.height)
        width, height = stored[::-1] if self._transposed else stored
        left, top, across, down = crop or (0, 0, width, height)
        if not (0 <= left < left + across <= width and 0 <= top < top + down <= height):
            raise InputError(path, f"the crop {crop} is not inside its {width} x {height} picture")
        self.size = across, down
        """Width and height before any scaling down."""
        scale = min(1.0, LONGEST_SIDE / max(across, down))
        self._scaled = [max(1, round(side * scale)) for side in stored]
        # A crop is cut after scaling, so a wild pixel aspect would otherwise be paid in full.
        check_pixels(path, *self._scaled)
        self._window = tuple(
            slice(int(start * scale), int(start * scale) + max(1, round(length * scale)))
            for start, length in ((top, down), (left, across))
        )

    def __call__(self, frame: VideoFrame) -> Picture:
        width, height = self._scaled
        with parsing(self._path, "its colours cannot be converted ({}); convert it to H.264"):
            converted = self._reformatter.reformat(frame, width, height, "rgb24", threads=1)
        rgb: cv2.typing.MatLike = converted.to_ndarray()
        if self._transposed:
            rgb = cv2.transpose(rgb)
        for axis, flipped in enumerate(self._flipped):
            if flipped:
                rgb = cv2.flip(rgb, axis)
        return np.asarray(rgb[self._window], np.uint8)


def scaled(picture: Picture, factor: float) -> Picture:
    size = [max(1, round(side * factor)) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def data_url(picture: Picture) -> str:
    """As a JPEG that a page or a drawing holds in itself."""
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


def _orientation(frame: VideoFrame) -> tuple[bool, tuple[bool, bool]]:
    """Whether to transpose, and then whether to reverse the rows and the columns."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, (False, False)
    # A stored point (p, q) is shown at (a p + c q, b p + d q).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return (True, (b < 0, c < 0)) if abs(b) > abs(a) else (False, (d < 0, a < 0))
