"""What a Transformer decoder keeps during a search.

A sentence's hypotheses share the keys and values of every token that any of them ever had, and each
is barred from those that are not its own. So reordering a beam moves none.
"""

from functools import lru_cache

import torch
from torch import Tensor

from signtext.models.layers import KeysAndValues, barred

_FIRST_STEPS = 24


class BeamCache:
    def __init__(self, source: list[KeysAndValues], source_bias: Tensor) -> None:
        self.source, self.source_bias = source, source_bias
        self.steps = self._before = self._tokens = 0
        self.own_bias = source_bias[..., :0]
        """(sentences, 1, beam, tokens so far)."""
        self._past = [each[:, :, :, :0] for each in source]

    def advance(self, beam: int) -> None:
        """Make room for a new token of each hypothesis."""
        newest = _itself(beam, self.own_bias.dtype, self.own_bias.device)
        newest = newest.expand(self.own_bias.shape[0], 1, -1, -1)
        self.own_bias = torch.cat([self.own_bias, newest], 3) if self.steps else newest
        self.steps, self._before, self._tokens = self.steps + 1, self._tokens, self._tokens + beam
        if self._tokens > self._past[0].shape[3]:
            # The first step has one hypothesis, so its room is for that token alone.
            room = max(_FIRST_STEPS * beam, 2 * self._tokens) if self._before else beam
            self._past = [self._grown(past, room) for past in self._past]

    def with_past(self, layer: int, newest: KeysAndValues) -> KeysAndValues:
        past = self._past[layer]
        past.narrow(3, self._before, self._tokens - self._before).copy_(newest)
        return past.narrow(3, 0, self._tokens)

    def reorder(self, sentences: Tensor | None, hypotheses: Tensor) -> None:
        if sentences is not None:
            count = len(sentences)
            [gaps] = torch.where(sentences != torch.arange(count, device=sentences.device))
            moved = sentences[gaps]
            for each in (*self.source, *(past[:, :, :, : self._tokens] for past in self._past)):
                each.index_copy_(1, gaps, each.index_select(1, moved))
            self.source = [each[:, :count] for each in self.source]
            self._past = [each[:, :count] for each in self._past]
            self.source_bias = self.source_bias[sentences]
        own = self.own_bias.reshape(-1, self._tokens).index_select(0, hypotheses)
        self.own_bias = own.view(self.source_bias.shape[0], 1, -1, self._tokens)

    def _grown(self, past: KeysAndValues, room: int) -> KeysAndValues:
        grown = past.new_empty(*past.shape[:3], room, past.shape[4])
        grown[:, :, :, : self._before] = past[:, :, :, : self._before]
        return grown


@lru_cache(32)
def _itself(beam: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Of the newest tokens, each hypothesis sees its own."""
    return barred(torch.eye(beam, dtype=torch.bool, device=device), torch.empty(0, dtype=dtype))
