import random

import pytest

from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo
from signtext.evaluation.running import Run
from signtext.translation.model import Reading


def run_of(read, side, count=120, repeats=1, seed=0):
    """Sentences of 1 to 8 words, whose inputs' lengths follow theirs roughly."""
    draw = random.Random(seed)
    said = [tuple(draw.choices("aaab", k=draw.randint(1, 8))) for _ in range(count)]
    said = [words for words in said for _ in range(repeats)]
    lengths = [10 * len(words) + (draw.randrange(10) if repeats == 1 else 0) for words in said]
    clips = [Clip(str(n), text=" ".join(words), glosses=words) for n, words in enumerate(said)]
    found = [read(words, draw) for words in said]
    readings = [Reading(glosses=words, text=" ".join(words)) for words in found]
    return Run(CorpusInfo("letters"), clips, readings, {}, (side,), lengths, None, None)


def by_length(words, draw):
    return tuple(draw.choices("aaab", k=len(words)))


def half_right(words, draw):
    return tuple(draw.choice([word, "x"]) for word in words)


@pytest.mark.parametrize(
    ("side", "metric", "better"), [("text", "rouge_l", 1), ("glosses", "wer", -1)]
)
def test_reading_only_a_clips_length_is_not_using_it(side, metric, better):
    runs = [run_of(by_length, side, seed=seed) for seed in range(20)]
    assert sum(run.uses_input() for run in runs) <= 2
    own, swapped = (runs[0].measure(side, swapped).values()[metric] for swapped in (False, True))
    assert better * (own - swapped) > 3
    assert run_of(half_right, side).uses_input()


def test_recordings_of_one_sentence_are_not_each_others_control():
    assert run_of(lambda words, _: words, "text", count=20, repeats=30).uses_input()


def test_one_clip_shows_nothing():
    assert not run_of(lambda words, _: words, "text", count=1).uses_input()
