"""Raw hand landmarks from any kind of media."""

from collections.abc import Iterator

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import Features, Floats
from signtext.features.chunks import timed
from signtext.features.landmarks import read_landmarks
from signtext.formats import skeleton


def read_hands(source: Source, rate: float) -> Iterator[Features]:
    """Consecutive chunks of rows x 2 x 21 x 3, in MediaPipe's normalised image coordinates.

    A missing hand is NaN, and the two slots are in no particular order.
    """
    chunks = read_landmarks(source, rate, hands_only=True)
    return timed((_normalised_hands(points, size) for points, size in chunks), source, rate)


def _normalised_hands(points: Floats, size: tuple[int, int]) -> Floats:
    hands = points[:, skeleton.HANDS].reshape(-1, 2, skeleton.HAND_POINTS, 3)
    hands = np.divide(hands, (*size, 1), dtype=np.float32)
    hands[np.isnan(hands).any((2, 3))] = np.nan
    return hands
