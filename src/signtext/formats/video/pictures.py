"""A decoded frame as a player shows it: upright, with square pixels, in RGB of standard range."""

import base64
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from signtext.core.clip import Crop
from signtext.core.errors import InputError
from signtext.formats.limits import parsing
from signtext.formats.video.containers import check_pixels

Picture = NDArray[np.uint8]
"""Height x width x RGB."""

LONGEST_SIDE = 1280
"""Larger pictures are scaled down: the networks see a hand at 224 pixels, and a body at 256."""
THUMBNAIL_CELLS = 48
"""Along the longer side."""

_SAME_SHAPE = 0.97
"""Sizes are rounded to whole blocks, so aspect ratios this close are the same."""

_WHITE_NITS = 203
"""What HDR gives a sheet of white paper (ITU-R BT.2408)."""
_KNEE = 0.5
"""Of white. Light up to here is kept as it is, and all above it is pressed into what is left."""
_STEPS_TO_WHITE = 8192
_BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]] * 3)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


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
        self._canvas = self._fitted = [max(1, round(side * scale)) for side in (width, height)]
        # A crop is cut after scaling, so a wild pixel aspect would otherwise be paid in full.
        check_pixels(path, *self._canvas)
        self._window = tuple(
            slice(int(start * scale), int(start * scale) + max(1, round(length * scale)))
            for start, length in ((top, down), (left, across))
        )

    def refit(self, frame: VideoFrame, pixel_aspect: float) -> None:
        """For frames of another shape or rotation, which get black bars and are not squeezed."""
        self._transposed, self._flipped = _orientation(frame)
        stored = np.array([frame.width * pixel_aspect, frame.height])
        shares = (stored[::-1] if self._transposed else stored) / self._canvas
        shares /= shares.max()
        shares[shares > _SAME_SHAPE] = 1
        self._fitted = [max(1, round(side)) for side in (shares * self._canvas).tolist()]

    def __call__(self, frame: VideoFrame) -> Picture:
        width, height = self._fitted[::-1] if self._transposed else self._fitted
        with parsing(self._path, "its colours cannot be converted ({}); convert it to H.264"):
            converted = self._reformatter.reformat(frame, width, height, "rgb24", threads=1)
        rgb: cv2.typing.MatLike = converted.to_ndarray()
        if self._transposed:
            rgb = cv2.transpose(rgb)
        for axis, flipped in enumerate(self._flipped):
            if flipped:
                rgb = cv2.flip(rgb, axis)
        if self._fitted != self._canvas:
            across, down = np.subtract(self._canvas, self._fitted).tolist()
            bars = down // 2, down - down // 2, across // 2, across - across // 2
            rgb = cv2.copyMakeBorder(rgb, *bars, cv2.BORDER_CONSTANT)
        picture = np.asarray(rgb[self._window], np.uint8)
        return _tone_mapped(picture, frame) if is_hdr(frame) else picture


def is_hdr(tagged: VideoFrame | VideoCodecContext) -> bool:
    return tagged.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


def _tone_mapped(picture: Picture, frame: VideoFrame) -> Picture:
    """FFmpeg's scaler can do this too, but first spends seconds on a table for every clip."""
    hlg = frame.color_trc == ColorTrc.ARIB_STD_B67
    light = cv2.LUT(picture, _light_of_signal(hlg))
    if hlg:
        # Its signal is the scene's light, which a display of 1,000 nits shows at a gamma of 1.2.
        light = cv2.multiply(light, cv2.pow(cv2.transform(light, _BT2020_LUMINANCE), 0.2))
    gamut = np.eye(3) if frame.color_primaries == ColorPrimaries.BT709 else _BT2020_TO_BT709
    steps = cv2.transform(light, gamut * (1000 if hlg else 10000) / _WHITE_NITS * _STEPS_TO_WHITE)
    return _signal_of_light().take(steps.astype(np.int32), mode="clip")


@cache
def _light_of_signal(hlg: bool) -> NDArray[np.float32]:
    """From 0 to 1 for each byte, by the curves of ITU-R BT.2100: HLG's or else PQ's."""
    signal = np.linspace(0, 1, 256)
    if hlg:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    else:
        root = signal ** (1 / 78.84375)
        light = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
    return light.astype(np.float32)


@cache
def _signal_of_light() -> Picture:
    light = np.arange(8 * _STEPS_TO_WHITE) / _STEPS_TO_WHITE
    above = (light - _KNEE).clip(0)
    shown = light - above + above * (1 - _KNEE) / (above + 1 - _KNEE)
    return np.rint(255 * shown ** (1 / 2.4)).astype(np.uint8)


def scaled(picture: Picture, factor: float) -> Picture:
    size = [max(1, round(side * factor)) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def thumbnail(picture: Picture) -> Picture:
    """Enough to see what has moved. Each cell is the mean of about 4 x 4 of its pixels."""
    cell = max(picture.shape[:2]) / THUMBNAIL_CELLS
    width, height = (max(1, round(side / cell)) for side in picture.shape[1::-1])
    sparse = cv2.resize(picture, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(sparse, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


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
