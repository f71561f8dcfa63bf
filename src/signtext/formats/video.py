"""Pictures at a fixed rate, from a video (by its timestamps) or from a folder of frames."""

import itertools
import logging
import math
import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS
from signtext.formats import media
from signtext.formats.containers import open_pictures
from signtext.formats.pictures import Picture, PictureMaker

log = logging.getLogger(__name__)

_SHORTFALL = 0.25
"""Seconds by which a whole file may fall short of the length that it declares."""

_PROGRESSIVE = 1
_SHORTEST_FRAME = 0.002
"""A browser's WebM says that every frame lasts a millisecond."""

_LONGEST = media.MAX_HOURS * 3600 * av.time_base

_TimedFrames = Generator[tuple[float, VideoFrame], None, None]


def read_pictures(source: Source, rate: float) -> Generator[Picture, None, None]:
    """The picture nearest to each tick of `rate`; the same array where a frame serves twice.

    A file that is cut short yields what it holds, and then raises InputError.
    """
    last = None
    with closing(_nearest_frames(source, rate)) as frames:
        for frame, make_picture in frames:
            if frame is not last:
                last, picture = frame, make_picture(frame)
            yield picture


def video_size(source: Source) -> tuple[int, int]:
    """Width and height, upright and cropped."""
    with closing(_nearest_frames(source, DEFAULT_FPS)) as frames:
        return next(frames)[1].size


def frame_files(folder: Path) -> list[Path]:
    files = media.list_files(folder)
    return [file for file in files if file.suffix.lower() in media.IMAGE_SUFFIXES]


def video_duration(path: Path) -> float:
    """The declared length of the pictures or, where there is none, the end of the last packet."""
    with open_pictures(path) as (container, stream):
        if stream.frames == 1 or container.format.name.endswith("_pipe"):
            raise _still_image(path)
        clock = _Clock(container, stream)
        if stream.duration:
            return clock.seconds(stream.start_time or 0, stream) + clock.span(stream.duration)
        if container.duration and clock.origin <= 0:
            return container.duration / av.time_base
        return max((clock.end_of(packet) for packet in _packets(container, stream)), default=0.0)


def _nearest_frames(
    source: Source, rate: float
) -> Generator[tuple[VideoFrame, PictureMaker], None, None]:
    read = _from_folder if media.media_kind(source.path) == "frames" else _from_video
    maker = None
    with closing(read(source, rate)) as frames:
        for frame, pixel_aspect in frames:
            maker = maker or PictureMaker(source.path, frame, pixel_aspect, source.crop)
            yield frame, maker


def _from_folder(source: Source, rate: float) -> Generator[tuple[VideoFrame, float], None, None]:
    files = frame_files(source.path)
    wanted = media.nearest_frames(source, rate, len(files), media.stated_fps(source))
    for index, repeats in itertools.groupby(wanted):
        try:
            with open_pictures(files[index]) as (container, stream):
                frame = next(container.decode(stream))
        except (InputError, av.FFmpegError, StopIteration) as error:
            readable = os.access(files[index], os.R_OK)
            problem = "not a whole image of at most 8K" if readable else "missing or unreadable"
            raise InputError(files[index], problem) from error
        yield from ((frame, 1.0) for _ in repeats)


def _from_video(source: Source, rate: float) -> Generator[tuple[VideoFrame, float], None, None]:
    ticks = media.ticks(source, rate)
    tick = next(ticks, None)
    rewind, any_read = 0.0, False
    while tick is not None:
        with open_pictures(source.path) as (container, stream):
            if source.end is None and (container.duration or 0) > _LONGEST:
                _check_last_packets(source.path)
            aspect = float(stream.sample_aspect_ratio or 1)
            start = max(0.0, tick - rewind)
            decoder = _Decoder(source.path, container, stream, _Unread(source.start or 0.0, rate))
            with closing(decoder.frames(start)) as frames:
                first = next(frames, None)
                if start and (first is None or first[0] > tick + media.TIE):
                    # Without an index, a seek may land after the key frame that is needed.
                    rewind = max(2.0, rewind * 4)
                    continue
                if first is None:
                    raise InputError(source.path, "none of its frames can be decoded")
                for until, frame in _served_until(source.path, first, frames, start == 0):
                    while tick is not None and tick <= until:
                        any_read = True
                        yield frame, aspect
                        tick = next(ticks, None)
                    if tick is None:
                        return
        if not any_read:
            raise media.past_the_end(source, until)
        return


def _check_last_packets(path: Path) -> None:
    """Refuse an overlong video before its first day is read. A header alone may be wrong."""
    with open_pictures(path) as (container, stream), suppress(av.FFmpegError):
        clock = _Clock(container, stream)
        container.seek(container.duration or 0)
        for packet in _packets(container, stream):
            media.check_length(path, clock.end_of(packet))


def _served_until(
    path: Path, first: tuple[float, VideoFrame], rest: _TimedFrames, whole: bool
) -> Iterator[tuple[float, VideoFrame]]:
    """Each frame with the last moment at which it is the nearest."""
    (time, frame), gap = first, 0.0
    damage = None
    try:
        for next_time, next_frame in rest:
            if next_time > time:
                yield (time + next_time) / 2 + media.TIE, frame
                gap, time, frame = next_time - time, next_time, next_frame
    except InputError as error:
        damage = error
    if whole and not gap and not damage:
        raise _still_image(path)
    declared = float(frame.duration * (frame.time_base or 0))
    end = time + (declared if declared > _SHORTEST_FRAME else gap)
    media.check_length(path, end)
    yield end - media.TIE, frame
    if damage:
        raise damage


def _still_image(path: Path) -> InputError:
    return InputError(path, "a still image, not a video; give a video or a folder of frames")


def _packets(container: InputContainer, *streams: VideoStream) -> "Iterator[av.Packet[Any]]":
    """Up to the end of the file, or to the damage that ends it."""
    try:
        yield from (packet for packet in container.demux(*streams) if packet.size)
    except (av.FFmpegError, IndexError):
        return


class _Clock:
    """Seconds from the start of the file, as a player shows them."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self.origin = (container.start_time or 0) / av.time_base
        self.unit = float(stream.time_base or 0)
        self.period = 1 / float(stream.guessed_rate or DEFAULT_FPS)
        self._untimed = 0

    def span(self, units: int) -> float:
        return units * self.unit

    def seconds(self, stamp: int, stream: av.stream.Stream) -> float:
        return float(stamp * (stream.time_base or 0)) - self.origin

    def end_of(self, packet: "av.Packet[Any]") -> float:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            self._untimed += 1
            return self._untimed * self.period
        return self.seconds(stamp + (packet.duration or 0), packet.stream)


class _Unread:
    """Tells, from the times of packets as they come, which frames are nearest to no tick."""

    def __init__(self, first_tick: float, rate: float) -> None:
        self._first_tick, self._rate = first_tick, rate
        self._recent: deque[float] = deque(maxlen=16)

    def __call__(self, time: float) -> bool:
        """Neighbours that are yet to come could only take ticks from it, so a yes is certain."""
        before = max((other for other in self._recent if other < time), default=None)
        after = min((other for other in self._recent if other > time), default=None)
        self._recent.append(time)
        if before is None or after is None:
            return False
        next_row = max(0, math.ceil(((before + time) / 2 - self._first_tick) * self._rate))
        return self._first_tick + next_row / self._rate > (time + after) / 2 + 2 * media.TIE


class _Decoder:
    def __init__(
        self, path: Path, container: InputContainer, stream: VideoStream, unread: _Unread
    ) -> None:
        self._path, self._container, self._stream = path, container, stream
        self._unread = unread
        # In HEVC, a frame that is marked as no reference may still be one for a higher layer; and
        # the two fields of an interlaced frame may come apart.
        codec = stream.codec_context
        self._skips = codec.name == "h264" and codec.field_order == _PROGRESSIVE
        self._clock = _Clock(container, stream)
        self._failures = 0
        # Up to 720p one thread outruns the networks, and more would only add their overhead.
        stream.thread_type = "AUTO" if stream.width * stream.height > 1280 * 720 else "NONE"

    def frames(self, start: float) -> _TimedFrames:
        """Timed frames from the key frame before `start`; none if it cannot be sought."""
        clock, stream = self._clock, self._stream
        if start:
            try:
                self._container.seek(int((start + clock.origin) / clock.unit), stream=stream)
            except (av.FFmpegError, OverflowError):
                return
        time, reached, cut = None, 0.0, False
        # Every stream counts towards the length, as the sound may outlast the pictures.
        for packet in itertools.chain(_packets(self._container), [None]):
            if packet is not None:
                reached, cut = max(reached, clock.end_of(packet)), packet.is_corrupt
                if packet.stream is not stream:
                    continue
            for frame in self._decode(packet):
                if frame.pts is not None:
                    time = clock.seconds(frame.pts, stream)
                elif start:
                    return
                else:
                    time = 0.0 if time is None else time + clock.period
                media.check_length(self._path, time)
                frame.time_base = stream.time_base
                yield time, frame
        if time is not None:
            self._check_whole(time, reached, cut)

    def _decode(self, packet: "av.Packet[Any] | None") -> list[VideoFrame]:
        codec = self._stream.codec_context
        if self._skips and packet is not None:
            codec.skip_frame = "NONREF" if self._is_unread(packet) else "DEFAULT"
        try:
            return codec.decode(packet)
        except av.FFmpegError:
            self._failures += 1
            return []

    def _is_unread(self, packet: "av.Packet[Any]") -> bool:
        # Where frames do not say how long they last, the last one's length is the gap before it.
        lasting = self._clock.span(packet.duration or 0) > _SHORTEST_FRAME
        if packet.pts is None or packet.is_discard or not lasting:
            return False
        return self._unread(self._clock.seconds(packet.pts, self._stream))

    def _check_whole(self, last_frame: float, reached: float, cut: bool) -> None:
        # Matroska's length counts from zero and the others' from their first frame.
        declared = (self._container.duration or 0) / av.time_base - max(0.0, self._clock.origin)
        if cut or reached < declared - _SHORTFALL:
            of = f" of {declared:.2f} s" if declared > last_frame else ""
            problem = f"the file is cut short: it ends at {last_frame:.2f} s{of}; copy it again"
            raise InputError(self._path, problem)
        if self._failures:
            log.warning("%s: skipped %d damaged frames", self._path, self._failures)
