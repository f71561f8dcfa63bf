"""Whole commands, beside the time that Python takes to import torch and end.

The three take turns, after one round that fills the caches, and each one's median counts.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from beside.common import Row

import signtext

ROUNDS = 5


def rows(data: Path, work: Path) -> list[Row]:
    # 3.04 s. The model is unsure of it, so that saying why is timed as well.
    clip = data / "wlasl/videos/69530.mp4"
    commands = {
        "torch": ["-c", "import torch"],
        "help": ["-m", "signtext", "--help"],
        "clip": ["-m", "signtext", "translate", clip, "--format", "json"],
    }
    seconds, printed = {name: [] for name in commands}, {}
    for _ in range(1 + ROUNDS):
        for name, arguments in commands.items():
            began = time.perf_counter()
            printed[name] = subprocess.check_output(
                [sys.executable, *arguments], stderr=subprocess.PIPE
            )
            seconds[name].append(time.perf_counter() - began)
    median = {name: statistics.median(times[1:]) for name, times in seconds.items()}

    def row(name: str, title: str, target: str, accuracy: str) -> Row:
        theirs, ours = median["torch"], median[name]
        peer = '`python -c "import torch"`'
        return Row(title, peer, theirs, ours, "s", ours / theirs, f"at most {target}", accuracy)

    said = [segment["text"] for segment in json.loads(printed["clip"])["segments"]]
    same = said == [segment.text for segment in signtext.load().translate(clip)]
    agreement = f"{'the same text as' if same else 'OTHER TEXT than'} the Python API's"
    return [
        row("help", "`signtext --help`, whole process", "0.2x", ""),
        row("clip", "`signtext translate` on a 3-second clip, whole process", "2x", agreement),
    ]
