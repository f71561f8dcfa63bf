"""When memory is searched for garbage, and when it is handed back."""

import atexit
import gc
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """By default glibc hands large blocks back, and each step then faults their pages in anew."""
    # Every command imports this module, and few need these.
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_MMAP_THRESHOLD, 32 << 20)
        library.mallopt(_TRIM_THRESHOLD, 1 << 30)


def spare_imports_from_collection() -> None:
    """What importing makes lives until the end, and searching it for garbage takes half a second.

    So whatever exists is set aside whenever modules were added, and again before Python shuts down.
    """
    modules = 0

    def before_collecting(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(before_collecting)
    atexit.register(gc.freeze)
