"""Video to text, beside pose-format's extractor on the same videos in the same run.

    python benchmarks/video.py VIDEO...

signtext is timed from the file to the text. The peer is timed from decoded frames to landmarks,
so neither its decoding nor any translation counts against it. Both are warmed up first.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

import signtext
from signtext.core.clip import Source
from signtext.features.front_ends import front_end
from signtext.runtime.threads import usable_cores

PEER_PACKAGES = ["pose-format==0.15.0", "mediapipe==0.10.21", "av"]
PEER_SCRIPT = """
import json, sys, time
import av
from pose_format.utils.holistic import load_holistic

def extract(path, limit=None):
    with av.open(path, metadata_errors="replace") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)][:limit]
    height, width, _ = frames[0].shape
    start = time.perf_counter()
    pose = load_holistic(frames, width=width, height=height)
    return len(pose.body.data), time.perf_counter() - start

extract(sys.argv[1], 10)
frames, seconds = map(sum, zip(*map(extract, sys.argv[1:])))
print(json.dumps([frames, seconds]))
"""


def peer_python(folder: Path) -> Path:
    """The peer needs numpy 1, Python 3.12 or older and libGL, so it has its own environment."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True)
    return python


def time_peer(python: Path, videos: list[Path]) -> tuple[int, float]:
    result = subprocess.run([python, "-c", PEER_SCRIPT, *videos], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"pose-format failed:\n{result.stderr}")
    frames, seconds = json.loads(result.stdout.splitlines()[-1])
    return frames, seconds


def time_ours(work: Callable[[Path], object], videos: list[Path]) -> float:
    start = time.perf_counter()
    for video in videos:
        work(video)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", nargs="+", type=Path, help="short 1280 x 720 videos")
    parser.add_argument("--rounds", type=int, default=3, help="each side's best one is reported")
    parser.add_argument("--peer", type=Path, default=user_cache_path("signtext") / "pose-format")
    parser.add_argument("--landmarks", choices=["hands", "holistic"], help="stop before the text")
    arguments = parser.parse_args()
    videos = [video.resolve() for video in arguments.videos]

    if arguments.landmarks:
        reader = front_end(arguments.landmarks)
        name, work = arguments.landmarks, lambda v: reader.read_whole(Source(v), reader.rate)
    else:
        name, work = "text", signtext.load("asl").translate
    python = peer_python(arguments.peer)
    work(videos[0])
    rounds = [
        (*time_peer(python, videos), time_ours(work, videos)) for _ in range(arguments.rounds)
    ]
    frames, theirs, ours = map(min, zip(*rounds, strict=True))

    print(f"{len(videos)} videos, {frames} frames, {usable_cores()} cores")
    print(f"{'pose-format, frames to landmarks':34}{frames / theirs:7.1f} frames/s")
    print(f"{f'signtext, video to {name}':34}{frames / ours:7.1f} frames/s")
    print(f"{'ratio':34}{theirs / ours:7.2f}x")


if __name__ == "__main__":
    main()
