"""A row of the table, and running a peer in an environment of its own."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.results import kept
from benchmarks.running import ROOT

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
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    theirs: float | None
    """None where we are measured against a fixed figure."""
    ours: float
    unit: str
    ratio: float | None
    """How many times faster we are or, for a row with `at_most`, our share of their cost."""
    accuracy: str = ""
    at_least: float | None = None
    at_most: float | None = None
    """The target is for the ratio, or for our own figure where there is no ratio."""
    lower_bound: bool = False
    """The peer was stopped early, so its time and the ratio are higher than stated."""

    @property
    def target(self) -> str:
        unit = f" {self.unit}" if self.ratio is None else "x"
        if self.at_most is not None:
            return f"at most {self.at_most:g}{unit}"
        return "" if self.at_least is None else f"{self.at_least:g}{unit}"

    @property
    def met(self) -> bool | None:
        """Of the figure alone: the accuracy beside it is for the reader to judge."""
        figure = self.ours if self.ratio is None else self.ratio
        if self.at_most is not None:
            return figure <= self.at_most
        return None if self.at_least is None else figure >= self.at_least


def environment(work: Path, name: str, packages: Sequence[str], *, share: bool = False) -> Path:
    """The Python of an environment under `work`, made again only when `packages` changes.

    `packages` are pip's arguments: pinned requirements, and options such as `--no-deps`. With
    `share`, what the environment lacks is taken from ours, so that both sides run the same torch.
    """
    folder = work / "environments" / name
    python, record = folder / "bin" / "python", folder / "installed.txt"
    wanted = "\n".join([sys.prefix if share else "alone", *packages])
    if not record.exists() or record.read_text() != wanted:
        print(f"Installing {name} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True)
        if share:
            libraries = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
            (libraries / "shared.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([*PIP, "--python", python, "install", "-q", *packages], check=True)
        record.write_text(wanted)
    return python


def python_of(options, peer):
    given = options.joeynmt_python if peer == "joeynmt" else None
    return given or environment(options.work, peer, ["--no-deps", *PACKAGES[peer]], share=True)


def answers(options, module, job):
    """The lines that a module of `sides` prints. Closing this ends the peer."""
    python = python_of(options, module.partition("_")[0])
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    paths = [Path(path).resolve() for path in (ROOT, *given)]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    log = options.work / f"{module}.log"
    with TemporaryDirectory(dir=options.work) as folder, log.open("w") as errors:
        Path(folder, "job.json").write_text(json.dumps(job, default=str))
        command = [python, "-m", f"benchmarks.peers.sides.{module}", "job.json"]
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
