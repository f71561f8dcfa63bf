"""Frames from a camera on this computer."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from signtext.core.errors import InputError
from signtext.formats.pictures import Picture

log = logging.getLogger(__name__)

_BACKLOG = 6
"""Frames kept for a reader that falls behind. Older ones are dropped, so that delay is bounded."""


class Camera:
    """(seconds, RGB array) pairs until `stop()`. The camera is on only while they are read."""

    def __init__(self, index: int = 0) -> None:
        self.index = int(index)
        self.latest: Picture | None = None
        """The last picture that was read."""
        self._stopped = threading.Event()

    def __str__(self) -> str:
        return f"camera {self.index}"

    def stop(self) -> None:
        """End the stream as a file ends, from any thread or a signal handler."""
        self._stopped.set()

    def __iter__(self) -> Iterator[tuple[float, Picture]]:
        capture = self._open()
        frames: deque[tuple[float, cv2.typing.MatLike] | None] = deque(maxlen=_BACKLOG)
        arrived, closed = threading.Condition(), threading.Event()
        dropped = 0

        def put(item: tuple[float, cv2.typing.MatLike] | None) -> None:
            nonlocal dropped
            with arrived:
                dropped += len(frames) == _BACKLOG
                frames.append(item)
                arrived.notify()

        def grab() -> None:
            try:
                while not (self._stopped.is_set() or closed.is_set()):
                    read, frame = capture.read()
                    if not read:
                        break
                    put((time.monotonic(), frame))
            finally:
                capture.release()
                put(None)

        grabber = threading.Thread(target=grab, name=str(self), daemon=True)
        grabber.start()
        try:
            while True:
                with arrived:
                    arrived.wait_for(lambda: frames)
                    item = frames.popleft()
                if item is None:
                    break
                self.latest = np.asarray(cv2.cvtColor(item[1], cv2.COLOR_BGR2RGB), np.uint8)
                yield item[0], self.latest
        finally:
            closed.set()
            grabber.join()
            if dropped:
                log.warning("%s: dropped %d frames, as this computer fell behind", self, dropped)
        if not self._stopped.is_set():
            raise InputError(str(self), "it stopped giving pictures; check its cable")

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self.index)
        if not capture.isOpened():
            problem = "cannot be opened: it is not there, is in use, or needs your permission"
            raise InputError(str(self), problem)
        return capture
