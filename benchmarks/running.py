"""Running a release of signtext in a process of its own, and measuring what that costs."""

import argparse
import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import signtext
from signtext.system.process import own_process

T = TypeVar("T")
ROOT = Path(__file__).parents[1]

# A child's peak memory starts from its parent's, so a bare interpreter stands between them.
_LAUNCHER = """
import json, os, sys, time
record, *command = sys.argv[1:]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
seconds = time.perf_counter() - began
with open(record, "w") as file:
    json.dump([seconds, usage.ru_maxrss / 1024], file)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""
    printed: str = ""


@dataclass(frozen=True)
class Release:
    """A source tree of signtext, which runs on this environment's libraries."""

    name: str
    source: Path

    @property
    def variables(self) -> dict[str, str]:
        return os.environ | {"PYTHONPATH": str(self.source)}

    def python(self, *arguments: object, folder: Path | None = None) -> Cost:
        """A whole Python process. What it logs is shown only if it fails."""
        with TemporaryDirectory() as scratch:
            record = Path(scratch, "cost.json")
            launcher = sys.executable, "-S", "-c", _LAUNCHER, record
            done = subprocess.run(
                [*launcher, sys.executable, *map(str, arguments)],
                cwd=folder,
                env=self.variables,
                capture_output=True,
                text=True,
            )
            if done.returncode:
                raise RuntimeError(f"{self.name} failed on {arguments}:\n{done.stderr[-2000:]}")
            return Cost(*json.loads(record.read_text()), done.stdout)

    def command(self, *arguments: object, folder: Path | None = None) -> Cost:
        return self.python("-m", "signtext", *arguments, folder=folder)


OURS = Release("This checkout", Path(signtext.__file__).parents[1])


def baseline(checkout: str) -> Release:
    """The type of --baseline. Without this check, Python would find the installed copy instead."""
    source = absolute(checkout) / "src"
    if not (source / "signtext/__init__.py").exists():
        raise argparse.ArgumentTypeError(f"{checkout} is no checkout: it has no src/signtext")
    project = tomllib.loads(source.with_name("pyproject.toml").read_text("utf-8"))["project"]
    return Release(f"signtext {project.get('version', source.parent.name)}", source)


def absolute(path: str) -> Path:
    return Path(path).resolve()


def add_data_and_work(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", type=absolute)
    parser.add_argument("work", metavar="WORK", type=absolute, help="keeps inputs and results")


def add_baseline(parser: argparse.ArgumentParser, required: bool = False) -> None:
    about = "a checkout of an earlier release"
    parser.add_argument(
        "--baseline", metavar="CHECKOUT", type=baseline, required=required, help=about
    )


def command(*arguments: object) -> str:
    """What one of our commands prints. Its log is shown as it runs."""
    words = [sys.executable, "-m", "signtext", *map(str, arguments)]
    return subprocess.check_output(words, env=OURS.variables, text=True)


def in_turns(sides: Mapping[T, Callable[[], Cost]], rounds: int) -> dict[T, list[Cost]]:
    """Every other round runs backwards, so that no side always follows the same one."""
    costs: dict[T, list[Cost]] = {side: [] for side in sides}
    for number in range(rounds):
        for side in [*sides][:: -1 if number % 2 else 1]:
            costs[side].append(sides[side]())
    return costs


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, get_context("spawn"), own_process) as process:
        return process.submit(function, *arguments).result()
