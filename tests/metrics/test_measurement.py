import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF

from signtext.metrics.measurement import Measurement, mean_metric
from signtext.metrics.scoring import measure_text, score_text


@pytest.fixture(scope="module")
def sides():
    random = np.random.default_rng(0)
    references = [random.integers(30, size=random.integers(1, 15)) for _ in range(301)]
    hypotheses = [np.where(random.random(len(line)) < 0.3, 99, line) for line in references]
    return [[" ".join(map(str, line)) for line in side] for side in (hypotheses, references)]


def mean_of(values):
    return Measurement({"mean": mean_metric(values)}, "")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "metric"), [("bleu4", BLEU()), ("chrf", CHRF())])
def test_intervals_are_as_wide_as_sacrebleus(sides, name, metric, monkeypatch):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    scores = score_text(*sides, resamples=1000, only=name)
    low, high = scores.intervals[name]
    assert low < scores.values[name] < high
    peer = metric.corpus_score(sides[0], [sides[1]], n_bootstrap=1000)
    assert (high - low) / 2 == pytest.approx(peer._ci, abs=1e-3)


def test_a_subset_scores_as_it_would_alone(sides):
    chosen = [3, 5, 290]
    alone = score_text(*([side[line] for line in chosen] for side in sides))
    assert measure_text(*sides).values(chosen) == pytest.approx(alone.values)


def test_a_system_does_not_differ_from_itself(sides):
    system = measure_text(*sides)
    assert set(system.compare(system, 100).p_values.values()) == {1.0}


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("z", "p"), [(1.0, 0.3173), (1.96, 0.05), (6.0, 0.0)])
def test_p_values_agree_with_a_paired_z_test(sign, z, p):
    random = np.random.default_rng(1)
    # The spread that both share would hide the difference from a test that is not paired.
    shared, noise = random.normal(0, 10, 400), random.normal(size=400)
    difference = (noise - noise.mean()) / noise.std() + sign * z / 400**0.5
    comparison = mean_of(shared + difference).compare(mean_of(shared), 4000)
    assert comparison.p_values["mean"] == pytest.approx(p, abs=0.02)
