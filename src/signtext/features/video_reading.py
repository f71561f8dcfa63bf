"""The signer's landmarks from pictures, with decoding and the networks sharing the cores."""

from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import Floats
from signtext.features.chunks import in_chunks
from signtext.features.hand_tracking import HandTracker
from signtext.formats import skeleton
from signtext.formats.pictures import Picture
from signtext.formats.video import read_pictures
from signtext.runtime.threads import read_ahead


def track_hands(source: Source, rate: float) -> Iterator[Floats]:
    """Chunks of rows x 2 x 21 x 3, in normalised image coordinates."""
    tracker = HandTracker()

    def track(picture: Picture) -> Floats:
        height, width = picture.shape[:2]
        row = np.full((2, skeleton.HAND_POINTS, 3), np.nan, np.float32)
        for slot, hand in enumerate(tracker(picture)):
            row[slot] = hand / (width, height, width)
        return row

    return map(np.stack, in_chunks(_rows(source, rate, track), rate))


def _rows(source: Source, rate: float, track: Callable[[Picture], Floats]) -> Iterator[Floats]:
    last = None
    with closing(read_ahead(read_pictures(source, rate))) as pictures:
        for picture in pictures:
            if picture is not last:
                last, row = picture, track(picture)
            yield row
