"""The interface between a trained network and everything that searches with it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from signtext.models.batching import steps_of
from signtext.models.settings import NetworkSettings

GRAPHS = ("encode", "start", "step", "signing", "glosses", "familiarity")
"""The methods of an engine that run a network. Each is exported as an ONNX graph of that name."""
INT8_GRAPHS = ("encode", "step")


def graphs_of(network: NetworkSettings) -> list[str]:
    """Those that a network has."""
    head = ["signing", "glosses"] if network.recognises else ["familiarity"]
    return ["encode", *head, *["start", "step"] * bool(network.decoder_layers)]


class Encoded(NamedTuple):
    memory: np.ndarray
    """(sentences, steps, width). A recurrent encoder's final states follow as further steps."""
    mask: np.ndarray
    """(sentences, steps), true on the steps that are not padding."""


class Step(NamedTuple):
    log_probabilities: np.ndarray
    """(sentences, hypotheses, vocabulary), of the next token. The caller may write over it."""
    state: Any
    attention: np.ndarray | None = None
    """(sentences, hypotheses, steps): where the decoder looked, if that was asked for."""


class Engine(ABC):
    """Takes and gives numpy arrays. Only the decoder's state is the engine's own affair."""

    settings: NetworkSettings
    familiar: np.ndarray | None
    """Unit encoder states of training inputs: one a gloss, for a head that was taught spans."""
    batch_scale = 1
    """How many times larger than a CPU's its batches should be."""
    int8 = False
    """Whether its weights are rounded, which a score's signature must say."""
    side_by_side = False
    """Whether it uses one core for a batch, so that several batches should run at once."""

    def steps_of(self, source: np.ndarray) -> int:
        return steps_of(source, self.settings.rows_per_step)

    @abstractmethod
    def encode(self, sources: Sequence[np.ndarray]) -> Encoded:
        """Each source is a sentence's tokens or prepared rows."""

    @abstractmethod
    def start(self, encoded: Encoded) -> Any:
        """The decoder's state, with one empty hypothesis a sentence."""

    @abstractmethod
    def step(self, tokens: np.ndarray, state: Any, attend: bool = False) -> Step:
        """Read each hypothesis's last token (sentences, hypotheses)."""

    def reorder(self, state: Any, sentences: np.ndarray | None, hypotheses: np.ndarray) -> Any:
        """Keep these sentences (None: all), and these hypotheses, numbered across sentences."""
        return state.reordered(sentences, hypotheses)

    @abstractmethod
    def signing(self, states: np.ndarray) -> np.ndarray:
        """Encoder states (steps, width) -> each one's logit of a sign against the blank."""

    @abstractmethod
    def glosses(self, states: np.ndarray) -> np.ndarray:
        """Encoder states (steps, width) -> logits (steps, glosses)."""

    @abstractmethod
    def familiarity(self, states: np.ndarray) -> float:
        """The mean cosine of encoder states (steps, width) to the nearest familiar one."""


class Ensemble(Engine):
    """Several engines as one. Their states stand side by side, and their predictions are averaged.

    The members share a vocabulary and a step length. The first one judges familiarity.
    """

    def __init__(self, members: Sequence[Engine]) -> None:
        self._members, first = members, members[0]
        self.settings, self.familiar = first.settings, first.familiar
        self.batch_scale = first.batch_scale
        self.side_by_side = all(member.side_by_side for member in members)
        self.int8 = any(member.int8 for member in members)
        self._edges: list[int] = []

    def encode(self, sources: Sequence[np.ndarray]) -> Encoded:
        memories, masks = zip(*(member.encode(sources) for member in self._members), strict=True)
        steps = max(memory.shape[1] for memory in memories)
        self._edges = np.cumsum([memory.shape[2] for memory in memories[:-1]]).tolist()
        padded = [np.pad(each, ((0, 0), (0, steps - each.shape[1]), (0, 0))) for each in memories]
        return Encoded(np.concatenate(padded, -1), masks[0])

    def start(self, encoded: Encoded) -> list[Any]:
        mask = encoded.mask
        return [
            member.start(
                Encoded(own if member.settings.hands_over_state else own[:, : mask.shape[1]], mask)
            )
            for member, own in self._shares(encoded.memory)
        ]

    def step(self, tokens: np.ndarray, state: list[Any], attend: bool = False) -> Step:
        pairs = zip(self._members, state, strict=True)
        steps = [member.step(tokens, own, attend) for member, own in pairs]
        with np.errstate(divide="ignore"):
            mean = np.log(sum(np.exp(step.log_probabilities) for step in steps) / len(steps))
        return Step(mean, [step.state for step in steps], steps[0].attention)

    def reorder(
        self, state: list[Any], sentences: np.ndarray | None, hypotheses: np.ndarray
    ) -> list[Any]:
        pairs = zip(self._members, state, strict=True)
        return [member.reorder(own, sentences, hypotheses) for member, own in pairs]

    def signing(self, states: np.ndarray) -> np.ndarray:
        return np.mean([member.signing(own) for member, own in self._shares(states)], 0)

    def glosses(self, states: np.ndarray) -> np.ndarray:
        return np.mean([member.glosses(own) for member, own in self._shares(states)], 0)

    def familiarity(self, states: np.ndarray) -> float:
        first, own = self._shares(states)[0]
        return first.familiarity(own)

    def _shares(self, states: np.ndarray) -> list[tuple[Engine, np.ndarray]]:
        return list(zip(self._members, np.split(states, self._edges, -1), strict=True))
