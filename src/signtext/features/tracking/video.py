"""The signer's landmarks from pictures: finding the people, then tracking whoever signs."""

import logging
import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np

from signtext.core.clip import Source
from signtext.core.features import Floats
from signtext.features.chunks import CHUNK_SECONDS, in_chunks
from signtext.features.signer import SignerFollower
from signtext.features.tracking.networks import Detection, Region, find_bodies
from signtext.features.tracking.trackers import MAX_PEOPLE, HandTracker, PeopleTracker
from signtext.formats.media import LiveSource
from signtext.formats.poses import skeleton
from signtext.formats.video import read_pictures, video_size
from signtext.formats.video.live import live_pictures
from signtext.formats.video.pictures import Picture
from signtext.system.threads import read_ahead, together

log = logging.getLogger(__name__)

HEADCOUNT_SECONDS = 2.0
_GLANCE_SECONDS = 0.4

# A body's size is from the hips to above the head, in longer sides of the picture.
_SMALL = 0.2
"""Below this, the palm detector misses hands unless it looks only around their owner."""
_MAYBE_SMALL = 0.3
"""The body detector overrates a small body."""
_IN_A_GROUP = 0.4

_CELLS = 48
"""Along the longer side of the thumbnail in which movement is seen."""
_TILE = 16
"""Cells along a side of a closer look."""
_CHANGED = 8
"""Of 255."""
_SURE = 0.75
_MOST_INSETS = 4


class Headcount:
    """Give it consecutive pictures. A closer look costs a network, so only movement earns one."""

    def __init__(self, rate: float) -> None:
        self._count_every = math.ceil(HEADCOUNT_SECONDS * rate)
        self._glance_every = math.ceil(_GLANCE_SECONDS * rate)
        self._pictures = 0
        self._bodies: list[Detection] = []
        self._closely_seen: list[Detection] = []
        self._thumbnail: Picture | None = None
        self._unexplained: Floats = np.zeros((0, 0), np.float32)

    @property
    def is_plain(self) -> bool:
        """Whether the last count found one person at most, who is large enough."""
        return len(self._bodies) <= 1 and not self._closely_seen

    def __call__(self, picture: Picture) -> list[Detection] | None:
        """Everyone, when a count is due or someone has turned up; otherwise None."""
        number, self._pictures = self._pictures, self._pictures + 1
        if counted := number % self._count_every == 0:
            self._count(picture)
        if number % self._glance_every == 0 and (tile := self._tile(picture)):
            counted |= self._admit(picture, find_bodies(picture, tile), self._overlooked)
        return list(self._bodies) if counted else None

    def _count(self, picture: Picture) -> None:
        known, self._closely_seen = self._closely_seen, []
        self._bodies = []
        for body in find_bodies(picture, Region.whole(picture)):
            doubtful = _size(body) < _MAYBE_SMALL * max(picture.shape)
            if not (doubtful and self._admit(picture, [body], _SMALL)):
                self._bodies.append(body)
        self._admit(picture, known, self._overlooked)
        if self._thumbnail is None and not self._bodies:
            # Nothing has moved yet, and the first sign may come at once.
            for found in together(partial(find_bodies, picture, tile) for tile in _grid(picture)):
                self._admit(picture, found, _SMALL)

    @property
    def _overlooked(self) -> float:
        """The largest body that a count may miss. In a group, the detector finds only some."""
        return _IN_A_GROUP if self._bodies else _SMALL

    def _admit(self, picture: Picture, candidates: list[Detection], largest: float) -> bool:
        """Those whom a second look, fitted to their size, finds to be new and small enough."""
        before, limit = len(self._closely_seen), largest * max(picture.shape)
        for body in candidates:
            if len(self._closely_seen) >= _MOST_INSETS or self._is_known(body):
                continue
            x, y = _head(body).tolist()
            for seen in find_bodies(picture, Region(x, y, 2.5 * _size(body)))[:1]:
                if seen.score > _SURE and _size(seen) < limit and not self._is_known(seen):
                    self._closely_seen.append(seen)
                    self._bodies.append(seen)
        return len(self._closely_seen) > before

    def _is_known(self, body: Detection) -> bool:
        return any(np.hypot(*(_head(body) - _head(b))) < _size(b) / 3 for b in self._bodies)

    def _tile(self, picture: Picture) -> Region | None:
        """Where most has moved that no known body accounts for, since it was last looked at."""
        height, width = picture.shape[:2]
        cell = max(height, width) / _CELLS
        size = max(1, round(width / cell)), max(1, round(height / cell))
        step = max(1, int(cell / 4))
        sparse = np.ascontiguousarray(picture[::step, ::step, 1])
        thumbnail = np.asarray(cv2.resize(sparse, size, interpolation=cv2.INTER_AREA), np.uint8)
        before, self._thumbnail = self._thumbnail, thumbnail
        if before is None:
            self._unexplained = np.zeros(thumbnail.shape, np.float32)
            return None
        moved = cv2.absdiff(before, thumbnail) > _CHANGED
        own = np.zeros_like(moved)
        for body in self._bodies:
            (x, y), reach = _head(body) / cell, _size(body) / cell / 2
            own[max(0, int(y - reach)) :, max(0, int(x - reach)) : int(x + reach) + 1] = True
        # An arm may reach out farther, and then its movement hangs together with the body's.
        patches = cv2.connectedComponents(cv2.dilate(moved.astype(np.uint8), np.ones((3, 3))))[1]
        moved &= ~np.isin(patches, patches[own & moved])
        # Beside a signer, a moving camera or backdrop must not cost a look each time.
        if self._bodies and moved.mean() > 0.05:
            return None
        self._unexplained += moved
        if not self._unexplained.any():
            return None
        heat = cv2.blur(self._unexplained, (_TILE // 2,) * 2, borderType=cv2.BORDER_CONSTANT)
        row, column = np.unravel_index(cv2.blur(heat, (3, 3)).argmax(), heat.shape)
        half = _TILE // 3
        self._unexplained[
            max(0, row - half) : row + half + 1, max(0, column - half) : column + half + 1
        ] = 0
        return Region(float(column) * cell, float(row) * cell, _TILE * cell)


def _grid(picture: Picture) -> list[Region]:
    """Closer looks that overlap and cover a picture; none if it is too coarse to hold an inset."""
    height, width = picture.shape[:2]
    side = max(height, width) * _TILE / _CELLS
    xs, ys = (
        np.linspace(side / 2, length - side / 2, math.ceil(1.25 * length / side)).tolist()
        for length in (width, height)
    )
    return [Region(x, y, side) for y in ys for x in xs] if side > 100 else []


def _head(body: Detection) -> Floats:
    return body.corners.mean(0)


def _size(body: Detection) -> float:
    return float(np.hypot(*(body.keypoints[1] - body.keypoints[0])))


_Sized = tuple[Floats, tuple[int, int]]
_Started = tuple[Callable[[], Floats], tuple[int, int]]


def track_signer(source: Source, rate: float, hands_only: bool) -> Iterator[_Sized]:
    """Chunks of rows x POINTS x 3 (x and y in pixels, z in widths), with the picture's size."""
    scene = _Scene(hands_only, rate)
    if isinstance(source, LiveSource):
        rows = _finished(_started(live_pictures(source, rate), scene))
        yield from _row_by_row(rows, rate, source)
        return
    follower, size = SignerFollower(rate), (1, 1)

    def tables(rows: Iterable[_Sized]) -> Iterator[Floats]:
        nonlocal size
        for chunk in in_chunks(rows, rate):
            size = chunk[0][1]
            yield _table(chunk)

    # Three steps run side by side: decoding, all that needs no earlier hands, and the hands.
    with (
        closing(read_ahead(read_pictures(source, rate))) as pictures,
        closing(read_ahead(_started(pictures, scene), depth=2)) as started,
    ):
        try:
            yield from ((rows, size) for rows in follower.follow(tables(_finished(started))))
        finally:
            if follower.left_anyone_out:
                whole = video_size(source)
                follower.report(source, max(whole) / max(size), whole)
            if scene.most_people > MAX_PEOPLE:
                problem = "%s: %d people are in view and only %d are followed; choose with --crop"
                log.warning(problem, source.path, scene.most_people, MAX_PEOPLE)


def shows_one_person(source: Source, rate: float) -> bool:
    """Whether tracking would meet neither company nor an inset. No hands are tracked for it."""
    headcount = Headcount(rate)
    with closing(read_ahead(read_pictures(source, rate))) as pictures:
        last = None
        for picture in pictures:
            if picture is not last and headcount(last := picture) and not headcount.is_plain:
                return False
    return True


def _row_by_row(rows: Iterable[_Sized], rate: float, source: Source) -> Iterator[_Sized]:
    """Live rows cannot wait for a chunk, so in company the signer is chosen by looking back."""
    recent: deque[_Sized] = deque(maxlen=math.ceil(CHUNK_SECONDS * rate))
    told = False
    for number, row in enumerate(rows, 1):
        recent.append(row)
        company = any(len(people) > 1 for people, _ in recent)
        follower = SignerFollower(rate)
        yield follower(_table(recent if company else [row]))[-1:], row[1]
        if follower.left_anyone_out and not told:
            told = True
            follower.report(replace(source, start=(number - len(recent)) / rate), size=row[1])


def _table(rows: Sequence[_Sized]) -> Floats:
    table = skeleton.nobody(len(rows), max(1, *(len(people) for people, _ in rows)))
    for row, (people, _) in enumerate(rows):
        table[row, : len(people)] = people
    table[..., 2] /= rows[0][1][0]
    return table


def _started(pictures: Iterable[Picture], scene: "_Scene") -> Generator[_Started, None, None]:
    last = None
    for picture in pictures:
        if picture is not last:
            last, people = picture, cache(scene.start(picture))
        yield people, (picture.shape[1], picture.shape[0])


def _finished(rows: Iterable[_Started]) -> Iterator[_Sized]:
    return ((people(), size) for people, size in rows)


class _Scene:
    """A body costs as much as both hands, so `hands_only` tracks only company and insets."""

    def __init__(self, hands_only: bool, rate: float) -> None:
        self._hands_only, self._headcount = hands_only, Headcount(rate)
        self.most_people = 0
        self._tracker: HandTracker | PeopleTracker = (
            HandTracker() if hands_only else PeopleTracker(faces=True)
        )

    def start(self, picture: Picture) -> Callable[[], Floats]:
        if (bodies := self._headcount(picture)) is not None:
            self.most_people = max(self.most_people, len(bodies))
            if self._hands_only:
                self._choose_tracker()
        if isinstance(self._tracker, PeopleTracker):
            return self._tracker.start(picture, bodies)
        hands = self._tracker.start(picture)
        return lambda: _without_body(hands())

    def _choose_tracker(self) -> None:
        if isinstance(self._tracker, HandTracker):
            if not self._headcount.is_plain:
                self._tracker = PeopleTracker(faces=False)
        elif self._headcount.is_plain and len(self._tracker.people) <= 1:
            self._tracker = HandTracker()


def _without_body(hands: list[Floats]) -> Floats:
    person = skeleton.nobody(1)
    for slot, hand in zip((skeleton.LEFT_HAND, skeleton.RIGHT_HAND), hands, strict=False):
        person[0, slot] = hand
    return person
