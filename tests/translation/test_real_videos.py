import csv
from fractions import Fraction

import av
import numpy as np
import pytest

import signtext

pytestmark = pytest.mark.slow

TRAIN_AND_DEV = ("69527", "69529", "69532", "69530", "69531", "69546")
FPS = Fraction(30000, 1001)


def copies(frames, hands):
    """Each as (frames, rate). The portrait crop is 3:4, centred on the hands."""
    height, width = frames[0].shape[:2]
    across, middle = height * 3 // 4, (np.nanmin(hands[..., 0]) + np.nanmax(hands[..., 0])) / 2
    left = int(np.clip(middle * width - across / 2, 0, width - across))
    ticks = np.arange(0, float(len(frames) / FPS), 1 / 15)
    return {
        "mirrored": ([frame[:, ::-1] for frame in frames], FPS),
        "15 fps": ([frames[min(len(frames) - 1, round(t * float(FPS)))] for t in ticks], 15),
        "portrait": ([frame[:, left : left + across] for frame in frames], FPS),
    }


def write(path, frames, rate):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "18"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "rgb24")))
        container.mux(stream.encode())
    return path


def test_videos_and_their_copies_give_the_sign_of_their_stored_landmarks(data, tmp_path):
    translator = signtext.load("asl")

    def signs(path, **options):
        segments = translator.translate(path, **options)
        return [gloss.gloss.lower() for segment in segments for gloss in segment.glosses]

    with (data / "wlasl/clips.tsv").open() as table:
        clips = [row for row in csv.DictReader(table, delimiter="\t") if row["id"] in TRAIN_AND_DEV]
    results, uncropped = {}, []
    for clip in clips:
        hands = np.load(data / "wlasl" / clip["shard"])["hands"][int(clip["start"]) :]
        hands = np.where(hands == -32768, np.nan, hands / 1024)[: int(clip["frames"])]
        np.save(tmp_path / "stored.npy", hands)
        stored = signs(tmp_path / "stored.npy", fps=float(FPS))
        video = data / f"wlasl/videos/{clip['id']}.mp4"
        with av.open(video) as container:
            assert container.streams.video[0].average_rate == FPS
            frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        found = {"original": signs(video)}
        for name, copy in copies(frames, hands).items():
            found[name] = signs(write(tmp_path / "copy.mp4", *copy))
        print(f"{clip['gloss']}: stored {stored}, {found}")
        if np.nanmax(hands[..., 0]) - np.nanmin(hands[..., 0]) <= 3 / 4 * 9 / 16:
            uncropped.append(found["portrait"] == found["original"])
        for name, each in found.items():
            results.setdefault(name, []).append((each == stored != [], each == [clip["gloss"]]))
    counts = {name: np.sum(pairs, 0) for name, pairs in results.items()}
    for name, (same, right) in counts.items():
        print(f"{name}: {same} of {len(clips)} the same, {right} right")
    assert min(counts[name][0] for name in ("original", "mirrored", "15 fps")) >= 5
    # One signer's hands span more than any portrait frame of this height holds.
    assert uncropped == [True] * 5
    assert counts["portrait"][0] >= 4
