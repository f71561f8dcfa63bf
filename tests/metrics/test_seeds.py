import numpy as np
import pytest

from signtext.metrics.measurement import Measurement, compare_seeds, mean_metric, mean_scores
from signtext.metrics.scoring import measure_text

REFERENCES = ["rain falls in the north today", "the sun shines in the south", "strong wind blows"]
OUTPUTS = [
    REFERENCES,
    ["rain falls in the west today", "the sun shines in the north", "strong wind"],
    ["rain falls", "", "strong wind blows again tomorrow"],
]


def test_the_mean_and_spread_are_those_of_the_seeds_own_scores():
    seeds = [measure_text(lines, REFERENCES, "tarres2023") for lines in OUTPUTS]
    mean = mean_scores(seeds, resamples=50)
    for name, value in mean.values.items():
        own = [seed.values()[name] for seed in seeds]
        spread = mean.spread[name]
        assert (value, spread.sd, spread.least, spread.most) == pytest.approx(
            (np.mean(own), np.std(own, ddof=1), min(own), max(own))
        )
    assert "|dropped:0|dropped:1|mean-of:3|" in mean.signature
    assert mean.counts == {"lines": 3}
    assert set(mean.as_json()["spread"]["bleu4"]) == {"sd", "least", "most"}
    assert "spread" not in seeds[0].scores().as_json()


def test_without_seeds_it_is_the_paired_bootstrap():
    ours, theirs = (measure_text(lines, REFERENCES) for lines in OUTPUTS[:2])
    assert compare_seeds([ours], [theirs]) == ours.compare(theirs)


def alarms(test, seeds, seed_sd, gain=0.0, trials=400, sentences=60, resamples=199):
    """How often p < 0.05, for scores made of a sentence's, a recipe's and a seed's luck."""
    random = np.random.default_rng(0)

    def side(shared, count, sd):
        recipe = shared + random.normal(0, 0.05, sentences)
        scores = [
            recipe + random.normal(random.normal(0, sd), 0.05, sentences) for _ in range(count)
        ]
        return [Measurement({"score": mean_metric(each)}, "") for each in scores]

    count = 0
    for _ in range(trials):
        shared = random.normal(0.5, 0.2, sentences)
        sides = map(side, (shared + gain, shared), seeds, seed_sd)
        count += test(*sides, resamples).p_values["score"] < 0.05
    return count / trials


@pytest.mark.parametrize(
    ("seeds", "seed_sd"),
    [
        ((3, 3), (0, 0)),
        ((3, 3), (0.015, 0.015)),
        ((3, 3), (0.1, 0.1)),
        ((3, 3), (0.1, 0)),
        ((2, 5), (0.1, 0.02)),
        ((3, 1), (0.1, 0.1)),
        ((1, 5), (0.015, 0.015)),
    ],
)
@pytest.mark.slow
def test_equal_recipes_seldom_differ_significantly(seeds, seed_sd):
    # 5%, and two standard errors of 400 trials.
    assert alarms(compare_seeds, seeds, seed_sd) <= 0.072


def test_sentences_alone_would_take_a_seeds_luck_for_a_gain():
    def first_seeds(ours, theirs, resamples):
        return compare_seeds(ours[:1], theirs[:1], resamples)

    assert alarms(first_seeds, (3, 3), (0.1, 0.1), trials=100) > 0.5


def test_a_real_gain_is_found():
    assert alarms(compare_seeds, (3, 3), (0.015, 0.015), gain=0.1, trials=100) > 0.8
