"""Several networks as one. Their states stand side by side, and their predictions are averaged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from signtext.models.batching import pad_rows
from signtext.models.gloss_head import GlossHead
from signtext.models.network import Network


class Ensemble(Network):
    """The members share a vocabulary and a step length. The first one judges familiarity."""

    def __init__(self, members: Sequence[Network]) -> None:
        nn.Module.__init__(self)
        first, self._members = members[0], members
        self.members = nn.ModuleList(members)
        self.settings, self.backbone, self.familiar = first.settings, None, first.familiar
        self.gloss_head = first.gloss_head and _Heads(members)
        self.decoder = first.decoder and _Decoders(members)  # type: ignore[assignment]

    def read(self, sources: Sequence[np.ndarray | Tensor]) -> tuple[Tensor, Tensor]:
        memories, masks = zip(*(member.read(sources) for member in self._members), strict=True)
        steps = max(memory.shape[1] for memory in memories)
        return torch.cat([pad_rows(list(memory), steps) for memory in memories], -1), masks[0]

    def familiarity(self, states: Tensor) -> float:
        return self._members[0].familiarity(states[:, : self._members[0].width])


def _shares(members: Sequence[Network], states: Tensor) -> list[tuple[Any, Tensor]]:
    return list(zip(members, states.split([member.width for member in members], -1), strict=True))


def _mixed(logits: Sequence[Tensor]) -> Tensor:
    """The logarithm of the mean probabilities."""
    return torch.stack([each.float().softmax(-1) for each in logits]).mean(0).log()


class _Heads(GlossHead):
    def __init__(self, members: Sequence[Network]) -> None:
        nn.Module.__init__(self)
        self._members = members

    def signing(self, states: Tensor) -> Tensor:
        shares = _shares(self._members, states)
        return torch.stack([member.gloss_head.signing(own) for member, own in shares]).mean(0)

    def glosses(self, states: Tensor) -> Tensor:
        shares = _shares(self._members, states)
        return torch.stack([member.gloss_head.glosses(own) for member, own in shares]).mean(0)


class _Decoders:
    def __init__(self, members: Sequence[Network]) -> None:
        self._members = members
        self._decoders: list[Any] = [member.decoder for member in members]

    def __call__(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        pairs = zip(self._decoders, self._own(memory, mask), strict=True)
        return _mixed([decoder(tokens, own, mask) for decoder, own in pairs])

    def attention(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor | None:
        return self._decoders[0].attention(tokens, self._own(memory, mask)[0], mask)

    def start(self, memory: Tensor, mask: Tensor) -> list[Any]:
        pairs = zip(self._decoders, self._own(memory, mask), strict=True)
        return [decoder.start(own, mask) for decoder, own in pairs]

    def step(self, tokens: Tensor, states: list[Any]) -> tuple[Tensor, list[Any]]:
        steps = [d.step(tokens, state) for d, state in zip(self._decoders, states, strict=True)]
        return _mixed([logits for logits, _ in steps]), [state for _, state in steps]

    def reorder(self, states: list[Any], sentences: Tensor | None, hypotheses: Tensor) -> list[Any]:
        pairs = zip(self._decoders, states, strict=True)
        return [decoder.reorder(state, sentences, hypotheses) for decoder, state in pairs]

    def _own(self, memory: Tensor, mask: Tensor) -> list[Tensor]:
        return [
            own if member.settings.hands_over_state else own[:, : mask.shape[1]]
            for member, own in _shares(self._members, memory)
        ]
