"""Turned squares of a picture, which is what each network looks at."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from signtext.core.features import Floats
from signtext.formats.pictures import Picture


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
