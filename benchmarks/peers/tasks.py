"""What every side learns from: the same clips, cut into the same subwords."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from benchmarks.inputs import Inputs
from signtext.bundle.vocabulary import Vocabulary, Writing
from signtext.core.clip import Clip
from signtext.core.features import FrontEndSettings
from signtext.corpora.dataset import ClipReader
from signtext.corpora.manifest import read_corpus
from signtext.features.store import FeatureStore
from signtext.metrics.scoring import score_text
from signtext.text.subwords import END, UNKNOWN, Subwords
from signtext.text.truecasing import Truecaser
from signtext.training.data import training_data
from signtext.training.recipe import load_recipe

ROW_WIDTH, _FPS = 1024, 24
_WORDS, _DISTINCT_CLIPS, _DEV_CLIPS = 7000, 1152, 32
# As How2Sign's test sentences at 24 rows a second: a mean of 159 rows and 18 words.
_MEAN_ROWS, _SPREAD_OF_ROWS, _FEWEST_ROWS, _MOST_ROWS, _ROWS_A_WORD = 159, 130, 25, 1024, 9


@dataclass(frozen=True)
class Task:
    train: list[Clip]
    dev: list[Clip]
    reader: ClipReader
    vocabulary: Vocabulary
    folder: Path
    """For the peers: train and dev as lines of subwords, each written as its number."""

    def target(self, clip):
        return self.vocabulary.writing.subwords.encode(clip.text)

    def text_of(self, line):
        numbers = [UNKNOWN if piece == "<unk>" else int(piece) for piece in line.split()]
        return self.vocabulary.writing.decode(numbers)

    def written(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        pieces = [str(piece) for piece in range(END + 1, len(self.vocabulary.writing.subwords))]
        numbered = {piece: n for n, piece in enumerate(["<pad>", "<unk>", "<s>", "</s>", *pieces])}
        (self.folder / "pieces.json").write_text(json.dumps(numbered))
        files = {"pieces.txt": pieces}
        for split, clips in (("train", self.train), ("dev", self.dev)):
            files[f"{split}.src"] = map(self._source_line, clips)
            files[f"{split}.trg"] = (_line(self.target(clip)) for clip in clips)
        for name, lines in files.items():
            (self.folder / name).write_text("".join(f"{line}\n" for line in lines))
        return self

    def _source_line(self, clip):
        if clip.features:
            return clip.features.name
        return _line(self.vocabulary.writing.encode_glosses(clip.glosses))


def _line(tokens):
    return " ".join("<unk>" if token == UNKNOWN else str(token) for token in tokens[:-1])


def phoenix(options):
    return read_corpus(Inputs(options.data, options.work).phoenix())


def bleu(texts, clips, corpus):
    references = [clip.text for clip in clips]
    return score_text(texts, references, corpus.info.protocol, only="bleu4").values["bleu4"]


def gloss_task(options):
    corpus = phoenix(options)
    store = FeatureStore.of_corpus(corpus.folder, None)
    data = training_data(load_recipe("gloss-to-text"), corpus, store, torch.device("cpu"))
    folder = options.work / "glosses"
    return Task(data.train, data.dev, data.reader, data.vocabulary, folder).written()


def feature_task(options):
    """Synthetic: each word shows as its own noisy row for a while. A long epoch repeats clips."""
    folder, rng = options.work / "features", np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    words = [f"w{number}" for number in range(_WORDS - END - 1)]
    signs = rng.standard_normal((len(words), ROW_WIDTH), np.float32)
    zipf = 1 / np.arange(1, len(words) + 1)
    shape = (_MEAN_ROWS / _SPREAD_OF_ROWS) ** 2
    lengths = rng.gamma(shape, _MEAN_ROWS / shape, _DEV_CLIPS + _DISTINCT_CLIPS)
    made = []
    for number, rows in enumerate(lengths.clip(_FEWEST_ROWS, _MOST_ROWS).astype(int)):
        said = rng.choice(len(words), max(1, rng.poisson(rows / _ROWS_A_WORD)), p=zipf / zipf.sum())
        path = folder / f"{number}.npy"
        if not path.exists():
            noise = np.random.default_rng(number).standard_normal((rows, ROW_WIDTH), np.float32)
            np.save(path, (signs[said[np.arange(rows) * len(said) // rows]] + noise) / 4)
        made.append({"text": " ".join(words[word] for word in said), "features": path})
    count = options.epoch_of or _DISTINCT_CLIPS
    order = [*range(_DEV_CLIPS), *(_DEV_CLIPS + np.arange(count) % _DISTINCT_CLIPS)]
    clips = [Clip(str(id), fps=_FPS, **made[index]) for id, index in enumerate(order)]
    writing = Writing(Subwords.learn(words, "word", _WORDS), Truecaser({}, False))
    store = FeatureStore.of_corpus(folder, None)
    reader = ClipReader(FrontEndSettings("dense", _FPS, ROW_WIDTH), store)
    train, dev = clips[_DEV_CLIPS:], clips[:_DEV_CLIPS]
    return Task(train, dev, reader, Vocabulary(writing=writing), folder).written()
