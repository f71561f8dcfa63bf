"""Workers on a Ray cluster that is already running, and what runs in each of them."""

import logging
import os
import socket
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from signtext.core.errors import InputError, SigntextError
from signtext.system.atomic import scratch_path
from signtext.system.plugins import require
from signtext.system.workers import Item, R, T, Work, Workers, attempt

log = logging.getLogger(__name__)

_SHARE = "put it on a disk that every machine mounts at the same path"
_TRIES = 3
_FOLDERS_CHECKED = 16
_PATIENCE_SECONDS = 60
# Ray would go on trying a wrong address for minutes. It reads these when it is imported.
_QUICK_REFUSAL = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": "5"}


@contextmanager
def workers_at(
    address: str | None, device: str = "auto", most: int | None = None
) -> Iterator[Workers]:
    """The cluster at HOST:PORT or "auto", with at most so many workers; for None, this process.

    On a cluster, whatever is printed inside the block goes to stderr, since Ray prints its notices.
    """
    if address is None:
        yield Workers(device)
        return
    if device not in ("auto", "cpu", "cuda"):
        raise SigntextError(f"a cluster gives out its devices; use auto, cpu or cuda, not {device}")
    for name, value in _QUICK_REFUSAL.items():
        os.environ.setdefault(name, value)
    ray = require("ray", "ray")
    if address != "auto":
        _knock(address)
    with redirect_stdout(sys.stderr), ExitStack() as joined:
        if not ray.is_initialized():
            joined.callback(ray.shutdown)
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise _not_joined(address, error) from None
        yield Cluster(device, most)


@dataclass(frozen=True)
class Cluster(Workers):
    """A worker for each core or GPU of a Ray cluster, or at most `most` of them."""

    most: int | None = None

    @property
    def own_device(self) -> str:
        """The caller's machine may have no GPU, and only the workers compute."""
        return "cpu"

    def _finished(
        self, work: Work[T, R], items: Iterator[tuple[int, T]]
    ) -> Iterator[tuple[int, T, R | InputError]]:
        """A worker holds one item at a time, so that a death is laid to the right one."""
        ray = require("ray", "ray")
        count, needs = self._share(ray.nodes(), work.gains_from_gpu)
        device = "cuda" if needs["num_gpus"] else "cpu"
        waiting: deque[tuple[int, T]] = deque()
        idle: list[Any] = []
        busy: dict[Any, tuple[Any, tuple[int, T] | None]] = {}
        deaths: Counter[int | None] = Counter()
        with ExitStack() as stack:
            marks = [stack.enter_context(_mark(each)) for each in work.writes[:_FOLDERS_CHECKED]]
            actor, load = ray.remote(**needs)(RemoteWorker), ray.put(work.load)
            while True:
                while idle and (job := waiting.popleft() if waiting else next(items, None)):
                    worker, item = idle.pop(), job[1]
                    busy[worker.run.remote(item, footprint(item.path))] = worker, job
                vacant = count - len(busy) - len(idle)
                starting = sum(job is None for _, job in busy.values())
                waiting.extend(islice(items, max(0, vacant + starting - len(waiting))))
                if not waiting and len(busy) == starting:
                    return
                for _ in range(min(vacant, len(waiting) - starting)):
                    for mark in marks:
                        mark.touch()  # A day-old one may have been swept.
                    worker = actor.remote()
                    stack.callback(ray.kill, worker)
                    ready = worker.start.remote(load, device, Path.cwd(), marks, release())
                    busy[ready] = worker, None
                done, _ = ray.wait(list(busy), timeout=_PATIENCE_SECONDS)
                if not done:
                    if not any(job for _, job in busy.values()):
                        log.warning("no worker has started yet; `ray status` shows what is in use")
                    continue
                worker, job = busy.pop(done[0])
                try:
                    result = _opened(ray.get(done[0]))
                except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                    # Idle ones may have gone with its machine; no input is blamed for them.
                    for doubtful in (worker, *idle):
                        ray.kill(doubtful)
                    idle.clear()
                    deaths[job[0] if job else None] += 1
                    if job and deaths[job[0]] < _TRIES:
                        log.warning("%s: its worker died, and another takes it", job[1].path)
                        waiting.appendleft(job)
                    elif job:
                        problem = f"{_TRIES} workers died on it; it may need more memory"
                        yield *job, InputError(job[1].path, problem)
                    elif deaths[None] >= count + _TRIES - 1:
                        raise SigntextError(
                            f"the cluster's workers do not start ({_last_line(error)}); "
                            "install signtext on each machine, as it is here"
                        ) from None
                else:
                    idle.append(worker)
                    deaths[None] = 0
                    if job:
                        yield *job, result

    def _share(self, nodes: list[Any], gains_from_gpu: bool) -> tuple[int, dict[str, int]]:
        """How many workers, and what each holds: a core, or a GPU and its part of the cores."""
        have = [node["Resources"] for node in nodes if node["Alive"]]
        cores = [int(each.get("CPU", 0)) for each in have]
        gpus = [int(each.get("GPU", 0)) for each in have]
        on_gpu = self.device == "cuda" or (self.device == "auto" and gains_from_gpu and any(gpus))
        if not (count := self.most or sum(gpus if on_gpu else cores)):
            raise SigntextError(
                f"the cluster has no {'GPU' if on_gpu else 'cores'} now; "
                "if it grows on demand, say how many workers to ask for with --ray-workers"
            )
        parts = [each // many for each, many in zip(cores, gpus, strict=True) if many and on_gpu]
        return count, {"num_cpus": min(parts, default=1), "num_gpus": int(on_gpu)}


@dataclass
class Reply:
    result: Any = None
    refusal: str | None = None
    """Why the whole run cannot go on."""
    logged: list[tuple[str, int, str]] = field(default_factory=list)


class RemoteWorker:
    """The Ray actor. It checks that it sees the caller's files before it works on them."""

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


def _knock(address: str) -> None:
    """Where nothing listens, this says so sooner than Ray does, and in one line."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise SigntextError(f"{address!r} is no Ray address; give the head's HOST:PORT, or auto")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, UnicodeError) as error:
        raise _not_joined(address, error) from None


def _not_joined(address: str, error: Exception) -> SigntextError:
    cause = _last_line(error.__cause__ or error)
    return SigntextError(
        f"cannot join the Ray cluster at {address} ({cause}); "
        "run this on one of its machines, where `ray status` should answer"
    )


@contextmanager
def _mark(folder: Path) -> Iterator[Path]:
    """A name for a new file, by which a worker tells this folder from its own of the same name."""
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_path(folder) as path:
        yield path


def _opened(reply: Reply) -> Any:
    for name, level, message in reply.logged:
        logging.getLogger(name).log(level, "%s", message)
    if reply.refusal:
        raise SigntextError(reply.refusal)
    return reply.result


def _last_line(error: BaseException) -> str:
    """Ray's messages hold whole tracebacks."""
    return str(error).strip().rpartition("\n")[2]
