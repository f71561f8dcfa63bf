"""The signer's landmarks from any kind of media: what `hands` and `holistic` both start from."""

from collections.abc import Iterator

import numpy as np

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.features.hand_geometry import aspect_ratio
from signtext.features.keypoint_reading import (
    keypoints_sample,
    keypoints_size,
    open_keypoints,
    read_signer,
)
from signtext.formats import skeleton
from signtext.formats.media import LiveSource


def read_landmarks(
    source: Source, rate: float, hands_only: bool
) -> Iterator[tuple[Floats, tuple[int, int]]]:
    """Chunks of rows x POINTS x 3 (x and y in pixels, z in widths), with the picture's size."""
    keypoints = None if isinstance(source, LiveSource) else open_keypoints(source)
    if keypoints is None:
        # Stored landmarks need neither the decoder nor the networks, which are slow to import.
        from signtext.features.video_reading import track_signer

        yield from track_signer(source, rate, hands_only)
        return
    if not hands_only and not keypoints.has_body:
        problem = "it holds no body, which the holistic front end needs; give the video instead"
        raise InputError(source.path, problem)
    if not hands_only and keypoints.doubt:
        raise InputError(source.path, keypoints.doubt)
    size, chunks = keypoints_size(keypoints, source), read_signer(keypoints, source, rate)
    if not hands_only and size == (1, 1):
        # `hands` measures this in each sentence, but `holistic` expects square units.
        stretch = np.array([1, _aspect_ratio(keypoints), 1], np.float32)
        chunks = (points / stretch for points in chunks)
    yield from ((points, size) for points in chunks)


def _aspect_ratio(keypoints: skeleton.Keypoints) -> float:
    """Of the picture that normalised landmarks came from, by the proportions of their hands."""
    hands = keypoints_sample(keypoints, 64)[:, :, skeleton.HANDS]
    hands = hands.reshape(-1, 1, skeleton.HAND_POINTS, 3)
    hands = hands[np.isfinite(hands).all((1, 2, 3))]
    return aspect_ratio(hands) if len(hands) else 1.0
