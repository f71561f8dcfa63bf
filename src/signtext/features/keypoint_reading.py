"""The signer's landmarks from a file or folder that already holds landmarks."""

import math
from collections.abc import Iterator

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.features.chunks import in_chunks
from signtext.features.signer import SignerFollower, positions
from signtext.formats.landmark_arrays import open_landmark_array
from signtext.formats.media import media_kind, nearest_frames, stated_fps
from signtext.formats.openpose import open_openpose
from signtext.formats.skeleton import Keypoints

_LARGEST_SIDE = 65535
"""That a .pose file can record."""


def open_keypoints(source: Source) -> Keypoints | None:
    """None for a source of pictures."""
    match media_kind(source.path):
        case "array":
            return open_landmark_array(source.path, stated_fps(source))
        case "openpose":
            return open_openpose(source.path, stated_fps(source))
        case "pose":
            from signtext.formats.poses import open_pose

            return open_pose(source.path)
    return None


def keypoints_size(keypoints: Keypoints, source: Source) -> tuple[int, int]:
    """Where the file does not say, a square that holds the points of frames from all through it."""
    if source.crop:
        return source.crop[2:]
    if keypoints.size:
        return keypoints.size
    sample = keypoints.read(range(0, keypoints.frames, math.ceil(keypoints.frames / 16)))[..., :2]
    side = min(math.ceil(np.nanmax(sample, initial=0)), _LARGEST_SIDE) or 1000
    return side, side


def read_signer(keypoints: Keypoints, source: Source, rate: float) -> Iterator[Floats]:
    """Chunks of rows x POINTS x 3, with x and y in pixels of the crop, if there is one."""
    if source.crop and keypoints.size == (1, 1):
        raise InputError(source.path, "normalised landmarks have no pixels to crop; drop the crop")
    follow = SignerFollower()
    for frames in in_chunks(nearest_frames(source, rate, keypoints.frames, keypoints.fps), rate):
        people = keypoints.read(frames)
        if source.crop:
            people[..., :2] -= source.crop[:2]
            places = positions(people)
            people[((places < 0) | (places > source.crop[2:])).any(-1)] = np.nan
        yield follow(people) if keypoints.has_body else people[:, 0]
