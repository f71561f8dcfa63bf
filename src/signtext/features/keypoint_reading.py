"""The signer's landmarks from a file or folder that already holds landmarks."""

import logging
import math
from collections.abc import Iterator

import numpy as np

from signtext.core.accounting import counted
from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.features.chunks import in_chunks
from signtext.features.signer import follow_signers, positions
from signtext.formats.landmark_arrays import open_frame_arrays, open_landmark_array
from signtext.formats.media import media_kind, nearest_frames, stated_fps
from signtext.formats.openpose import open_openpose
from signtext.formats.skeleton import LARGEST_SIDE, Keypoints

log = logging.getLogger(__name__)

_SLOWEST, _FASTEST = 1, 240
"""The rates that a file is believed about. A browser's WebM makes extractors write 1,000."""


def open_keypoints(source: Source) -> Keypoints | None:
    """None for a source of pictures."""
    match media_kind(source.path):
        case "array":
            return open_landmark_array(source.path, source.landmark_order)
        case "frame arrays":
            return open_frame_arrays(source.path, source.landmark_order)
        case "openpose":
            return open_openpose(source.path)
        case "pose":
            from signtext.formats.poses import open_pose

            return open_pose(source.path)
        case "parquet":
            from signtext.formats.landmark_tables import open_parquet

            return open_parquet(source.path)
    return None


def keypoints_fps(keypoints: Keypoints, source: Source) -> float:
    """The rate that the user gave or, without one, the file's own."""
    if source.fps is not None or keypoints.fps is None:
        return stated_fps(source)
    if not _SLOWEST <= keypoints.fps <= _FASTEST:
        problem = f"it states {keypoints.fps:,g} frames a second, which is unlikely to be true"
        raise InputError(source.path, f"{problem}; give the video's rate, as in --fps 25")
    return keypoints.fps


def keypoints_sample(keypoints: Keypoints, most: int) -> Floats:
    return keypoints.read(range(0, keypoints.frames, math.ceil(keypoints.frames / most)))


def keypoints_size(keypoints: Keypoints, source: Source) -> tuple[int, int]:
    """Where the file does not say, a square that holds the points of frames from all through it."""
    if source.crop:
        return source.crop[2:]
    if keypoints.size:
        return keypoints.size
    sample = keypoints_sample(keypoints, 16)[..., :2]
    side = min(math.ceil(np.nanmax(sample, initial=0)), LARGEST_SIDE) or 1000
    return side, side


def read_signer(keypoints: Keypoints, source: Source, rate: float) -> Iterator[Floats]:
    """Chunks of rows x POINTS x 3, with x and y in pixels of the crop, if there is one."""
    if source.crop and keypoints.size == (1, 1):
        raise InputError(source.path, "normalised landmarks have no pixels to crop; drop the crop")
    wanted = nearest_frames(source, rate, keypoints.frames, keypoints_fps(keypoints, source))
    chunks = (_cropped(keypoints.read(frames), source) for frames in in_chunks(wanted, rate))
    yield from (
        follow_signers(chunks, source, rate) if keypoints.has_body else _first(chunks, source)
    )


def _cropped(people: Floats, source: Source) -> Floats:
    if source.crop:
        people[..., :2] -= source.crop[:2]
        places = positions(people)
        people[((places < 0) | (places > source.crop[2:])).any(-1)] = np.nan
    return people


def _first(chunks: Iterator[Floats], source: Source) -> Iterator[Floats]:
    """Without bodies, people cannot be told apart: each row is the first who is seen in it."""
    others: set[int] = set()
    for people in chunks:
        seen = np.isfinite(people).sum((2, 3)) > 0
        rows, first = np.arange(len(people)), seen.argmax(1)
        seen[rows, first] = False
        others.update(np.flatnonzero(seen.any(0)).tolist())
        yield people[rows, first]
    names = [f"person {slot + 1}" for slot in sorted(others)]
    for note in counted("people whose hands were left out", names):
        log.warning("%s: %s; --crop chooses another", source.path, note)
