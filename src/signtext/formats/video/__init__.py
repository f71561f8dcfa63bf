"""Pictures at a fixed rate, from a video (by its timestamps) or from a folder of frames."""

import bisect
import itertools
import logging
import math
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from signtext.core.accounting import Unused
from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS
from signtext.formats import media
from signtext.formats.video.containers import (
    ends_inside_a_block,
    goes_on_in_another_stream,
    open_pictures,
)
from signtext.formats.video.pictures import Picture, PictureMaker, is_hdr
from signtext.formats.video.timeline import (
    SHORTEST_FRAME,
    Clock,
    DisplayOrder,
    Packet,
    Part,
    Splicer,
    joined_parts,
    packets,
)

log = logging.getLogger(__name__)

_SHORTFALL = 0.25
"""Seconds by which a whole file may fall short of the length that it declares."""

_PROGRESSIVE = 1

_LONGEST = media.MAX_HOURS * 3600 * av.time_base


class _Frame(NamedTuple):
    decoded: VideoFrame
    pixel_aspect: float = 1.0
    layout: object = None
    """Differs from the last frame's where the picture's shape or rotation may have changed."""


_TimedFrames = Generator[tuple[float, _Frame], None, None]


def read_pictures(source: Source, rate: float) -> Generator[Picture, None, None]:
    """Yield `rate` pictures a second, each the nearest frame. A repeated frame is one array.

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
        if parts := joined_parts(path):
            return parts[-1].ends
        clock = Clock(container, stream)
        if stream.duration:
            return clock.seconds(stream.start_time or 0, stream) + clock.span(stream.duration)
        if container.duration and clock.origin <= 0:
            return container.duration / av.time_base
        return max((clock.end_of(packet) for packet in packets(container, stream)), default=0.0)


def is_plain_video(path: Path) -> bool:
    """Whether it is one recording, with its frames' own timestamps, and is not HDR."""
    with open_pictures(path) as (container, stream):
        order = DisplayOrder(stream)
        for packet in itertools.islice(packets(container, stream), 64):
            order.sent(packet)
        return not (order.restamps or is_hdr(stream.codec_context) or joined_parts(path))


def _nearest_frames(
    source: Source, rate: float
) -> Generator[tuple[VideoFrame, PictureMaker], None, None]:
    read = _from_folder if media.media_kind(source.path) == "frames" else _from_video
    maker, last_layout = None, None
    with closing(read(source, rate)) as frames:
        for frame, pixel_aspect, layout in frames:
            if maker is None:
                maker = PictureMaker(source.path, frame, pixel_aspect, source.crop)
            elif layout != last_layout:
                maker.refit(frame, pixel_aspect)
            last_layout = layout
            yield frame, maker


def _from_folder(source: Source, rate: float) -> Generator[_Frame, None, None]:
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
        yield from (_Frame(frame) for _ in repeats)


def _from_video(source: Source, rate: float) -> Generator[_Frame, None, None]:
    sampling = _Sampling(source, rate)
    ticks = iter(sampling)
    tick = next(ticks, None)
    rewind, any_read = 0.0, False
    while tick is not None:
        start = max(0.0, tick - rewind)
        with closing(_timed_frames(source, sampling, start)) as frames:
            first = next(frames, None)
            if start and (first is None or first[0] > tick + media.TIE):
                # Without an index, a seek may land after the key frame that is needed.
                rewind = max(2.0, rewind * 4)
                continue
            if first is None:
                raise InputError(source.path, "none of its frames can be decoded")
            for until, frame in _served_until(source.path, sampling, first, frames, start == 0):
                while tick is not None and tick <= until:
                    any_read = True
                    yield frame
                    tick = next(ticks, None)
                if tick is None:
                    return
        if not any_read:
            raise media.past_the_end(source, until)
        return


def _timed_frames(source: Source, sampling: "_Sampling", start: float) -> _TimedFrames:
    parts = joined_parts(source.path) or [Part()]
    for part in [part for part in parts[:-1] if part.ends > start] + parts[-1:]:
        with open_pictures(source.path, part.bytes) as (container, stream):
            if source.end is None and (container.duration or 0) > _LONGEST:
                _check_last_packets(source.path)
            yield from _Decoder(source.path, part, container, stream, sampling).frames(start)


def _check_last_packets(path: Path) -> None:
    """Refuse an overlong video before its first day is read. A header alone may be wrong."""
    with open_pictures(path) as (container, stream), suppress(av.FFmpegError):
        clock = Clock(container, stream)
        if parts := joined_parts(path):
            media.check_length(path, parts[-1].ends)
            return
        container.seek(container.duration or 0)
        for packet in packets(container, stream):
            media.check_length(path, clock.end_of(packet))


def _served_until(
    path: Path, sampling: "_Sampling", first: tuple[float, _Frame], rest: _TimedFrames, whole: bool
) -> Iterator[tuple[float, _Frame]]:
    """Each frame with the last moment at which it is the nearest."""
    (time, frame), gap = first, 0.0
    damage = None
    try:
        for next_time, next_frame in rest:
            yield sampling.boundary(time, next_time), frame
            gap, time, frame = next_time - time, next_time, next_frame
    except InputError as error:
        damage = error
    if whole and not gap and not damage:
        raise _still_image(path)
    declared = float(frame.decoded.duration * (frame.decoded.time_base or 0))
    end = time + (declared if declared > SHORTEST_FRAME else gap)
    media.check_length(path, end)
    yield end - media.TIE, frame
    if damage:
        raise damage


def _still_image(path: Path) -> InputError:
    return InputError(path, "a still image, not a video; give a video or a folder of frames")


class _Sampling:
    """The moments at which a video is read, which start afresh where another recording is joined.

    A recording thus gives the pictures that it gives alone. Its first takes the next free row, so
    its rows are timed late by less than one row, and this does not add up over many joins.
    """

    def __init__(self, source: Source, rate: float) -> None:
        self._ticks = media.ticks(source, rate)
        self._start, self._rate = source.start or 0.0, rate
        parts = joined_parts(source.path)
        joins = (time for part in parts for time in (part.begins, *part.joins))
        self._origins = [self._start, *(time for time in joins if time > self._start + media.TIE)]

    def __iter__(self) -> Iterator[float]:
        for tick in self._ticks:
            origin = self._origin(tick)
            yield tick - (self._on_grid(origin, self._start) - origin)

    def boundary(self, time: float, next_time: float) -> float:
        """The last moment that the earlier of two consecutive frames serves."""
        if (origin := self._origin(next_time)) != self._origin(time):
            return origin - media.TIE
        return (time + next_time) / 2 + media.TIE

    def is_unread(self, time: float, known: Sequence[float]) -> bool:
        """Whether a frame serves no moment, given the times of some others.

        Frames that are yet to come could only take moments from it, so a yes is certain.
        """
        before = max((other for other in known if other < time), default=None)
        after = min((other for other in known if other > time), default=None)
        if before is None or after is None or self._origin(before) != self._origin(after):
            return False
        moment = self._on_grid((before + time) / 2, self._origin(time))
        return moment > (time + after) / 2 + 2 * media.TIE

    def _origin(self, time: float) -> float:
        return self._origins[max(0, bisect.bisect(self._origins, time + media.TIE) - 1)]

    def _on_grid(self, time: float, origin: float) -> float:
        """The first tick from `time` on, of those that begin at `origin`."""
        return origin + max(0, math.ceil((time - media.TIE - origin) * self._rate)) / self._rate


class _Decoder:
    def __init__(
        self,
        path: Path,
        part: Part,
        container: InputContainer,
        stream: VideoStream,
        sampling: _Sampling,
    ) -> None:
        self._path, self._container, self._stream = path, container, stream
        self._part, self._sampling = part, sampling
        # In HEVC, a frame that is marked as no reference may still be one for a higher layer; and
        # the two fields of an interlaced frame may come apart.
        codec = stream.codec_context
        self._skips = codec.name == "h264" and codec.field_order == _PROGRESSIVE
        self._clock = Clock(container, stream, part.begins)
        self._order = DisplayOrder(stream)
        self._unused = Unused()
        self._time, self._sought = -math.inf, False
        self._reached, self._cut, self._last_position = 0.0, False, 0
        self._last_byte = 0
        self._recent: deque[float] = deque(maxlen=16)
        # Up to 720p one thread outruns the networks, and more would only add their overhead.
        stream.thread_type = "AUTO" if stream.width * stream.height > 1280 * 720 else "NONE"

    def frames(self, start: float) -> _TimedFrames:
        """Frames at rising times from the key frame before `start`; none if it cannot be sought."""
        clock, stream = self._clock, self._stream
        aspect, size = float(stream.sample_aspect_ratio or 1), (stream.width, stream.height)
        every_stream, shift = packets(self._container), 0
        if start > self._part.begins:
            self._sought = True
            try:
                every_stream, shift = self._part.seek(self._container, stream, start)
            except (av.FFmpegError, OverflowError):
                return
        try:
            for packet in itertools.chain(Splicer(clock, shift)(self._own(every_stream)), [None]):
                for frame in self._decode(packet):
                    if (stamp := self._order.stamp(frame)) is not None:
                        time = clock.seconds(stamp, stream)
                    elif self._sought and self._time == -math.inf:
                        return
                    else:
                        time = max(self._part.begins, self._time + clock.period)
                    media.check_length(self._path, time)
                    if time <= self._time:
                        self._leave_out("frames whose time had already passed")
                        continue
                    self._time, frame.time_base = time, stream.time_base
                    if size != (size := (frame.width, frame.height)):
                        # The container states only the first recording's.
                        aspect = float(stream.codec_context.sample_aspect_ratio or aspect)
                    yield time, _Frame(frame, aspect, (self._part.begins, size))
            if self._time > -math.inf:
                self._check_whole()
        finally:
            for note in self._unused.notes():
                log.warning("%s: skipped %s", self._path, note)

    def _own(self, every_stream: Iterator[Packet]) -> Iterator[Packet]:
        for packet in every_stream:
            # Every stream counts towards the length, as the sound may outlast the pictures.
            self._reached = max(self._reached, self._clock.end_of(packet))
            self._cut, self._last_byte = packet.is_corrupt, (packet.pos or 0) + packet.size
            if packet.stream is self._stream:
                self._last_position = packet.pos or self._last_position
                yield packet

    def _decode(self, packet: "Packet | None") -> list[VideoFrame]:
        codec = self._stream.codec_context
        if packet is not None:
            self._order.sent(packet)
            if self._skips:
                codec.skip_frame = "NONREF" if self._is_unread(packet) else "DEFAULT"
        try:
            return codec.decode(packet)
        except av.FFmpegError:
            # After a seek, frames may refer to others that lie before the key frame.
            if self._time > -math.inf or not self._sought:
                self._leave_out("damaged frames")
            return []

    def _leave_out(self, reason: str) -> None:
        self._unused.add(reason, f"at {max(0.0, self._time):.2f} s")

    def _is_unread(self, packet: Packet) -> bool:
        # Where frames do not say how long they last, the last one's length is the gap before it.
        lasting = self._clock.span(packet.duration or 0) > SHORTEST_FRAME
        if packet.pts is None or packet.is_discard or not lasting:
            return False
        self._recent.append(time := self._clock.seconds(packet.pts, self._stream))
        return self._sampling.is_unread(time, self._recent)

    def _check_whole(self) -> None:
        if goes_on_in_another_stream(self._path, self._container, self._last_position):
            problem = f"another video is joined to it after {self._time:.2f} s, and cannot be read"
            raise InputError(self._path, f"{problem}; give the files that it was made of")
        # Matroska's length counts from zero and the others' from their first frame.
        length = (self._container.duration or 0) - max(0, self._container.start_time or 0)
        declared = self._part.begins + length / av.time_base
        # A broadcast stream declares none: FFmpeg's guess is from its first and last stamps.
        short = self._reached < declared - _SHORTFALL and not self._clock.may_jump
        last_byte = self._last_byte + (self._part.bytes.start if self._part.bytes else 0)
        if self._cut or short or ends_inside_a_block(self._path, self._container, last_byte):
            of = f" of {declared:.2f} s" if declared > self._time else ""
            problem = f"the file is cut short: it ends at {self._time:.2f} s{of}; copy it again"
            raise InputError(self._path, problem)
