"""What runs in each process of a cluster: the caller's function, seeing what the caller sees."""

import logging
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from signtext.core.errors import SigntextError
from signtext.runtime.workers import Item, attempt

_SHARE = "put it on a disk that every machine mounts at the same path"


@dataclass
class Reply:
    result: Any = None
    refusal: str | None = None
    """Why the whole run cannot go on."""
    logged: list[tuple[str, int, str]] = field(default_factory=list)


class RemoteWorker:
    def start(
        self,
        load: Callable[[str], Callable[[Any], Any]],
        device: str,
        cwd: Path,
        marks: Sequence[Path],
        callers_release: str,
    ) -> Reply:
        def begin() -> None:
            if release() != callers_release:
                raise SigntextError(f"it has signtext {release()}; install {callers_release}")
            # Paths stay as they were typed, since results and messages quote them.
            with suppress(OSError):
                os.chdir(cwd)
            for mark in marks:
                if not mark.exists():
                    raise SigntextError(f"it cannot see the folder {mark.parent}; {_SHARE}")
            self._function = load(device)

        return _reply(begin)

    def run(self, item: Item, callers_footprint: int | None) -> Reply:
        def work() -> Any:
            if (seen := footprint(item.path)) != callers_footprint:
                problem = "cannot see" if seen is None else "has another file at"
                raise SigntextError(f"it {problem} {item.path}; {_SHARE}")
            return attempt(self._function, item)

        return _reply(work)


def footprint(path: Path) -> int | None:
    """Enough to notice that two machines do not see the same thing. None if it is missing."""
    try:
        return 0 if path.is_dir() else path.stat().st_size
    except OSError:
        return None


def release() -> str:
    return version("signtext")


class _Keeper(logging.Handler):
    def __init__(self, reply: Reply) -> None:
        super().__init__()
        self._reply = reply

    def emit(self, record: logging.LogRecord) -> None:
        self._reply.logged.append((record.name, record.levelno, record.getMessage()))


def _reply(task: Callable[[], Any]) -> Reply:
    reply, log = Reply(), logging.getLogger("signtext")
    log.setLevel(logging.INFO)
    log.addHandler(keeper := _Keeper(reply))
    try:
        reply.result = task()
    except (SigntextError, OSError) as error:
        reply.refusal = f"the worker on {socket.gethostname()}: {error}"
    finally:
        log.removeHandler(keeper)
    return reply
