"""WER on each of CopyCat's six signers, after training on the other five.

There is no dev set, so the last weights are scored. Run the command again to resume.
"""

import argparse
import sys
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from statistics import fmean

import signtext
from benchmarks.accuracy.experiments import add_only, within
from benchmarks.accuracy.set_ups import TUNED
from benchmarks.copycat import copycat_corpus, glosses_in
from benchmarks.results import print_table
from benchmarks.running import add_data_and_work
from signtext.metrics.scoring import score_glosses
from signtext.system.process import keep_freed_memory

# Each row: its recipe, what it changes, and how the glosses are read from its output.
ROWS = {
    "attention": (
        "gloss-free",
        TUNED | within("training", steps=600, schedule="cosine"),
        lambda sentence: glosses_in(sentence.hypothesis),
    ),
    "ctc": ("ctc", {"input": "hands"}, attrgetter("glosses")),
}


def main(parser: argparse.ArgumentParser) -> None:
    add_data_and_work(parser)
    given = add_only(parser, ROWS).parse_args()
    keep_freed_memory()  # The `train` command does this too.
    corpus = copycat_corpus(given.data, given.work)
    clips = [*chain(*corpus.splits.values())]
    signers = sorted({clip.signer for clip in clips})

    def wer(name: str, signer: str) -> float:
        recipe, settings, glosses_of = ROWS[name]
        train = [clip for clip in clips if clip.signer != signer]
        test = [clip for clip in clips if clip.signer == signer]
        fold = replace(corpus, splits={"train": train, "dev": [], "test": test})
        folder = given.work / f"{name}-without-{signer}"
        model = signtext.train(recipe, fold, folder, settings=settings)
        sentences = signtext.evaluate(model, fold, "test", resamples=0).sentences
        true = {clip.id: clip.glosses for clip in test}
        scores = score_glosses([*map(glosses_of, sentences)], [true[s.id] for s in sentences])
        print(folder.name, scores, sep="\n", file=sys.stderr)
        return scores.values["wer"]

    def line(name: str) -> list[object]:
        errors = [wer(name, signer) for signer in signers]
        return [name, *errors, fmean(errors)]

    print_table(["WER, leaving out", *signers, "Mean"], map(line, given.only or ROWS))
