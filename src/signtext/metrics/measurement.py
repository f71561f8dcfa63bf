"""Per-sentence statistics, from which the score of any sample of sentences is a sum away."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import SigntextError
from signtext.metrics.scores import Comparison, Scores

Array = NDArray[np.float64]

SEED = 12345
MAX_RESAMPLES = 100_000
_DRAWS_AT_ONCE = 1 << 18


@dataclass(frozen=True, slots=True)
class Metric:
    """`formula` takes sums of rows (samples x statistics) and gives a score for each sample."""

    rows: Array
    """Sentences x statistics. A row of zeros leaves its sentence out."""
    formula: Callable[[Array], Array]


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient, or 0 where there is nothing to divide by."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator != 0)


def mean_metric(values: Sequence[float] | Array) -> Metric:
    """The mean, in percent, of one fraction a sentence."""
    rows = np.column_stack([values, np.ones(len(values))])
    return Metric(rows, lambda sums: 100 * ratio(sums[:, 0], sums[:, 1]))


def best_by_sentence(metrics: Sequence[Metric]) -> Metric:
    """Of several countings of one metric, each sentence's highest."""
    best = np.argmax([metric.formula(metric.rows) for metric in metrics], axis=0)
    rows = np.array([metric.rows for metric in metrics])
    return Metric(rows[best, np.arange(len(best))], metrics[0].formula)


@dataclass(frozen=True, slots=True)
class Measurement:
    """One system's output, counted once under one protocol."""

    metrics: Mapping[str, Metric]
    signature: str
    counts: dict[str, int] = field(default_factory=dict)

    def signed(self, fields: Mapping[str, object]) -> "Measurement":
        """With further fields in its signature."""
        added = "".join(f"|{key}:{value}" for key, value in fields.items())
        return replace(self, signature=self.signature + added)

    def values(self, sentences: Sequence[int] | None = None) -> dict[str, float]:
        """The corpus scores of all sentences, or of those with these indices."""
        chosen = slice(None) if sentences is None else list(sentences)
        return {
            name: float(metric.formula(metric.rows[chosen].sum(axis=0, keepdims=True))[0])
            for name, metric in self.metrics.items()
        }

    def by_sentence(self, name: str) -> list[float | None]:
        """Each sentence's own score; None for one that is left out."""
        metric = self.metrics[name]
        pairs = zip(metric.formula(metric.rows).tolist(), metric.rows.sum(axis=1), strict=True)
        return [value if counted else None for value, counted in pairs]

    def scores(self, resamples: int = 0) -> Scores:
        if not resamples:
            return Scores(self.values(), {}, self.signature, self.counts)
        return self._with_intervals(self._resample(resamples), resamples)

    def compare(
        self,
        baseline: "Measurement",
        resamples: int = 1000,
        other_luck: Mapping[str, Array] | None = None,
    ) -> Comparison:
        """A two-sided paired bootstrap test: the fixed seed draws the same sentences for both.

        `other_luck` is what chance adds to each draw's difference, besides its sentences.
        """
        ours, theirs = self._resample(resamples), baseline._resample(resamples)
        system = self._with_intervals(ours, resamples)
        other = baseline._with_intervals(theirs, resamples)
        p_values = {}
        for name, value in system.values.items():
            observed = value - other.values[name]
            by_chance = ours[name] - theirs[name] - observed
            if other_luck:
                by_chance += other_luck[name]
            as_far = int(np.count_nonzero(np.abs(by_chance) >= abs(observed)))
            p_values[name] = (as_far + 1) / (resamples + 1)
        return Comparison(system, other, p_values)

    def _with_intervals(self, samples: Mapping[str, Array], resamples: int) -> Scores:
        intervals = {}
        for name, values in samples.items():
            ordered, tail = np.sort(values), resamples // 40
            intervals[name] = (float(ordered[tail]), float(ordered[-1 - tail]))
        signature = f"{self.signature}|resamples:{resamples}|seed:{SEED}"
        return Scores(self.values(), intervals, signature, self.counts)

    def _resample(self, resamples: int) -> dict[str, Array]:
        if not 1 <= resamples <= MAX_RESAMPLES:
            raise SigntextError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples}")
        rows = [metric.rows for metric in self.metrics.values()]
        table = np.hstack(rows)
        size, random = len(table), np.random.default_rng(SEED)
        step = max(1, _DRAWS_AT_ONCE // size)
        sums = []
        for done in range(0, resamples, step):
            draws = random.integers(size, size=(min(step, resamples - done), size))
            sums.append(np.array([np.bincount(draw, minlength=size) for draw in draws]) @ table)
        parts = np.hsplit(np.vstack(sums), np.cumsum([each.shape[1] for each in rows])[:-1])
        return {
            name: metric.formula(part)
            for (name, metric), part in zip(self.metrics.items(), parts, strict=True)
        }
