"""Choosing among a beam's texts by whether the glosses can be read back from them.

A decoder favours stock phrases and drops what they lack, such as a place or a number. The same
network, trained in both directions, finds it unlikely that such a text was signed so.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from signtext.models.batching import group_by_length
from signtext.models.network import Network
from signtext.models.search import Hypothesis
from signtext.models.settings import SearchSettings
from signtext.text.subwords import END, START

_STEPS_IN_BATCH = 2048


def as_source(text: Sequence[int] | np.ndarray) -> np.ndarray:
    """Tokens that end in END, marked to be translated back into glosses."""
    return np.array([START, *text])


def reranked(
    network: Network,
    sources: Sequence[np.ndarray],
    beams: Sequence[Sequence[Hypothesis]],
    settings: SearchSettings,
) -> list[list[Hypothesis]]:
    texts = [as_source([*each.tokens, END]) for beam in beams for each in beam]
    glosses = [source for source, beam in zip(sources, beams, strict=True) for _ in beam]
    back = np.zeros(len(texts))
    lengths = [max(map(len, pair)) for pair in zip(texts, glosses, strict=True)]
    for batch in group_by_length(lengths, _STEPS_IN_BATCH):
        memory, mask = network.read([texts[index] for index in batch])
        found = network.log_probabilities([glosses[index] for index in batch], memory, mask)
        back[batch] = found.cpu().numpy()
    gains = iter((settings.back_weight * back).tolist())

    def rescored(each: Hypothesis) -> Hypothesis:
        reward = settings.token_reward * len(each.tokens)
        return replace(each, score=each.log_probability + next(gains) + reward)

    return [sorted(map(rescored, beam), key=lambda each: -each.score) for beam in beams]
