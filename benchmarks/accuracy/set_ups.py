"""Every set-up from landmarks on CopyCat, on sentences that it was trained on and on ten others.

Each row is trained until its dev BLEU-4 stops improving. Run the command again to resume.
"""

import argparse
from pathlib import Path
from statistics import fmean

import sacrebleu

import signtext
from benchmarks.accuracy.camgoz2018 import END_TO_END, RECOGNISER, small
from benchmarks.accuracy.experiments import (
    add_changes,
    add_only,
    cost_of,
    trained,
    with_interval,
    within,
)
from benchmarks.copycat import copycat_corpus, known_and_unseen
from benchmarks.results import kept, print_table
from benchmarks.running import add_data_and_work, in_new_process
from signtext.bundle.description import read_description
from signtext.corpora.manifest import Corpus
from signtext.formats.hashing import content_hash

MOST_STEPS = 20_000
MARKS = {"known": 80, "unseen": 50}


def to_the_end(dev_every=100):
    """The rate is constant, since a cosine needs to know the last step. The EMA smooths it."""
    stopping = {"steps": MOST_STEPS, "dev_every": dev_every, "patience": 3, "dev_metric": "bleu4"}
    rate = {"schedule": "constant", "warmup": 100, "cycle": 0, "averaging": 0.99}
    return within("training", **stopping, **rate, dev_beam=1, precision="auto")


HANDS = {"input": "hands"} | within("training", vary_clips=True, input_noise=0.2) | to_the_end()
RECURRENT = small(batch=32, steps=MOST_STEPS)
S2T = RECURRENT | END_TO_END | {"network.feed_forward": 384} | HANDS
# CopyCat has no gloss spans, so the recogniser learns by CTC.
CASCADE = RECOGNISER | {"network.gloss_head": "ctc", "training.sentences": 32} | HANDS
CASCADE |= {"training.drills": 0} | within("cascade", **RECURRENT | to_the_end())
TUNED = HANDS | {"network.row_embedding": "parts"}
TUNED |= within("training", batch=512, learning_rate=3e-3)
# The two language models get the same encoder, batches and rates.
PRETRAINED = TUNED | within("training", batch=256, warmup=50)
ROWS = {
    "s2t-no-attention": ("camgoz2018-s2t", S2T | {"network.attention": "none"}),
    "s2t-bahdanau": ("camgoz2018-s2t", S2T | {"network.attention": "bahdanau"}),
    "s2t-luong": ("camgoz2018-s2t", S2T | {"network.attention": "luong"}),
    "s2g-g2t": ("camgoz2018-s2g-g2t", CASCADE),
    "s2g2t": ("camgoz2018-s2g2t", CASCADE),
    "tarres2023": ("tarres2023", HANDS | to_the_end(dev_every=200) | {"training.warmup": 400}),
    "gloss-free": ("gloss-free", TUNED),
    "pretrained-decoder": ("pretrained-decoder", PRETRAINED),
    "decoder-only": ("decoder-only", PRETRAINED),
}


def scores_of(folder: Path, data: Path, work: Path, split: str) -> dict[str, dict]:
    model, parts = signtext.load(folder), known_and_unseen(copycat_corpus(data, work, unseen=False))
    scores = {}
    for name, part in zip(MARKS, parts, strict=True):
        result = signtext.evaluate(model, part, split)
        exact = fmean(each.hypothesis == each.reference for each in result.sentences)
        scores[name] = result.as_json()["scores"] | {"exact": exact}
    return scores


def best_by_heart(corpus: Corpus, split: str) -> float:
    """BLEU-4 on the unseen sentences for an oracle that writes the nearest training sentence."""
    learnt = sorted({clip.text for clip in corpus.splits["train"]})
    wanted = [clip.text for clip in known_and_unseen(corpus)[1].splits[split]]
    nearest = {
        text: max(learnt, key=lambda other: sacrebleu.sentence_bleu(other, [text]).score)
        for text in set(wanted)
    }
    return sacrebleu.corpus_bleu([nearest[text] for text in wanted], [wanted]).score


def steps_taken(folder: Path) -> str:
    """Of each network. One that reached the limit may still have been improving."""
    description = read_description(folder)
    last = {scoring.stage: scoring.step for scoring in description.history}.values()
    limits = [description.recipe.get(f"{stage}training.steps") for stage in ("", "cascade.")]
    pairs = zip(last, limits, strict=False)
    return " + ".join(f"{step:,}{' (limit)' * (step == most)}" for step, most in pairs)


def main(parser: argparse.ArgumentParser) -> None:
    add_data_and_work(parser)
    add_only(parser, ROWS)
    parser.add_argument("--split", choices=["dev", "test"], default="dev", help="Which signer.")
    given, signatures = add_changes(parser).parse_args(), set()
    changes = dict(given.set)
    corpus = copycat_corpus(given.data, given.work, unseen=False)

    def line(name):
        folder, (recipe, settings) = given.work / name, ROWS[name]
        seconds = trained(folder, recipe, corpus.folder, settings | changes)
        # Scoring has a process of its own, since the next row's peak memory starts from ours.
        scores = kept(
            given.work / f"{name}.{given.split}.json",
            content_hash(folder),
            lambda: in_new_process(scores_of, folder, given.data, given.work, given.split),
        )
        cells = []
        for part in scores.values():
            signatures.add(part["text"]["signature"])
            swapped = part["text, inputs swapped"]["bleu4"]
            cells += [
                with_interval(part["text"], "bleu4"),
                f"{swapped:.1f}",
                f"{part['exact']:.0%}",
            ]
        met = all(scores[part]["text"]["bleu4"] >= mark for part, mark in MARKS.items())
        cost = f"{seconds / 60:.1f}", f"{cost_of(folder)['megabytes']:,.0f}"
        return [name, *cells, "yes" if met else "no", steps_taken(folder), *cost]

    header = [f"CopyCat {given.split}"]
    header += [cell for part in MARKS for cell in (f"BLEU-4, {part}", "Swapped", "Exact")]
    header += ["Meets {known} and {unseen}".format(**MARKS), "Steps", "Core-minutes", "Peak MB"]
    print_table(header, map(line, given.only or ROWS))
    oracle = best_by_heart(corpus, given.split)
    print(f"An oracle that only memorises has BLEU-4 {oracle:.1f} on the unseen sentences.")
    print(*sorted(signatures), "The English was written from the glosses by rule.", sep="\n")
