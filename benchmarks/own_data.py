"""How much data the own-data recipe needs: its scores after so many hours of composed sentences.

Each sentence is rendered once and has no glosses, as a subtitled recording would be.

    python benchmarks/own_data.py COMPOSED_CORPUS WORK_FOLDER --hours 1 5
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

import signtext
from signtext.core.clip import Clip
from signtext.corpora.composing.dictionary import RATE, Dictionary
from signtext.corpora.composing.joining import join
from signtext.corpora.manifest import Corpus, read_corpus, write_corpus
from signtext.evaluation.evaluating import IGNORES_INPUT, evaluate
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train


def rendered(composed: Corpus, hours: float, folder: Path) -> Corpus:
    """Sentences from the same texts as the held-out ones."""
    texts = {clip.id.partition("-")[0] for clip in composed.splits["dev"]}
    lines = [clip for clip in composed.splits["train"] if clip.id.partition("-")[0] in texts]
    dictionary, rng = Dictionary.load(lines[0].dictionary), np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    clips: list[Clip] = []
    seconds = 0.0
    for line in (lines[index] for index in rng.permutation(len(lines))):
        if seconds >= hours * 3600:
            break
        hands, _ = join(dictionary, line.glosses, rng)
        media = folder / f"{len(clips)}.npy"
        if not media.exists():
            np.save(media, hands.astype(np.float16))
        clips.append(Clip(line.id, media, text=line.text))
        seconds += len(hands) / RATE
    splits = {
        split: [replace(clip, glosses=None, gloss_spans=None) for clip in composed.splits[split]]
        for split in ("dev", "test")
    }
    write_corpus(folder, composed.info, {"train": clips, **splits})
    return read_corpus(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 5])
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for hours in options.hours:
        corpus = rendered(read_corpus(options.corpus), hours, options.work / f"corpus-{hours:g}")
        model = options.work / f"model-{hours:g}"
        train(load_recipe("own-data"), corpus, model)
        result = evaluate(signtext.load(model).model, corpus, options.split)
        print(f"\n{hours:g} hours, {len(corpus.splits['train'])} sentences (composed)")
        for name, scores in result.scores.items():
            print(name, scores.as_text(), sep="\n")
        print("Ignores its input" if IGNORES_INPUT in result.notes else "Uses its input")
