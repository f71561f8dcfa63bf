"""Killing a command, filling the disk under it, and racing it with itself.

    trial = ordeal(folder, "translate in --output out", "out", imports=["torch"])
    trial.killed()
    trial.out_of_room()
    trial.raced("another run")

A kill is a real SIGKILL, sent just before the nth change to a file. What is on disk differs
only from one change to the next, so these moments stand for all others, and they do not depend on
the machine's speed. Writes that stop halfway come from `out_of_room`.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

MOMENTS = 20


@pytest.fixture(scope="package")
def forked():
    """Runs a command in a folder, quickly. Gives its status, stdout, stderr and changes."""
    if not hasattr(os, "fork"):
        pytest.skip("processes cannot be forked here")
    command = [sys.executable, Path(__file__).with_name("forking.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:

        def run(cwd, arguments, imports=(), moment=None, halt=signal.SIGKILL, room=None):
            request = {"cwd": str(cwd.resolve()), "environment": dict(os.environ)}
            request |= {"arguments": arguments.split(), "imports": imports}
            request |= {"moment": moment, "halt": halt, "room": room}
            parent.stdin.write(json.dumps(request).encode() + b"\n")
            parent.stdin.flush()
            result = SimpleNamespace(**json.loads(parent.stdout.readline()))
            assert "Traceback" not in result.stderr, result.stderr
            return result

        yield run


def visible_files(folder):
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in files.items()
        if not any(part.startswith(".") for part in name.parts)
    }


class Ordeal:
    """`output` is the folder that the command writes in. What it holds now is earlier output.

    `result(output)` gives what must come out the same, as a dict. `intact(now, before, whole)`
    asserts that what a stopped run leaves is sound; by default each entry is the old or the new.
    """

    def __init__(self, forked, cwd, command, output, imports=(), result=visible_files, intact=None):
        self.run = lambda **how: forked(cwd, command, imports, **how)
        self._output, self._earlier = cwd / output, cwd / "earlier-output"
        self._result, self._intact = result, intact or self._old_or_new
        if self._output.exists():
            shutil.copytree(self._output, self._earlier)
        self._before = result(self._output)
        self.undisturbed = self.run()
        assert self.undisturbed.status == 0, self.undisturbed.stderr
        self.whole = result(self._output)
        assert self.whole != self._before

    def killed(self, seed=0):
        """At a seeded moment in each twentieth of the work. Gives what each kill left."""
        changes, draws, left = self.undisturbed.changes, random.Random(seed), []
        assert changes >= MOMENTS, "give the command more to do"
        for first, last in pairwise(changes * part // MOMENTS for part in range(MOMENTS + 1)):
            self.reset()
            moment = draws.randrange(first, last)
            stopped = self.run(moment=moment)
            assert (stopped.status, stopped.changes) == (-signal.SIGKILL, moment), stopped.stderr
            left.append(self._recovers())
        assert any(now not in (self._before, self.whole) for now in left)
        return left

    def out_of_room(self, sizes=None):
        """No file may grow past a size: by default several, up to the largest that is needed."""
        files = [path for path in self._output.rglob("*") if path.is_file()]
        largest = max(path.stat().st_size for path in files)
        for size in sizes or (0, 100, largest // 2, largest - 1):
            self.reset()
            stopped = self.run(room=size)
            errors = [line for line in stopped.stderr.splitlines() if line.startswith("error: ")]
            assert (stopped.status, errors) == (1, stopped.stderr.splitlines()[-1:]), stopped.stderr
            assert self._output.name in errors[0] and "File too large" in errors[0], errors
            self._recovers()

    def raced(self, refusal):
        """The same command is started while the first is halfway."""
        self.reset()
        first = self.run(moment=self.undisturbed.changes // 2, halt=signal.SIGSTOP)
        assert (first.rival["status"], first.rival["stdout"]) == (1, "")
        assert refusal in first.rival["stderr"].splitlines()[-1]
        assert (first.status, self._result(self._output)) == (0, self.whole), first.stderr

    def reset(self):
        shutil.rmtree(self._output, ignore_errors=True)
        if self._earlier.exists():
            shutil.copytree(self._earlier, self._output)

    def _recovers(self):
        self._intact(now := self._result(self._output), self._before, self.whole)
        again = self.run()
        assert (again.status, again.stdout) == (0, self.undisturbed.stdout), again.stderr
        assert self._result(self._output) == self.whole
        assert not list(self._output.rglob(".partial-*"))
        return now

    @staticmethod
    def _old_or_new(now, before, whole):
        assert now.keys() >= before.keys()
        for name, content in now.items():
            assert content in (before.get(name), whole.get(name)), name


@pytest.fixture(scope="package")
def ordeal(forked):
    return lambda *arguments, **options: Ordeal(forked, *arguments, **options)
