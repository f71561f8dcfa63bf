"""Lowercase a text, restore its capitals with each truecaser, and count the words that are wrong.

Both files are tables with a SENTENCE column, as How2Sign's are.
"""

import argparse
import re
import time
from collections.abc import Callable
from pathlib import Path

from sacrebleu import corpus_bleu

from signtext.formats.tables import read_table
from signtext.text.truecasing import PackageTruecaser, Truecaser


def sentences(path: Path) -> list[str]:
    return [row["SENTENCE"] for row in read_table(path, ["SENTENCE"])]


def starts_and_i(text: str) -> str:
    return Truecaser({}, capital_starts=True).restore(re.sub(r"\bi\b", "I", text))


def wrong_words(restored: list[str], lines: list[str]) -> int:
    """Compares runs of letters and digits, so that respaced punctuation is no error."""
    wrong = 0
    for ours, line in zip(restored, lines, strict=True):
        characters = "".join(re.findall(r"\w", ours))
        for word in re.findall(r"\w+", line):
            wrong += not characters.startswith(word)
            characters = characters[len(word) :]
    return wrong


def main(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", type=Path)
    parser.add_argument("held_out", type=Path)
    given = parser.parse_args()
    train, lines = sentences(given.train), sentences(given.held_out)
    start = time.process_time()
    learnt = Truecaser.learn(train)
    print(f"learnt from {len(train)} sentences in {time.process_time() - start:.2f} s of CPU")
    package = PackageTruecaser()
    casers: dict[str, Callable[[str], str]] = {
        'starts and "I"': starts_and_i,
        learnt.name: learnt.restore,
        package.name: package.restore,
    }
    print(f"{len(lines)} sentences, {len(' '.join(lines).split())} words")
    baseline = None
    for name, restore in casers.items():
        restored = [restore(line.lower()) for line in lines]
        wrong = wrong_words(restored, lines)
        baseline = baseline or wrong
        bleu = corpus_bleu(restored, [lines]).score
        print(f"{name:<22}{wrong:6} wrong  {wrong / (baseline or 1) - 1:+7.1%}  BLEU {bleu:.2f}")
