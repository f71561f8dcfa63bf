"""Raw hand landmarks from any kind of media."""

from collections.abc import Iterator

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import Features, Floats
from signtext.features.chunks import timed
from signtext.features.keypoint_reading import open_keypoints, picture_size, read_signer
from signtext.formats import skeleton


def read_hands(source: Source, rate: float) -> Iterator[Features]:
    """Consecutive chunks of rows x 2 x 21 x 3, in MediaPipe's normalised image coordinates.

    A missing hand is NaN, and the two slots are in no particular order.
    """
    return timed(_chunks(source, rate), source, rate)


def _chunks(source: Source, rate: float) -> Iterator[Floats]:
    if keypoints := open_keypoints(source):
        size = picture_size(keypoints, source)
        for points in read_signer(keypoints, source, rate):
            yield _normalised_hands(points, size)
    else:
        from signtext.features.video_reading import track_hands

        yield from track_hands(source, rate)


def _normalised_hands(points: Floats, size: tuple[int, int]) -> Floats:
    hands = points[:, skeleton.HANDS].reshape(-1, 2, skeleton.HAND_POINTS, 3)
    hands = hands / np.array([*size, 1], np.float32)
    hands[np.isnan(hands).any((2, 3))] = np.nan
    return hands
