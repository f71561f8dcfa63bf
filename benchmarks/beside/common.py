"""A row of the table, and an environment for a peer."""

import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    theirs: float
    ours: float
    unit: str
    ratio: float  # as the target states it: how many times faster, unless the target is "at most"
    target: str  # such as "5x" or "at most 0.2x"; empty where there is none
    accuracy: str
    lower_bound: bool = False  # the peer was stopped early, so its time and the ratio are "over"


def environment(work: Path, name: str, packages: Sequence[str], *, share: bool = False) -> Path:
    """The Python of an environment under `work`, made again only when `packages` changes.

    `packages` are pip's arguments: pinned requirements, and options such as `--no-deps`. With
    `share`, what the environment lacks is taken from ours, so that both sides run the same torch.
    """
    folder = work.resolve() / "environments" / name
    python, record = folder / "bin" / "python", folder / "installed.txt"
    wanted = "\n".join([sys.prefix if share else "alone", *packages])
    if not record.exists() or record.read_text() != wanted:
        print(f"Installing {name} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True)
        if share:
            libraries = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
            (libraries / "shared.pth").write_text(sysconfig.get_path("purelib"))
        pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "-q", "--no-compile", *packages], check=True)
        record.write_text(wanted)
    return python
