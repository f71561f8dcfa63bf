"""Each side runs in a new process, alone, with the same threads."""

import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments import kept

from beside.common import environment

# The rest comes from our environment with its dev extra: torch, tensorboard, matplotlib, PyYAML.
# Sockeye asks for torch 1.13, and runs on ours.
PACKAGES = {
    "joeynmt": [
        "joeynmt==2.3.0",
        "subword-nmt==0.3.8",
        "importlib_metadata==8.7.0",
        "zipp==3.23.0",
    ],
    "sockeye": ["sockeye==3.1.34"],
    "ctranslate2": ["ctranslate2==4.9.5"],
}


def python_of(options, peer):
    given = options.joeynmt_python if peer == "joeynmt" else None
    return given or environment(options.work, peer, ["--no-deps", *PACKAGES[peer]], share=True)


def answers(options, module, job):
    """The lines that a module of `sides` prints. Closing this ends the peer."""
    python = python_of(options, module.partition("_")[0])
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    paths = [Path(path).resolve() for path in (Path(__file__).parents[1], *given)]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    log = options.work / f"{module}.log"
    print(f"Running {module}; its log is {log}", file=sys.stderr)
    with TemporaryDirectory(dir=options.work) as folder, log.open("w") as errors:
        Path(folder, "job.json").write_text(json.dumps(job, default=str))
        command = [python, "-m", f"beside.sides.{module}", "job.json"]
        with subprocess.Popen(
            command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            try:
                yield from map(json.loads, process.stdout)
                process.wait()
            finally:
                process.kill()
    if process.returncode:
        raise RuntimeError(f"{module} failed:\n{log.read_text()[-2000:]}")


def remembered(options, name, job, measure):
    """Measured now or, with --reuse-peers, when this job was last run."""
    path = options.work / "peers" / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    if not options.reuse_peers:
        path.unlink(missing_ok=True)
    return kept(path, (job, options.cores), measure)


def peer_result(options, module, job, name):
    def measure():
        (result,) = answers(options, module, job)
        return result

    return remembered(options, f"{module}.{name}.{job['precision']}", job, measure)


def our_result(function, *arguments):
    print(f"Running signtext: {function.__name__}", file=sys.stderr)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()
