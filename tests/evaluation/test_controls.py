import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo
from signtext.evaluation.controls import like_length_partners, uses_input
from signtext.evaluation.running import Run
from signtext.metrics.measurement import mean_metric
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
    return Run(CorpusInfo("letters"), clips, readings, {}, (side,), lengths, None, "13a")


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


@given(st.lists(st.integers(1, 9), min_size=2, max_size=30))
@pytest.mark.slow
def test_a_partner_is_another_clip_with_no_length_between_theirs(lengths):
    for clip, partner in enumerate(like_length_partners(lengths)):
        low, high = sorted((lengths[clip], lengths[partner]))
        assert partner != clip and not any(low < length < high for length in lengths)


@pytest.mark.parametrize(("factor", "used"), [(1.1, True), (1.001, False), (0.9, False)])
def test_a_steady_gain_in_loss_must_also_be_large_enough(factor, used):
    own = np.linspace(20, 30, 50)
    assert uses_input(mean_metric(own), mean_metric(factor * own), lower_is_better=True) == used
