"""Training without glosses, on corpora that are composed from isolated signs."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

import signtext
from benchmarks.accuracy.experiments import (
    scored,
    trained,
    with_interval,
    with_source_and_work,
    within,
)
from benchmarks.results import print_table
from signtext.bundle.description import read_description
from signtext.core.clip import Clip
from signtext.corpora.composing.dictionary import RATE, Dictionary
from signtext.corpora.composing.joining import join
from signtext.corpora.manifest import Corpus, read_corpus, write_corpus

HANDS = {"input": "hands", "training.dev_metric": "bleu4", "training.patience": 100}
# The paper's schedule, shrunk to the steps that there is time for.
TARRES = within(
    "training", steps=6000, warmup=400, cycle=0, dev_every=500, dev_beam=1, precision="auto"
)
TUNED = within("training", steps=2000, dev_every=200)
SEEDS, PROTOCOL = (1, 2, 3), ("--protocol", "tarres2023")
T5 = {"network.row_embedding": "parts"}
T5 |= within("training", steps=3000, batch=512, learning_rate=3e-3, dev_every=500, dev_beam=1)
ROWS = {
    "tarres2023": ("tarres2023", TARRES),
    "gloss-free": ("gloss-free", TUNED),
    "t5-small": ("pretrained-decoder", T5),
}


def first_reaching(folder, seconds, score):
    """The processor seconds to a dev score, with a run's time spread evenly over its steps."""
    history = read_description(folder).history
    steps = [scoring.step for scoring in history if scoring.dev_score >= score]
    return seconds * steps[0] / history[-1].step if steps else float("nan")


def without_glosses(parser: argparse.ArgumentParser) -> None:
    """Translation without glosses on a composed corpus (SOURCE)."""
    with_source_and_work(parser, ROWS)
    parser.add_argument("--oracle", default="synonyms", help="The rephraser at test time.")
    given, lines, seconds = parser.parse_args(), [], {}
    for name in given.only or ROWS:
        recipe, settings = ROWS[name]
        seconds[name] = trained(given.work / name, recipe, given.source, HANDS | settings)
        options = [*PROTOCOL, "--oracle", given.oracle]
        scores = scored(given.work / name, given.source, "test", *options)["scores"]
        [oracle] = [row for label, row in scores.items() if "oracle" in label]
        cells = [
            with_interval(row, m) for row in (scores["text"], oracle) for m in ("bleu4", "rbleu")
        ]
        swapped = scores["text, inputs swapped"]["bleu4"]
        lines.append([name, *cells, f"{swapped:.1f}", f"{seconds[name] / 60:.0f}"])
    header = ["BLEU", "rBLEU", "Oracle BLEU", "Oracle rBLEU", "Swapped BLEU", "Core-minutes"]
    print_table(["Composed test", *header], lines)
    print(scores["text"]["signature"], oracle["signature"], sep="\n")
    if given.only:
        return
    best = max(each.dev_score for each in read_description(given.work / "tarres2023").history)
    for name in ("tarres2023", "gloss-free"):
        taken = first_reaching(given.work / name, seconds[name], best)
        print(f"{name} reached dev BLEU {best:.2f} after {taken:.0f} processor seconds")


def with_paraphrases(parser: argparse.ArgumentParser) -> None:
    """`gloss-free` on a composed corpus (SOURCE), with and without paraphrases, by seed."""
    sides = ["without", "with"]
    with_source_and_work(parser, sides)
    parser.add_argument("paraphrases", type=Path, help="From `signtext rephrase SOURCE`.")
    given, lines = parser.parse_args(), []
    for side in given.only or sides:
        added, runs = {"paraphrases": given.paraphrases} if side == "with" else {}, []
        for seed in SEEDS:
            folder = given.work / f"{side}-paraphrases-{seed}"
            trained(folder, "gloss-free", given.source, HANDS | TUNED | added | {"seed": seed})
            runs.append(scored(folder, given.source, "test", *PROTOCOL)["scores"]["text"])
        bleu, rbleu = ([run[metric] for run in runs] for metric in ("bleu4", "rbleu"))
        lines.append([side, *bleu, fmean(bleu), *rbleu, fmean(rbleu)])
    header = [f"{metric} {seed}" for metric in ("BLEU", "rBLEU") for seed in (*SEEDS, "mean")]
    print_table(["Paraphrases", *header], lines)
    print(runs[0]["signature"])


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


def own_data(parser: argparse.ArgumentParser) -> None:
    """The scores of the own-data recipe after so many hours of composed sentences.

    Each sentence is rendered once and has no glosses, as a subtitled recording would be.
    """
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 5])
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for hours in options.hours:
        corpus = rendered(read_corpus(options.corpus), hours, options.work / f"corpus-{hours:g}")
        model = options.work / f"model-{hours:g}"
        result = signtext.evaluate(signtext.train("own-data", corpus, model), corpus, options.split)
        print(f"\n{hours:g} hours, {len(corpus.splits['train'])} sentences (composed)")
        print(result)
