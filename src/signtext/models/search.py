"""Batched beam search. It knows a decoder only through `Steps`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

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
        """Keep these sentences (None: all) and these of the flat sentences x beam hypotheses."""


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
    alive = list(range(len(limits)))
    state = decoder.start(memory, mask)
    prefixes = torch.full((len(alive), 1, 1), START, device=device)
    totals = torch.zeros(len(alive), 1, device=device)

    for length in range(1, max(limits) + 2):
        logits, state = decoder.step(prefixes[..., -1], state)
        extended = totals[..., None] + logits.float().log_softmax(-1)
        _, width, vocabulary = extended.shape
        ended = extended[..., END].clone()
        extended[..., : END + 1] = -math.inf
        totals, choices = extended.flatten(1).topk(min(beam, width * vocabulary))

        # A hypothesis may end where that is as likely as the continuations that the beam keeps.
        at_limit = torch.tensor([length > limits[sentence] for sentence in alive], device=device)
        ends = ((ended >= totals[:, -1:]) | at_limit[:, None]) & ended.isfinite()
        penalty = length**settings.length_penalty
        for row, tokens, total in zip(
            ends.nonzero()[:, 0].tolist(),
            prefixes[ends].tolist(),
            ended[ends].tolist(),
            strict=True,
        ):
            best = finished[alive[row]]
            best.append(Hypothesis(tuple(tokens[1:]), total, total / penalty))
            best.sort(key=lambda hypothesis: -hypothesis.score)
            del best[beam:]

        rows = [
            row
            for row, (sentence, top) in enumerate(zip(alive, totals[:, 0].tolist(), strict=True))
            if length <= limits[sentence]
            and (len(finished[sentence]) < beam or top / penalty > finished[sentence][-1].score)
        ]
        if not rows:
            break
        kept = torch.tensor(rows, device=device)
        totals, choices = totals[kept], choices[kept]
        origins = kept[:, None] * width + choices // vocabulary
        state = decoder.reorder(state, kept if len(rows) < len(alive) else None, origins.flatten())
        prefixes = torch.cat([prefixes.flatten(0, 1)[origins], choices[..., None] % vocabulary], -1)
        alive = [alive[row] for row in rows]
    return finished
