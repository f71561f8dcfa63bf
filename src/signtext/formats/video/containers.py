"""Opening a video or an image with PyAV, so that it can reach nothing but itself."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from signtext.core.errors import InputError
from signtext.formats.limits import check_regular, opening

MAX_PIXELS = 8192 * 4352
"""A little over 8K."""

_VIDEO = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif,mxf,dv,ivf,nut,yuv4mpegpipe,h264,hevc,m4v"
_IMAGE = "png_pipe,jpeg_pipe,bmp_pipe,webp_pipe,tiff_pipe"
_SOUND = "wav,mp3,flac,aac,aiff"
_OPTIONS = {
    # Playlists are not listed. Sound is, only so that it can be refused by name.
    "format_whitelist": f"{_VIDEO},{_IMAGE},{_SOUND}",
    "protocol_whitelist": "none",
}

_HEADERS = {
    "mov": (4, rb"ftyp(?<=\0\0\0[\x10-\x40]ftyp)(?!hei|mif|avif)"),
    "matroska": (0, rb"\x1a\x45\xdf\xa3.{1,40}?\x42\x82.{1,8}?(?:webm|matroska)"),
    "flv": (0, rb"FLV\x01.\0\0\0\x09"),
    "avi": (0, rb"RIFF....AVI LIST"),
    "asf": (0, rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
}
"""How each kind of file begins, after so many bytes."""
_LONGEST_HEADER = 64
_BLOCK_OR_CLUSTER = (b"\xa3", b"\x1f")
_BLOCK = 2**22
_MPEG_FRAME = b"\0\0\x01\xe0"


class _Nameless:
    """A file without its name, which FFmpeg would read for a format, an address or a pattern."""

    def __init__(self, file: BinaryIO, part: range) -> None:
        self._file, self._part = file, part
        file.seek(part.start)

    def read(self, size: int) -> bytes:
        return self._file.read(max(0, min(size, self._part.stop - self._file.tell())))

    def tell(self) -> int:
        return self._file.tell() - self._part.start

    def seek(self, offset: int, whence: int) -> int:
        offset += (self._part.start, self._file.tell(), self._part.stop)[whence]
        # A damaged index points anywhere. PyAV would keep the exception for a later call to raise.
        try:
            return self._file.seek(offset) - self._part.start if offset >= self._part.start else -1
        except (OSError, OverflowError, ValueError):
            return -1


@contextmanager
def open_pictures(
    path: Path, part: range | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file, or these bytes of it, and its main stream of pictures."""
    limit = {"max_pixels": str(MAX_PIXELS)}
    check_regular(path)
    with opening(path):
        part = part or range(path.stat().st_size)
        file = path.open("rb")
    with file:
        try:
            container = av.open(
                _Nameless(file, part), "r", options=limit, container_options=_OPTIONS,
                metadata_errors="replace",
            )  # fmt: skip
        except (av.FFmpegError, OSError) as error:
            problem = "not a video, or a recording that was never finished; try MP4, MOV or WebM"
            raise InputError(path, problem) from error
        with container:
            stream = _main_stream(path, container)
            stream.codec_context.options = limit
            yield container, stream


def joined_files(path: Path, container: InputContainer, after: int = 0) -> list[range]:
    """The bytes of each file, where several were put end to end. FFmpeg reads one at most."""
    starts = {0}
    with opening(path), path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if header := _HEADERS.get(container.format.name.split(",")[0]):
            for block in range(after, size, _BLOCK):
                file.seek(block)
                found = re.finditer(header[1], file.read(_BLOCK + _LONGEST_HEADER), re.DOTALL)
                starts.update(block + match.start() - header[0] for match in found)
    return list(itertools.starmap(range, itertools.pairwise([*sorted(starts), size])))


def goes_on_in_another_stream(path: Path, container: InputContainer, last_packet: int) -> bool:
    """Whether another camera's recording, whose streams have other numbers, was joined to it."""
    # A broadcast has several streams side by side.
    streams = sum(bool(s.codec_context and s.width) for s in container.streams.video)
    if container.format.name != "mpegts" or streams > 1:
        return False
    with opening(path), path.open("rb") as file:
        file.seek(last_packet)
        return file.read(_BLOCK).count(_MPEG_FRAME) > 10


def ends_inside_a_block(path: Path, container: InputContainer, last_packet_end: int) -> bool:
    """A browser's WebM declares no length, so only half a block shows that it was cut."""
    if container.duration or not container.format.name.startswith("matroska"):
        return False
    with opening(path), path.open("rb") as file:
        # A packet's position is that of its block's four bytes of track, time and flags.
        file.seek(last_packet_end + 4)
        return file.read(1) in _BLOCK_OR_CLUSTER


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        content = "only sound" if container.streams.audio else "no pictures"
        raise InputError(path, f"the file holds {content}; give a video of the signer")
    # Some tools add a cover as an ordinary stream of one picture.
    stream = min(streams, key=lambda s: (s.frames == 1, _is_still(s)))
    if stream.codec_context is None:
        raise InputError(path, "its video codec is not supported; convert it to H.264")
    check_pixels(path, stream.width, stream.height)
    return stream


def check_pixels(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(path, f"{width} x {height} pixels is past the limit of 8K; scale it down")


def _is_still(stream: VideoStream) -> bool:
    return stream.codec_context is None or stream.codec_context.name in ("png", "mjpeg", "bmp")
