"""A frame CNN trained end to end, on videos that are drawn from CopyCat's landmarks.

These are drawings of hands, and no recordings. They show whether the path from pixels to text
generalises to a new signer, and nothing about real pictures. Run the command again to resume.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy.camgoz2018 import small
from benchmarks.accuracy.experiments import add_changes, scored, trained, with_interval, within
from benchmarks.copycat import copycat_corpus, known_and_unseen
from benchmarks.results import print_table
from benchmarks.running import add_data_and_work
from signtext.core.clip import Clip
from signtext.corpora.composing.distortion import varied
from signtext.corpora.manifest import INFO_FILE, Corpus, read_corpus, write_corpus
from signtext.features.hand_geometry import palm_centre
from signtext.features.hands import bridge_gaps, canonical, hands_beside_face, signing_centre

SIZE, FPS, COPIES = 64, 7.5, 4
PALMS_ACROSS, ENLARGED = 12, 2
# OpenCV takes positions in sixteenths of a pixel.
_SHIFT = 4
_FINGERS = [[0, *range(first, first + 4)] for first in range(1, 21, 4)]
_COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255)]

SETTINGS = small(batch=16, steps=1200) | {"rate": FPS}
SETTINGS |= within("network", attention="luong", row_embedding="standardised")
SETTINGS |= within("backbone", name="test_resnet.r160_in1k", size=SIZE)
SETTINGS |= within("network", rows_per_step=2, convolutions=1, feed_forward=384, dropout=0.05)
SETTINGS |= within("training", vary_clips=True, dev_every=100, dev_beam=1)


def drawn(raw: np.ndarray) -> np.ndarray:
    """Frames centred on the signing, with the hands enlarged so that fingers can be told apart."""
    hands = bridge_gaps(canonical(raw))
    centres = palm_centre(hands)[:, :, None]
    points = centres - signing_centre(hands) + ENLARGED * (hands[..., :2] - centres)
    points = (points / PALMS_ACROSS + 0.5) * (SIZE << _SHIFT)
    frames = np.zeros((len(points), SIZE, SIZE, 3), np.uint8)
    for frame, both in zip(frames, points, strict=True):
        # The other hand is darker, and lies behind the dominant one.
        for hand, light in zip(both[::-1], (0.5, 1), strict=True):
            for finger, colour in zip(_FINGERS, _COLOURS, strict=True):
                if np.isfinite(line := hand[finger]).all():
                    shade = [light * each for each in colour]
                    lines = [line.astype(np.int32)]
                    cv2.polylines(frame, lines, False, shade, 1, cv2.LINE_AA, _SHIFT)
    return frames


def drawn_corpus(landmarks: Corpus, folder: Path) -> Corpus:
    """Training has several copies of each clip, as other signers would have made it."""
    if (folder / INFO_FILE).exists():
        return read_corpus(folder, folder.parent)
    (videos := folder.with_name(f"{folder.name}-videos")).mkdir(exist_ok=True)
    rng = np.random.default_rng(0)

    def filmed(clip: Clip, copy: int) -> Clip:
        raw = np.load(clip.media)
        raw = hands_beside_face(varied(raw, None, rng)) if copy else raw
        path, step = videos / f"{clip.id}-{copy}.avi", round(clip.fps / FPS)
        video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), FPS, (SIZE, SIZE))
        for frame in drawn(raw)[copy % step :: step]:
            video.write(frame)
        video.release()
        return replace(clip, id=path.stem, media=path, fps=None)

    splits = {
        split: [filmed(c, copy) for c in clips for copy in range(COPIES if split == "train" else 1)]
        for split, clips in landmarks.splits.items()
    }
    notes = (*landmarks.info.notes, "The videos were drawn from landmarks.")
    write_corpus(folder, replace(landmarks.info, name="CopyCat, drawn", notes=notes), splits)
    return read_corpus(folder, folder.parent)


def main(parser: argparse.ArgumentParser) -> None:
    add_data_and_work(parser)
    parser.add_argument("--split", choices=["dev", "test"], default="dev", help="Which signer.")
    given = add_changes(parser).parse_args()
    corpus = drawn_corpus(
        copycat_corpus(given.data, given.work, unseen=False), given.work / "drawn"
    )
    folder = given.work / "frame-cnn"
    seconds = trained(folder, "camgoz2018-s2t", corpus.folder, SETTINGS | dict(given.set))
    lines = []
    for name, part in zip(("known", "unseen"), known_and_unseen(corpus), strict=True):
        if not ((own := given.work / f"drawn-{name}") / INFO_FILE).exists():
            write_corpus(own, part.info, part.splits)
        scores = scored(folder, own, given.split)["scores"]
        swapped = scores["text, inputs swapped"]["bleu4"]
        lines.append([name, with_interval(scores["text"], "bleu4"), f"{swapped:.1f}"])
    print_table([f"Drawn CopyCat {given.split}", "BLEU-4", "Swapped"], lines)
    print(scores["text"]["signature"], f"Training took {seconds / 60:.0f} core-minutes.", sep="\n")
