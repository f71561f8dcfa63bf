"""The signer's landmarks from pictures, with decoding and the networks sharing the cores."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache

from signtext.core.clip import Source
from signtext.core.features import Floats
from signtext.features.body_tracking import PeopleTracker
from signtext.features.chunks import CHUNK_SECONDS, in_chunks
from signtext.features.detectors import find_bodies
from signtext.features.hand_tracking import HandTracker
from signtext.features.regions import Region
from signtext.features.signer import SignerFollower
from signtext.formats import skeleton
from signtext.formats.live import live_pictures
from signtext.formats.media import LiveSource
from signtext.formats.pictures import Picture
from signtext.formats.video import read_pictures
from signtext.runtime.threads import read_ahead

HEADCOUNT_SECONDS = 2.0

_Sized = tuple[Floats, tuple[int, int]]
_Started = tuple[Callable[[], Floats], tuple[int, int]]


def track_signer(source: Source, rate: float, hands_only: bool) -> Iterator[_Sized]:
    """Chunks of rows x POINTS x 3 (x and y in pixels, z in widths), with the picture's size."""
    if isinstance(source, LiveSource):
        started = _started(live_pictures(source, rate), rate, hands_only)
        yield from _row_by_row(_finished(started), rate)
        return
    follow = SignerFollower()
    # Three steps run side by side: decoding, all that needs no earlier hands, and the hands.
    with (
        closing(read_ahead(read_pictures(source, rate))) as pictures,
        closing(read_ahead(_started(pictures, rate, hands_only), depth=2)) as started,
    ):
        for chunk in in_chunks(_finished(started), rate):
            yield follow(_table(chunk)), chunk[0][1]


def _row_by_row(rows: Iterable[_Sized], rate: float) -> Iterator[_Sized]:
    """Live rows cannot wait for a chunk, so in company the signer is chosen by looking back."""
    recent: deque[_Sized] = deque(maxlen=math.ceil(CHUNK_SECONDS * rate))
    for row in rows:
        recent.append(row)
        company = any(len(people) > 1 for people, _ in recent)
        yield SignerFollower()(_table(recent if company else [row]))[-1:], row[1]


def _table(rows: Sequence[_Sized]) -> Floats:
    table = skeleton.nobody(len(rows), max(1, *(len(people) for people, _ in rows)))
    for row, (people, _) in enumerate(rows):
        table[row, : len(people)] = people
    table[..., 2] /= rows[0][1][0]
    return table


def _started(
    pictures: Iterable[Picture], rate: float, hands_only: bool
) -> Generator[_Started, None, None]:
    scene = _Scene(hands_only, math.ceil(HEADCOUNT_SECONDS * rate))
    last = None
    for picture in pictures:
        if picture is not last:
            last, people = picture, cache(scene.start(picture))
        yield people, (picture.shape[1], picture.shape[0])


def _finished(rows: Iterable[_Started]) -> Iterator[_Sized]:
    return ((people(), size) for people, size in rows)


class _Scene:
    """A body costs as much as both hands, so `hands_only` tracks bodies only in company."""

    def __init__(self, hands_only: bool, headcount_every: int) -> None:
        self._hands_only, self._headcount_every = hands_only, headcount_every
        self._pictures = 0
        self._tracker: HandTracker | PeopleTracker = (
            HandTracker() if hands_only else PeopleTracker(faces=True)
        )

    def start(self, picture: Picture) -> Callable[[], Floats]:
        bodies = None
        if self._pictures % self._headcount_every == 0:
            bodies = find_bodies(picture, Region.whole(picture))
            if self._hands_only:
                self._choose_tracker(len(bodies))
        self._pictures += 1
        if isinstance(self._tracker, PeopleTracker):
            return self._tracker.start(picture, bodies)
        hands = self._tracker.start(picture)
        return lambda: _without_body(hands())

    def _choose_tracker(self, bodies: int) -> None:
        if isinstance(self._tracker, HandTracker):
            if bodies > 1:
                self._tracker = PeopleTracker(faces=False)
        elif bodies <= 1 and len(self._tracker.people) <= 1:
            self._tracker = HandTracker()


def _without_body(hands: list[Floats]) -> Floats:
    person = skeleton.nobody(1)
    for slot, hand in zip((skeleton.LEFT_HAND, skeleton.RIGHT_HAND), hands, strict=False):
        person[0, slot] = hand
    return person
