"""Single signs as a user would give them: each clip through `translate`, all signs competing.

python benchmarks/single_signs.py SINGLE_SIGNS_CORPUS --split dev
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import signtext
from signtext.core.clip import Clip
from signtext.corpora.manifest import read_corpus
from signtext.features.front_ends import front_end


@dataclass(frozen=True)
class Answer:
    exact: bool
    right: bool
    """The likeliest gloss is the label or its twin."""
    sure: bool
    alone: bool
    """No other gloss was printed beside it."""


def answers(
    translator: signtext.Translator, clips: Sequence[Clip], twins: Sequence[tuple[str, str]]
) -> list[Answer]:
    pairs, found = set(map(frozenset, twins)), []
    for clip in clips:
        rows = front_end("hands").read(clip.source(), translator.reads.rate)
        glosses = [(g, s.sure) for s in translator.stream_rows(rows) for g in s.glosses]
        best, sure = max(glosses, key=lambda pair: pair[0].confidence, default=(None, False))
        named = frozenset((best and best.gloss, *clip.glosses))
        found.append(
            Answer(len(named) == 1, len(named) == 1 or named in pairs, sure, len(glosses) == 1)
        )
    return found


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / max(1, len(flags)):.1%} ({sum(flags)} of {len(flags)})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="asl")
    parser.add_argument("--split", default="dev")
    options = parser.parse_args()
    corpus = read_corpus(options.corpus)
    found = answers(signtext.load(options.model), corpus.splits[options.split], corpus.info.twins)
    print(f"{options.model} on {corpus.info.name}, {options.split}.", *corpus.info.notes)
    print("Label or twin   ", share([answer.right for answer in found]))
    print("Exact label     ", share([answer.exact for answer in found]))
    print("One gloss       ", share([answer.alone for answer in found]))
    print("Sure            ", share([answer.sure for answer in found]))
    print("Right when sure ", share([answer.right for answer in found if answer.sure]))
