"""Opening a video or an image with PyAV, so that it can reach nothing but itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from signtext.core.errors import InputError
from signtext.formats.refusing import check_regular, opening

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


class _Nameless:
    """A file without its name, which FFmpeg would read for a format, an address or a pattern."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        # A damaged index points anywhere. PyAV would keep the exception for a later call to raise.
        try:
            return self._seek(offset, whence)
        except OSError:
            return -1


@contextmanager
def open_pictures(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file and its main stream of pictures."""
    limit = {"max_pixels": str(MAX_PIXELS)}
    check_regular(path)
    with opening(path):
        file = path.open("rb")
    with file:
        try:
            container = av.open(
                _Nameless(file), "r", options=limit, container_options=_OPTIONS,
                metadata_errors="replace",
            )  # fmt: skip
        except (av.FFmpegError, OSError) as error:
            problem = "not a video, or a recording that was never finished; try MP4, MOV or WebM"
            raise InputError(path, problem) from error
        with container:
            stream = _main_stream(path, container)
            stream.codec_context.options = limit
            yield container, stream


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
