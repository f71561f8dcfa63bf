"""Settings that reach the whole process, which only a program may make and a library may not."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_owned = threading.Event()
_banner_shown = threading.Event()


def own_process() -> None:
    """Make tracking faster and quieter. Call it first: OpenCV reads these when it is imported."""
    # The trackers fill every core already, and OpenCV's own threads would spin between patches.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # It would print a warning for each of its back ends that fails to open a camera.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    _owned.set()


@contextmanager
def without_banner() -> Iterator[None]:
    """LiteRT announces its first delegate on stderr, from C++, and has no setting against it."""
    if _banner_shown.is_set() or not _owned.is_set():
        yield
        return
    _banner_shown.set()
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
