"""Whether a model uses its input, or has only learnt what sentences are like.

Each control gives every clip another clip's input. Training applies the same test to its dev loss.
"""

import random
from collections.abc import Sequence

from signtext.metrics.measurement import Measurement, Metric

_SIGNIFICANCE = 0.05
_LEAST_GAIN = 0.005
"""A share of the score. A loss is so steady that even a gain of no use can be significant."""


def uses_input(own: Metric, swapped: Metric, lower_is_better: bool) -> bool:
    """Whether a metric is clearly better with the clips' own inputs, by a paired bootstrap."""
    compared = Measurement({"": own}, "").compare(Measurement({"": swapped}, ""))
    ours, control = compared.system.values[""], compared.baseline.values[""]
    gain = control - ours if lower_is_better else ours - control
    return gain > _LEAST_GAIN * abs(ours) and compared.p_values[""] < _SIGNIFICANCE


def like_length_partners(lengths: Sequence[int]) -> list[int]:
    """For each clip, the one whose input it gets: neighbours in length trade places.

    Even misaligned features give a sentence's length away, which must not count as using them.
    """
    # Ties are shuffled, since a corpus often lists the recordings of one sentence together.
    order = sorted(_shuffled(len(lengths)), key=lengths.__getitem__)
    places = (place ^ 1 if place ^ 1 < len(order) else place - 1 for place in range(len(order)))
    return _by_clip(order, [order[place] for place in places])


def random_partners(count: int) -> list[int]:
    """For each clip, any other one. The draw is the same every time."""
    order = _shuffled(count)
    return _by_clip(order, order[1:] + order[:1])


def _shuffled(count: int) -> list[int]:
    return random.Random(0).sample(range(count), count)


def _by_clip(clips: list[int], partners: list[int]) -> list[int]:
    return [partner for _, partner in sorted(zip(clips, partners, strict=True))]
