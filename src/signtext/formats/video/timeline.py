"""When each frame of a video is shown, where its timestamps restart, jump or are out of order."""

import bisect
import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, cast

import av
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS
from signtext.formats.limits import opening
from signtext.formats.video.containers import joined_files, open_pictures

Packet: TypeAlias = "av.Packet[Any]"

SHORTEST_FRAME = 0.002
"""A browser's WebM says that every frame lasts a millisecond."""

_DISCONTINUOUS = cast(int, av.format.Flags.ts_discont.value)
_JUMP = 10.0
"""Seconds without a frame that are a break in a broadcast stream's clock, as FFmpeg takes them.
In other containers such a gap is a picture that stands still."""
_KEY_FRAME_JITTER = 0.1
_REORDERING_SECONDS = 1.0
_REORDERED_FRAMES = 32


def packets(container: InputContainer, *streams: VideoStream) -> Iterator[Packet]:
    """Up to the end of the file, or to the damage that ends it."""
    # These hold no times of display, and FFmpeg's guesses are a frame late.
    guessed = container.format.name in ("avi", "asf")
    expected: dict[int, int] = {}
    try:
        for packet in container.demux(*streams):
            if guessed and packet.size:
                # After a seek, an ASF packet may come with no stamp at all.
                stamp = expected.get(packet.stream_index) if packet.dts is None else packet.dts
                if stamp is not None:
                    packet.pts = stamp
                    expected[packet.stream_index] = stamp + (packet.duration or 1)
            if packet.size:
                yield packet
    except (av.FFmpegError, IndexError):
        return


class Clock:
    """Seconds from the start of the file, as a player shows them."""

    def __init__(self, container: InputContainer, stream: VideoStream, begins: float = 0.0) -> None:
        self.origin = (container.start_time or 0) / av.time_base - begins
        self.unit = float(stream.time_base or 0)
        self.period = 1 / float(stream.guessed_rate or DEFAULT_FPS)
        self.may_jump = bool(container.format.flags & _DISCONTINUOUS)
        self._untimed = 0

    def span(self, units: int) -> float:
        return units * self.unit

    def seconds(self, stamp: int, stream: av.stream.Stream) -> float:
        return float(stamp * (stream.time_base or 0)) - self.origin

    def end_of(self, packet: Packet) -> float:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            self._untimed += 1
            return self._untimed * self.period
        return self.seconds(stamp + (packet.duration or 0), packet.stream)


class Splicer:
    """Restamps one stream's packets, so that each joined recording begins where the last ended."""

    def __init__(self, clock: Clock, shift: int = 0) -> None:
        self._clock = clock
        self.shift = shift
        """What is added to the present recording's stamps."""
        self.joins: list[int] = []
        """The new stamps at which the later recordings begin."""
        self.end = 0
        """The new stamp at which the latest frame ends."""
        self._recent: deque[int] = deque(maxlen=_REORDERED_FRAMES)
        self._last_dts: int | None = None

    def __call__(self, stream: Iterator[Packet]) -> Iterator[Packet]:
        ahead: deque[Packet] = deque()
        while (packet := ahead.popleft() if ahead else next(stream, None)) is not None:
            if packet.pts is not None and self._breaks_at(packet, packet.pts):
                # The B-frames that follow a key frame may be shown before it.
                ahead.extend(itertools.islice(stream, _REORDERED_FRAMES - len(ahead)))
                self.shift = self.end - self._first_shown(packet.pts, ahead)
                self.joins.append(self.end)
                self._recent.clear()
            yield self._restamped(packet)

    def _breaks_at(self, packet: Packet, pts: int) -> bool:
        if not self._recent:
            return False
        step = self._clock.span(pts - max(self._recent))
        if step > 0:
            return self._clock.may_jump and step > _JUMP
        if not packet.is_keyframe:
            return self._clock.span(min(self._recent) - pts) > _REORDERING_SECONDS
        goes_on = self._last_dts is not None and (packet.dts or 0) > self._last_dts
        return step < -_KEY_FRAME_JITTER and not goes_on

    def _first_shown(self, pts: int, following: deque[Packet]) -> int:
        def leads(stamp: int) -> bool:
            return 0 < self._clock.span(pts - stamp) < _REORDERING_SECONDS

        stamps = (packet.pts for packet in following if packet.pts is not None)
        return min(itertools.takewhile(leads, stamps), default=pts)

    def _restamped(self, packet: Packet) -> Packet:
        length = packet.duration or 0
        if self._clock.span(length) <= SHORTEST_FRAME:
            length = round(self._usual_length())
        if (pts := packet.pts) is None:
            self.end += length
            return packet
        self.end = max(self.end, pts + self.shift + length)
        self._recent.append(pts)
        self._last_dts = packet.dts
        if self.shift:
            packet.pts = pts + self.shift
        return packet

    def _usual_length(self) -> float:
        if len(self._recent) < 2:
            return self._clock.period / (self._clock.unit or 1)
        return (max(self._recent) - min(self._recent)) / (len(self._recent) - 1)


class DisplayOrder:
    """Stamps for decoded frames, where the container has them in the order of decoding.

    AVI and ASF do, and so does what was copied from them. The decoder gives B-frames in the order
    of display, so its nth frame takes the nth packet's stamp.
    """

    def __init__(self, stream: VideoStream) -> None:
        self._codec = stream.codec_context
        self._waiting: deque[int] = deque()
        self._trusted = False

    @property
    def restamps(self) -> bool:
        return not self._trusted and bool(self._codec.reorder_depth)

    def sent(self, packet: Packet) -> None:
        if self._trusted:
            return
        if packet.pts is None or (self._waiting and packet.pts < self._waiting[-1]):
            self._trusted = True
            return
        # A frame comes out with the `dts` of the packet that released it.
        packet.dts = packet.pts
        if not packet.is_discard:
            self._waiting.append(packet.pts)

    def stamp(self, frame: VideoFrame) -> int | None:
        waiting, held = self._waiting, self._codec.reorder_depth
        if self._trusted or not waiting:
            return frame.pts
        # Packets that gave no frame, as after a seek, must not delay the others.
        while frame.dts is not None and len(waiting) > held + 1 and waiting[held + 1] <= frame.dts:
            waiting.popleft()
        stamp = waiting.popleft()
        return stamp if held else frame.pts


@dataclass(frozen=True, slots=True)
class _KeyFrame:
    time: float
    position: int
    shift: int


@dataclass(frozen=True, slots=True)
class Part:
    """What opens as one container: a whole file, or one of several that were put end to end."""

    bytes: range | None = None
    begins: float = 0.0
    ends: float = math.inf
    key_frames: list[_KeyFrame] = field(default_factory=list)
    """Only where its timestamps break, so that its own index misleads."""
    joins: list[float] = field(default_factory=list)
    """The times of those breaks."""

    def seek(
        self, container: InputContainer, stream: VideoStream, start: float
    ) -> tuple[Iterator[Packet], int]:
        """Every stream's packets from the key frame before `start`, and the shift there."""
        if not self.key_frames:
            clock = Clock(container, stream, self.begins)
            container.seek(int((start + clock.origin) / clock.unit), stream=stream)
            return packets(container), 0
        before = bisect.bisect(self.key_frames, start, key=lambda key: key.time)
        if before <= 1:
            return packets(container), 0
        key = self.key_frames[before - 1]
        if container.format.name == "mpegts":
            container.seek(key.position, unsupported_byte_offset=True)
        return itertools.dropwhile(lambda p: p.pos != key.position, packets(container)), key.shift


def joined_parts(path: Path) -> list[Part]:
    """Empty for a file that is one recording. Nothing is decoded, and the answer is remembered."""
    with opening(path):
        status = path.stat()
    return _joined_parts(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _joined_parts(path: Path, _state: tuple[int, ...]) -> list[Part]:
    with open_pictures(path) as (container, stream):
        if _ends_as_declared(path, container, stream):
            return []
        files = joined_files(path, container)
    parts: list[Part] = []
    for file in files:
        parts.append(_indexed(path, file, parts[-1].ends if parts else 0.0))
    return parts if len(parts) > 1 or parts[0].key_frames else []


def _ends_as_declared(path: Path, container: InputContainer, stream: VideoStream) -> bool:
    """An index leads to the first recording's end, so the rest of most files need not be read."""
    clock = Clock(container, stream)
    if not container.duration or clock.may_jump:
        return False
    try:
        container.seek(container.duration + (container.start_time or 0))
    except (av.FFmpegError, OverflowError):
        return False
    splicer = Splicer(clock)
    first = min((packet.pos or 0 for packet in splicer(packets(container, stream))), default=0)
    return not splicer.joins and len(joined_files(path, container, after=first)) == 1


def _indexed(path: Path, file: range, begins: float) -> Part:
    try:
        with open_pictures(path, file) as (container, stream):
            clock = Clock(container, stream, begins)
            splicer = Splicer(clock)
            keys = [
                _KeyFrame(clock.seconds(packet.pts, stream), packet.pos, splicer.shift)
                for packet in splicer(packets(container, stream))
                if packet.is_keyframe and packet.pts is not None and packet.pos is not None
            ]
            ends = max(begins, clock.seconds(splicer.end, stream))
            joins = [clock.seconds(stamp, stream) for stamp in splicer.joins]
            return Part(file, begins, ends, keys if joins else [], joins)
    except InputError:
        # Its turn comes when it is read, after the parts that are whole.
        return Part(file, begins, begins)
