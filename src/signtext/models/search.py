"""Batched beam search. It knows a decoder only through `Steps`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from signtext.models.settings import SearchSettings
from signtext.text.subwords import END, START

State = TypeVar("State")


class Steps(Protocol[State]):
    def start(self, memory: Tensor, mask: Tensor) -> State:
        """The state of one empty hypothesis a sentence."""

    def step(self, tokens: Tensor, state: State, /) -> tuple[Tensor, State]:
        """Each hypothesis's last token (sentences, beam) -> logits (sentences, beam, tokens)."""

    def reorder(self, state: State, sentences: Tensor | None, hypotheses: Tensor, /) -> State:
        """Keep these sentences (None: all) and these of the flat sentences x beam hypotheses.

        Like `step`, it may change the state that it is given.
        """


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: tuple[int, ...]
    log_probability: float
    score: float

    @property
    def per_token(self) -> float:
        """The geometric mean of its tokens' probabilities, END among them."""
        return math.exp(self.log_probability / (len(self.tokens) + 1))


def beam_search(
    decoder: Steps[State],
    memory: Tensor,
    mask: Tensor,
    limits: Sequence[int],
    settings: SearchSettings,
) -> list[list[Hypothesis]]:
    """Up to `beam` hypotheses for each sentence, best first, none longer than its limit."""
    device, beam = memory.device, settings.beam
    finished: list[list[Hypothesis]] = [[] for _ in limits]
    state = decoder.start(memory, mask)
    # The books are kept in numpy: its calls cost less than torch's, and a GPU is not waited for.
    alive, longest = np.arange(len(limits)), np.array(limits)
    to_beat = np.full(len(limits), -np.inf)
    prefixes = np.full((len(limits), 1, 1), START)
    totals = np.zeros((len(limits), 1), np.float32)

    for length in range(1, max(limits) + 2):
        logits, state = decoder.step(torch.from_numpy(prefixes[..., -1]).to(device), state)
        ended, totals, places, tokens = _extended(logits, totals, beam)

        # A hypothesis may end where that is as likely as the continuations that the beam keeps.
        at_limit = length > longest[alive]
        ends = ((ended >= totals[:, -1:]) | at_limit[:, None]) & (ended > -np.inf)
        penalty = length**settings.length_penalty
        for row, place in zip(*ends.nonzero(), strict=True):
            best, total = finished[alive[row]], float(ended[row, place])
            best.append(
                Hypothesis(tuple(prefixes[row, place, 1:].tolist()), total, total / penalty)
            )
            best.sort(key=lambda hypothesis: -hypothesis.score)
            del best[beam:]
            if len(best) == beam:
                to_beat[alive[row]] = best[-1].score

        [kept] = (~at_limit & (totals[:, 0] / penalty > to_beat[alive])).nonzero()
        if not len(kept):
            break
        sentences = None
        if len(kept) < len(alive):
            kept = _moving_fewest(kept)
            sentences = torch.from_numpy(kept).to(device)
        origins = kept[:, None] * logits.shape[1] + places[kept]
        state = decoder.reorder(state, sentences, torch.from_numpy(origins.ravel()).to(device))
        prefixes = np.concatenate(
            [prefixes.reshape(-1, length)[origins], tokens[kept, :, None]], -1
        )
        alive, totals = alive[kept], totals[kept]
    return finished


def _extended(logits: Tensor, totals: np.ndarray, beam: int) -> tuple[np.ndarray, ...]:
    """Each hypothesis's total if it ended; then the best others' totals, places and tokens."""
    extended = logits.log_softmax(-1, torch.float32)
    extended += torch.from_numpy(totals[..., None]).to(logits.device)
    ended = extended[..., END].to("cpu", copy=True)
    extended[..., : END + 1] = -math.inf
    # The best continuations are among the tokens that are best after some hypothesis.
    _, width, vocabulary = extended.shape
    tokens = extended.amax(1).topk(min(beam, vocabulary), sorted=False).indices
    likely = extended.gather(2, tokens[:, None].expand(-1, width, -1)).flatten(1)
    best, chosen = likely.topk(min(beam, likely.shape[1]))
    places, which = np.divmod(chosen.cpu().numpy(), tokens.shape[1])
    words = tokens.cpu().numpy()[np.arange(len(which))[:, None], which]
    return ended.numpy(), best.cpu().numpy(), places, words


def _moving_fewest(kept: np.ndarray) -> np.ndarray:
    """The same rows, with the last ones in the gaps, so that most of a cache stays in place."""
    order = np.arange(len(kept))
    order[~np.isin(order, kept)] = kept[kept >= len(kept)]
    return order
