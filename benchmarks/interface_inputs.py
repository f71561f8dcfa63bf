"""Inputs of any size for interfaces.py, made from the seven WLASL videos and How2Sign's text.

Long videos repeat packets without encoding them again. What exists already is kept.
"""

import csv
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import wraps
from itertools import cycle, islice, pairwise
from pathlib import Path

import av
import numpy as np

from signtext.core.clip import Source
from signtext.features.front_ends import front_end

FPS = 25
"""Of landmarks."""
WORDS = ("we", "wet", "whale", "what", "when", "write", "yes")


def kept(name: str):
    """The method writes the path that it is given, once. `name` is filled in with its arguments."""

    def decorate(write: Callable) -> Callable[..., Path]:
        @wraps(write)
        def made(self, *arguments):
            path = self.work / name.format(*arguments)
            done = path.with_name(f".{path.name}.done")
            if not done.exists():
                shutil.rmtree(path, ignore_errors=True)
                write(self, path, *arguments)
                done.touch()
            return path

        return made

    return decorate


class Inputs:
    def __init__(self, data: Path, work: Path) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.data, self.work = data, work
        self.videos = sorted((data / "wlasl/videos").glob("*.mp4"))

    @kept("piece-{}p{}.mp4")
    def piece(self, path: Path, height: int, fps: int) -> None:
        """The first video. At 60 fps, every other frame is a blend of its neighbours."""
        with av.open(self.videos[0], metadata_errors="replace") as source:
            frames = [frame.to_ndarray() for frame in source.decode(video=0)]
        if fps == 60:
            frames = [frame for a, b in pairwise(frames) for frame in (a, a // 2 + b // 2)]
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", fps, {"preset": "superfast"})
            stream.width, stream.height = height * 16 // 9, height
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "yuv420p")))
            container.mux(stream.encode())

    @kept("video-{}p{}-{}s.mp4")
    def video(self, path: Path, height: int, fps: int, seconds: int) -> None:
        pieces = self.videos if (height, fps) == (720, 30) else [self.piece(height, fps)]
        with av.open(path, "w") as container:
            stream, time = None, Fraction(0)
            for piece in cycle(pieces):
                with av.open(piece, metadata_errors="replace") as source:
                    video = source.streams.video[0]
                    stream = stream or container.add_stream_from_template(video)
                    shift = round(time / video.time_base)
                    time += video.frames / video.average_rate
                    for packet in source.demux(video):
                        if packet.size:
                            packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                            packet.stream = stream
                            container.mux(packet)
                if time >= seconds - 0.5:
                    return

    @kept("sign-{}.npy")
    def sign(self, path: Path, number: int) -> None:
        np.save(path, front_end("hands").read_whole(Source(self.videos[number]), FPS).values)

    def signs(self) -> Iterable[np.ndarray]:
        return cycle([np.load(self.sign(number)) for number in range(len(WORDS))])

    @kept("hands-{}s.npy")
    def hands(self, path: Path, seconds: int) -> None:
        """A second of rest follows each sign."""
        rest = np.full((FPS, 2, 21, 3), np.nan, np.float32)
        rows = (row for sign in self.signs() for row in (*sign, *rest))
        np.save(path, np.stack([*islice(rows, seconds * FPS)]))

    @kept("sentence-{}.npy")
    def sentence(self, path: Path, signs: int) -> None:
        np.save(path, np.concatenate([*islice(self.signs(), signs)]))

    def glosses(self, signs: int) -> str:
        return " ".join(islice(cycle(WORDS), signs)).upper()

    @kept("clips-{}")
    def clips(self, path: Path, count: int) -> None:
        """No two are the same, so that nothing is gained by remembering one."""
        path.mkdir()
        random = np.random.default_rng(0)
        for number, sign in enumerate(islice(self.signs(), count)):
            noisy = sign + random.normal(0, 0.0005, sign.shape)
            np.save(path / f"{number}.npy", noisy.astype(np.float32))

    @kept("clips-{}.csv")
    def table(self, path: Path, count: int) -> None:
        folder, words = self.clips(count).name, enumerate(islice(cycle(WORDS), count))
        rows = [(f"{folder}/{n}.npy", f"{word.title()}.", word.upper(), "dev") for n, word in words]
        write_table(path, ("file", "text", "glosses", "split"), rows)

    @kept("corpus-{}")
    def corpus(self, path: Path, count: int) -> None:
        languages = "--sign-language", "ase", "--written-language", "en"
        run("prepare", "table", self.table(count), "--output", path, *languages)

    def sentences(self) -> list[str]:
        lines = (self.data / "how2sign/train_text.tsv").read_text().splitlines()[1:]
        return [line.partition("\t")[2] for line in lines]

    @kept("text-{}.txt")
    def text(self, path: Path, lines: int) -> None:
        path.write_text("\n".join(islice(cycle(self.sentences()), lines)) + "\n")

    @kept("guesses-{}.txt")
    def guesses(self, path: Path, lines: int) -> None:
        """The text without every third word."""
        guessed = (re.sub(r"(\S+ \S+ )\S+ ", r"\1", line) for line in cycle(self.sentences()))
        path.write_text("\n".join(islice(guessed, lines)) + "\n")

    @kept("dictionary-{}.csv")
    def dictionary(self, path: Path, signs: int) -> None:
        """The text's commonest words, with three clips each, which do not show those words."""
        words = Counter(re.findall("[a-z]+", " ".join(self.sentences()).lower())).most_common(signs)
        folder = self.clips(3 * signs).name
        rows = [(words[n // 3][0], f"{folder}/{n}.npy") for n in range(3 * signs)]
        write_table(path, ("gloss", "media"), rows)

    @kept("features-{}.npy")
    def features(self, path: Path, steps: int) -> None:
        """Landmarks, spread over I3D's width."""
        rows = np.nan_to_num([*islice((row for sign in self.signs() for row in sign), steps)])
        spread = np.random.default_rng(0).normal(size=(rows[0].size, 1024))
        np.save(path, (rows.reshape(steps, -1) @ spread).astype(np.float32))

    @kept("dense-corpus-{}")
    def dense_corpus(self, path: Path, steps: int) -> None:
        texts, file = enumerate(self.sentences()[:200]), self.features(steps).name
        rows = [(n, file, text, "train" if n else "dev") for n, text in texts]
        write_table(table := path.with_suffix(".csv"), ("id", "file", "text", "split"), rows)
        run("prepare", "table", table, "--output", path)

    @kept("dense-model")
    def dense_model(self, path: Path) -> None:
        """Of the size of tarres2023, and all but untrained, so that it writes to its limit."""
        corpus = self.dense_corpus(20)
        changes = "training.steps=1", "training.dev_metric=bleu4", "subwords.size=300"
        settings = [part for change in changes for part in ("--set", change)]
        run("train", "tarres2023", "--corpus", corpus, "--output", path, *settings)


def write_table(path: Path, header: tuple[str, ...], rows: list[tuple]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def run(*arguments: object) -> None:
    command = [sys.executable, "-m", "signtext", *map(str, arguments)]
    subprocess.run(command, stdout=sys.stderr, check=True)
