"""Video to subtitles, and to landmarks at every frame, beside pose-format's extractor.

signtext is timed from the file. The peer is timed from decoded frames to landmarks, so neither its
decoding nor any translation counts against it. Both are warmed up, and the best round counts.

The peer runs as it does by default, and again with a worker for each core, which it warns is not
thread-safe: each worker then tracks its own share of the frames.
"""

import csv
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np

import signtext
from benchmarks.peers.comparing import Row, environment
from signtext.core.clip import Source
from signtext.features.front_ends import front_end
from signtext.formats.poses import skeleton
from signtext.formats.transcripts import render

ROUNDS = 2
PACKAGES = ["pose-format==0.15.0", "mediapipe==0.10.21", "av"]
PEER = """
import json, sys, time
from pathlib import Path
import av
from pose_format.utils.holistic import load_holistic

folder, workers, *videos = sys.argv[1:]

def extract(path, limit=None):
    with av.open(path, metadata_errors="replace") as video:
        fps = float(video.streams.video[0].average_rate)
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)][:limit]
    height, width, _ = frames[0].shape
    start = time.perf_counter()
    pose = load_holistic(frames, fps, width, height, pose_workers=int(workers))
    seconds = time.perf_counter() - start
    with (Path(folder) / f"{Path(path).stem}.pose").open("wb") as file:
        pose.write(file)
    return len(frames), seconds

extract(videos[0], 10)
print(json.dumps([*map(sum, zip(*map(extract, videos)))]))
"""
PARTS = {"body": skeleton.BODY, "face": skeleton.FACE, "hands": skeleton.HANDS}


def peer_speed(python: Path, videos: list[Path], folder: Path, workers: int) -> tuple[int, float]:
    """Frames and seconds. Leaves a .pose for each video in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [python, "-c", PEER, folder, str(workers), *videos]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"pose-format, which needs libGL, failed:\n{result.stderr}")
    return tuple(json.loads(result.stdout.splitlines()[-1]))


def timed(work: Callable[[Path], object], videos: list[Path]) -> tuple[float, list]:
    start = time.perf_counter()
    results = [work(video) for video in videos]
    return time.perf_counter() - start, results


def frame_rate(video: Path) -> float:
    with av.open(video, metadata_errors="replace") as container:
        return float(container.streams.video[0].average_rate)


def words_right(said: list[str], videos: list[Path], data: Path) -> str:
    with (data / "wlasl/clips.tsv").open() as table:
        glosses = {row["id"]: row["gloss"] for row in csv.DictReader(table, delimiter="\t")}
    pairs = zip(said, videos, strict=True)
    right = sum(text.split()[-1].strip(".?").lower() == glosses[v.stem] for text, v in pairs)
    return f"{right} of {len(videos)} guesses right (3 are training clips); the peer has no text"


def agreement(ours: np.ndarray, theirs: np.ndarray) -> str:
    """A point that only the peer found counts as infinitely far."""
    gaps = np.nan_to_num(np.linalg.norm((ours - theirs)[..., :2], axis=-1), nan=np.inf)
    found = np.isfinite(theirs[..., 0])
    medians = [f"{name} {np.median(gaps[:, p][found[:, p]]):.2%}" for name, p in PARTS.items()]
    share = np.isfinite(ours[..., 0])[found].mean()
    return f"median gap, of the width: {', '.join(medians)}; {share:.1%} of its points found"


def video(options) -> Iterator[Row]:
    data, work = options.data, options.work
    videos = sorted((data / "wlasl/videos").glob("*.mp4"))[: options.videos]
    python, poses = environment(work, "pose-format", PACKAGES), work / "poses"
    translator, holistic = signtext.load("asl", "cpu"), front_end("holistic")
    rates = {video.stem: frame_rate(video) for video in videos}

    def subtitles(video: Path) -> str:
        # Subtitles hold no alternatives, so the command line asks for none either.
        segments = translator.translate(video, alternatives=False)
        return render(segments, "srt", input=video.name, guess=True)

    def landmarks(path: Path) -> np.ndarray:
        return holistic.read_whole(Source(path), rates[path.stem]).values

    subtitles(videos[0]), landmarks(videos[0])
    peers = {n: "pose-format" + f", {n} workers" * (n > 1) for n in (1, options.cores)}
    seconds: dict[object, list[float]] = {side: [] for side in (*peers, subtitles, landmarks)}
    results = {}
    for _ in range(options.rounds or ROUNDS):
        for workers in peers:
            frames, taken = peer_speed(python, videos, poses / str(workers), workers)
            seconds[workers].append(taken)
        for side in (subtitles, landmarks):
            taken, results[side] = timed(side, videos)
            seconds[side].append(taken)

    def row(name: str, side: object, workers: int, target: float | None, accuracy: str) -> Row:
        theirs, ours = frames / min(seconds[workers]), frames / min(seconds[side])
        return Row(name, peers[workers], theirs, ours, "frames/s", ours / theirs, accuracy, target)

    def gaps(workers: int) -> str:
        theirs = [landmarks(poses / str(workers) / f"{video.stem}.pose") for video in videos]
        return agreement(np.concatenate(results[landmarks]), np.concatenate(theirs))

    right = words_right(results[subtitles], videos, data)
    for n in peers:
        yield row("720p video to subtitles with `asl`", subtitles, n, 7 if n == 1 else 5, right)
    for n in peers:
        yield row(
            "Body, hands and face at every frame", landmarks, n, 2.5 if n == 1 else None, gaps(n)
        )
