"""Write RWTH-BOSTON-104's tracked hands as one .npy a sentence, with a table for `prepare table`.

    python examples/boston104.py BOSTON104_FOLDER boston
    signtext prepare table boston/sentences.csv --sign-language ase --output corpus

The folder holds hands_condensed.csv, train_words.csv and test_words.csv, as published in
Udacity's AIND-Recognizer.
"""

import argparse
import csv
import random
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from signtext.core.errors import SigntextError
from signtext.formats.tables import Row, read_table
from signtext.system.atomic import atomic_path

FPS = 30
DEV_SHARE = 0.15
POSITIONS = ("left-x", "left-y", "right-x", "right-y", "nose-x", "nose-y")


def read_tracks(folder: Path) -> dict[str, np.ndarray]:
    """By video: frames x (left hand, right hand, nose) x (x, y), in pixels."""
    frames = defaultdict(list)
    rows = read_table(folder / "hands_condensed.csv", ("video", "frame", *POSITIONS))
    for row in sorted(rows, key=lambda row: int(row["frame"])):
        frames[row["video"]].append([row.number(name) for name in POSITIONS])
    return {video: np.array(points).reshape(-1, 3, 2) for video, points in frames.items()}


def read_sentences(path: Path) -> dict[str, list[Row]]:
    sentences = defaultdict(list)
    for row in read_table(path, ("video", "speaker", "word", "startframe", "endframe")):
        sentences[row["video"]].append(row)
    return sentences


def describe(track: np.ndarray) -> np.ndarray:
    """Frames x 24: where the hands are from the nose and from each other, and how they move."""
    hands = track[:, :2] - track[:, 2:]
    between = hands[:, 1] - hands[:, 0]
    # Tracking jitters by a pixel or two, which differences would magnify.
    padded = np.pad(track[:, :2], ((1, 1), (0, 0), (0, 0)), mode="edge")
    velocity = np.gradient((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4, axis=0)
    parts = (
        hands,
        np.linalg.norm(hands, axis=-1),
        np.arctan2(hands[..., 0], hands[..., 1]),  # Zero is straight down, far from the jump at pi.
        between,
        np.linalg.norm(between, axis=-1),
        velocity,
        np.linalg.norm(velocity, axis=-1),
        np.gradient(velocity, axis=0),
        np.gradient(np.linalg.norm(between, axis=-1)),
        track[:, 2] - np.median(track[:, 2], axis=0),
    )
    return np.concatenate([part.reshape(len(track), -1) for part in parts], axis=1)


def write(folder: Path, output: Path, seed: int) -> None:
    training, test = (read_sentences(folder / f"{name}_words.csv") for name in ("train", "test"))
    dev = random.Random(seed).sample(sorted(training), round(DEV_SHARE * len(training)))
    split = (
        dict.fromkeys(training, "train") | dict.fromkeys(dev, "dev") | dict.fromkeys(test, "test")
    )
    sentences = training | test
    features = {video: describe(track) for video, track in read_tracks(folder).items()}

    # Each signer is standardised by their own training sentences, and by nothing held out.
    by_signer = defaultdict(list)
    for video, words in sentences.items():
        if split[video] == "train":
            by_signer[words[0]["speaker"]].append(features[video])
    frames = {signer: np.concatenate(arrays) for signer, arrays in by_signer.items()}

    output.mkdir()
    with (output / "sentences.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "glosses", "gloss spans", "signer", "split", "fps"])
        for video, words in sentences.items():
            signer, name = words[0]["speaker"], f"{int(video):03}.npy"
            standard = (features[video] - frames[signer].mean(0)) / frames[signer].std(0)
            np.save(output / name, standard.astype(np.float32))
            glosses = " ".join(word["word"] for word in words)
            # A word's last frame is part of it.
            spans = [(int(word["startframe"]), int(word["endframe"]) + 1) for word in words]
            seconds = " ".join(f"{start / FPS:.3f}-{end / FPS:.3f}" for start, end in spans)
            table.writerow([name, glosses, seconds, signer, split[video], FPS])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--seed", type=int, default=0, help="chooses the dev sentences")
    arguments = parser.parse_args()
    if arguments.output.is_file() or any(arguments.output.glob("*")):
        sys.exit(f"error: {arguments.output} is not empty; choose another folder")
    try:
        with atomic_path(arguments.output.resolve()) as partial:
            write(arguments.folder, partial, arguments.seed)
    except SigntextError as error:
        sys.exit(f"error: {error}")
    print(arguments.output / "sentences.csv")


if __name__ == "__main__":
    main()
