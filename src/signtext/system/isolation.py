"""Calling a native library in a process of its own, where it can abort without ending ours."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from signtext.core.errors import SigntextError

Result = TypeVar("Result")

_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}
"""By their parent's id, so that a fork starts its own. One serves every call until it dies."""


def isolated(function: Callable[..., Result], *arguments: object) -> Result:
    """Raises the function's `SigntextError`, or `ChildProcessError` for any other end."""
    with _lock:
        child = _children.get(os.getpid())
        if child is None or child.poll() is not None:
            _stop()
            child = _children[os.getpid()] = _start()
        assert child.stdin and child.stdout
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            result = pickle.load(child.stdout)
        except BaseException as error:
            # After an interruption, its answer would be taken for the next call's.
            _stop()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise ChildProcessError("the reader stopped") from None
            raise
    if isinstance(result, SigntextError):
        raise result
    return result


def _start() -> subprocess.Popen[bytes]:
    # multiprocessing would run the user's script again. -P keeps their folder off the path.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as module; module.serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def serve() -> None:
    """Until the parent closes the pipe."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        result: Any
        try:
            result = function(*arguments)
        except SigntextError as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()
