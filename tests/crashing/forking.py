"""Runs `signtext` commands, each in a fork of this process, which has its imports done.

One JSON request a line on stdin, and one reply a line on stdout. `conftest.py` is the caller.
"""

import json
import os
import resource
import selectors
import signal
import sys
import threading
import traceback
from importlib import import_module
from itertools import count

from signtext.cli import main

CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.truncate", "os.link"}


def watch(folder, moment, halt, report):
    """Before each change under the folder, report it; before the `moment`th, halt."""
    changes, one_thread = count(), threading.Lock()

    def hook(event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (opens or event in CHANGES) and isinstance(arguments[0], str | os.PathLike):
            path = os.path.abspath(arguments[0])  # noqa: PTH100
            if path.startswith(folder):
                with one_thread:
                    if next(changes) == moment:
                        os.kill(os.getpid(), halt)
                    os.write(report, b".")

    sys.addaudithook(hook)


def become(request, stdout, stderr, changes):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    os.chdir(request["cwd"])
    os.environ.update(request["environment"])
    if request["room"] is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (request["room"], request["room"]))
    watch(request["cwd"], request["moment"], request["halt"], changes)
    sys.argv = ["signtext", *request["arguments"]]
    try:
        main()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 70


def run(request):
    pipes = {name: os.pipe() for name in ("stdout", "stderr", "changes")}
    if not (child := os.fork()):
        status = become(request, *(end for _, end in pipes.values()))
        sys.stdout.flush()
        # Threads are waited for, as at any exit. The rest of one takes longer than the command.
        threading._shutdown()
        os._exit(status)
    reply = {}
    if request["halt"] == signal.SIGSTOP:
        os.waitpid(child, os.WUNTRACED)
        reply["rival"] = run(request | {"moment": None, "halt": signal.SIGKILL})
        os.kill(child, signal.SIGCONT)
    heard = dict.fromkeys(pipes, b"")
    with selectors.DefaultSelector() as waiting:
        for name, (start, end) in pipes.items():
            os.close(end)
            waiting.register(start, selectors.EVENT_READ, name)
        while waiting.get_map():
            for key, _ in waiting.select():
                heard[key.data] += (more := os.read(key.fd, 1 << 16))
                if not more:
                    os.close(waiting.unregister(key.fd).fd)
    return reply | {
        "status": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]),
        "stdout": heard["stdout"].decode(),
        "stderr": heard["stderr"].decode(),
        "changes": len(heard["changes"]),
    }


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        for module in request["imports"]:
            import_module(module)
        print(json.dumps(run(request)), flush=True)
