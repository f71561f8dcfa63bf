"""Forced alignment against a corpus's true gloss spans, beside equal shares of each clip."""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

import signtext
from signtext.core.clip import Clip, Source, Span
from signtext.corpora.manifest import read_corpus
from signtext.translation.alignment import FITS_FROM
from signtext.translation.inputs import probe


def compared(found: Sequence[Span], true: Sequence[Span]) -> list[tuple[bool, float]]:
    """For each gloss: whether its midpoint is inside the true span, and their overlap (IoU)."""
    return [
        (
            low <= (a + b) / 2 <= high,
            max(0, min(b, high) - max(a, low)) / (max(b, high) - min(a, low)),
        )
        for (a, b), (low, high) in zip(found, true, strict=True)
    ]


def whole_file(clip: Clip, translator: signtext.Translator) -> Source:
    if clip.start or clip.end or clip.crop or clip.layout:
        raise SystemExit(f"{clip.id} is part of a file, and align takes whole ones")
    return clip.source(dense=translator.reads.kind == "dense")


def measure(translator: signtext.Translator, clips: Sequence[Clip]) -> None:
    vocabulary, rng = translator.model.vocabulary, random.Random(0)
    results, flagged, refused = defaultdict(list), defaultdict(list), 0
    for clip in clips:
        source, true = whole_file(clip, translator), clip.gloss_spans
        edges = np.linspace(0, probe(translator.description, source), len(true) + 1)
        results["Equal shares"] += compared(list(pairwise(edges)), true)
        try:
            segment = translator.align(source.path, clip.glosses, fps=source.fps)
        except signtext.SigntextError:
            refused += 1
            results["Aligned, refusals as misses"] += [(False, 0.0)] * len(true)
            continue
        scored = compared([(gloss.start, gloss.end) for gloss in segment.glosses], true)
        results["Aligned, refusals as misses"] += scored
        results["Aligned, without refusals"] += scored
        flagged["true glosses"] += [gloss.confidence < FITS_FROM for gloss in segment.glosses]
        flagged["true sentences"].append(segment.confidence < FITS_FROM)

        at, wrong = rng.randrange(len(true)), list(clip.glosses)
        wrong[at] = rng.choice([gloss for gloss in vocabulary.glosses if gloss not in wrong])
        segment = translator.align(source.path, wrong, fps=source.fps)
        flagged["wrong glosses"].append(segment.glosses[at].confidence < FITS_FROM)

    print(f"{len(clips)} sentences, of which align refused {refused}.")
    for name, rows in results.items():
        inside, overlap = np.mean(rows, 0)
        print(f"{name:28} midpoints inside {inside:.1%} of {len(rows)}, mean IoU {overlap:.2f}")
    for name, flags in flagged.items():
        print(f"Flagged as a bad fit: {np.mean(flags):.1%} of {len(flags)} {name}")


def main(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="dev")
    options = parser.parse_args()
    corpus = read_corpus(options.corpus)
    print(f"{options.model} on {corpus.info.name}, {options.split}.", *corpus.info.notes)
    measure(
        signtext.load(options.model), [c for c in corpus.splits[options.split] if c.gloss_spans]
    )
