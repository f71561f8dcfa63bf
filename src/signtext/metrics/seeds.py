"""Models that differ only in their seed: their mean, their spread and a test that knows both."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from statistics import stdev

import numpy as np

from signtext.metrics.measurement import SEED, Array, Measurement, Metric
from signtext.metrics.scores import Comparison, Scores, Spread


def mean_scores(seeds: Sequence[Measurement], resamples: int = 0) -> Scores:
    """The intervals are over sentences; the spread is over seeds."""
    return replace(_mean(seeds).scores(resamples), spread=_spread(seeds))


def compare_seeds(
    ours: Sequence[Measurement], theirs: Sequence[Measurement], resamples: int = 1000
) -> Comparison:
    """A paired bootstrap of the two means, with Behrens and Fisher's error for the seeds.

    Resampling so few seeds would understate their variance, so each draw gets, for each side,
    the standard error of its mean times a Student's t. A lone model is taken to be one draw from
    seeds that vary as the other side's do.
    """
    spreads = _spread(ours), _spread(theirs)
    # The sentences are drawn with SEED itself, and these must not follow them.
    random = np.random.default_rng(SEED + 1)
    luck: dict[str, Array] = {}
    for seeds, others, spread in zip((ours, theirs), (theirs, ours), spreads, strict=True):
        if spread:
            share = 1 / len(seeds) + (len(others) == 1)
            errors = random.permutation(_t_quantiles(len(seeds) - 1, resamples)) * share**0.5
            luck = {name: luck.get(name, 0) + errors * each.sd for name, each in spread.items()}
    compared = _mean(ours).compare(_mean(theirs), resamples, luck)
    return replace(
        compared,
        system=replace(compared.system, spread=spreads[0]),
        baseline=replace(compared.baseline, spread=spreads[1]),
    )


@cache
def _t_quantiles(freedom: int, count: int) -> Array:
    """Evenly spaced, since the chance tails of one fixed sample would bias every test alike."""
    many = np.random.default_rng(SEED).standard_t(freedom, 1 << 18)
    return np.sort(many)[((np.arange(count) + 0.5) / count * len(many)).astype(int)]


def _spread(seeds: Sequence[Measurement]) -> dict[str, Spread]:
    if len(seeds) < 2:
        return {}
    values = [seed.values() for seed in seeds]
    columns = {name: [each[name] for each in values] for name in values[0]}
    return {name: Spread(stdev(each), min(each), max(each)) for name, each in columns.items()}


def _mean(seeds: Sequence[Measurement]) -> Measurement:
    first = seeds[0]
    if len(seeds) == 1:
        return first
    metrics = {name: _mean_metric([seed.metrics[name] for seed in seeds]) for name in first.metrics}
    counts = {
        key: count
        for key, count in first.counts.items()
        if all(seed.counts[key] == count for seed in seeds)
    }
    # A field on which the seeds differ, such as `dropped`, stands once for each value.
    fields = dict.fromkeys(field for seed in seeds for field in seed.signature.split("|"))
    return Measurement(metrics, "|".join(fields), counts).signed({"mean-of": len(seeds)})


def _mean_metric(seeds: Sequence[Metric]) -> Metric:
    def formula(sums: Array) -> Array:
        return np.mean([seeds[0].formula(part) for part in np.hsplit(sums, len(seeds))], axis=0)

    return Metric(np.hstack([seed.rows for seed in seeds]), formula)
