"""The interface of an objective, and the examples and batches that it learns from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from torch import Tensor

from signtext.bundle.vocabulary import Vocabulary
from signtext.core.clip import Clip
from signtext.core.features import Input
from signtext.corpora.checks.screening import Needs
from signtext.corpora.manifest import Corpus
from signtext.models.batching import pad, padded_length
from signtext.models.layers import sentence_numbers
from signtext.models.network import Network
from signtext.text.subwords import PAD
from signtext.training.settings import TrainingSettings

if TYPE_CHECKING:
    from signtext.training.examples import Examples


@dataclass(frozen=True, slots=True)
class Labels:
    """What is known of one augmented draw of a clip."""

    text: str
    glosses: Sequence[str]
    spans: np.ndarray
    """(glosses, 2), in encoder steps; empty where they are not known."""
    steps: int


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    source: np.ndarray | Tensor
    """Tokens, rows or frames. Rows may have been sent ahead to a GPU."""
    targets: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The targets, under the names that their objectives give them."""
    packed: bool = False
    """Whether its source and its tokens each hold several sentences, end to end."""
    lacks: frozenset[str] = frozenset()
    """The kinds of label that its corpus has none of."""


@dataclass(frozen=True, slots=True)
class Encoded:
    """Examples, and what the encoder made of them."""

    examples: Sequence[Example]
    memory: Tensor
    """(examples, steps, width). A recurrent decoder's first state follows the mask's steps."""
    mask: Tensor

    @classmethod
    def by(cls, network: Network, examples: Sequence[Example]) -> "Encoded":
        sources = [example.source for example in examples]
        if not examples[0].packed:
            return cls(examples, *network.read(sources))
        tokens = _padded([*map(np.asarray, sources)], PAD).to(network.device)
        mask = sentence_numbers(tokens)
        return cls(examples, network.encode(tokens, mask), mask)

    @property
    def states(self) -> Tensor:
        return self.memory[:, : self.mask.shape[1]]

    def having(self, label: str) -> "Encoded":
        """The examples that have this kind of label."""
        kept = [index for index, each in enumerate(self.examples) if label not in each.lacks]
        if len(kept) == len(self.examples):
            return self
        return Encoded([self.examples[index] for index in kept], self.memory[kept], self.mask[kept])

    def padded(self, target: str, fill: int, length: int = 0) -> Tensor:
        """One target of every example, on the CPU."""
        return _padded([example.targets[target] for example in self.examples], fill, length)


Share = Callable[[Callable[[Example], int]], float]
"""From a count for each example, such as its tokens, to this part's share of the batch's total."""

SwapLosses = tuple[float, float, int]
"""Of two dev clips: the summed loss with their own inputs, with each other's, and the tokens."""


@dataclass(frozen=True)
class Objective(ABC):
    """Teaches one of a network's heads. `Network` builds it, since stored models need it too."""

    settings: TrainingSettings
    weight: float = 1.0
    """The weight of its loss in the sum over all objectives."""

    stage_name: ClassVar[str]
    """What logs and checkpoints call a network whose last objective this is."""
    label: ClassVar[str] = ""
    """The field of a clip that it learns from. Of several corpora, it skips those without it."""

    @property
    @abstractmethod
    def dev_metric(self) -> str:
        """The metric that chooses the checkpoint."""

    @abstractmethod
    def needs(self, needs: Needs) -> Needs:
        """Add what this objective needs of a clip. A clip that lacks it is left out and counted."""

    @abstractmethod
    def targets(self, labels: Labels, vocabulary: Vocabulary) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def loss(self, network: Network, part: Encoded, share: Share) -> Tensor:
        """The loss of a part of a batch. However it is cut, the parts' losses sum to the
        batch's."""

    def check(self, corpus: Corpus, clips: Sequence[Clip]) -> None:
        """Refuse training clips that call for another objective."""
        return

    def can_score(self, clip: Clip) -> bool:
        return True

    def swap_losses(
        self, network: Network, dev: Sequence[tuple[Clip, Input]], vocabulary: Vocabulary
    ) -> list[SwapLosses]:
        """Losses that show whether the network uses its input, if this objective has such."""
        return []

    def begin(self, network: Network, vocabulary: Vocabulary) -> None:
        """Give a new head its first weights, if those are not random."""
        return

    def remember(self, network: Network, examples: "Examples") -> None:
        """After training, fill `network.familiar`, which is used to detect unfamiliar input."""
        return


def _padded(sequences: Sequence[np.ndarray], fill: int, length: int = 0) -> Tensor:
    return torch.from_numpy(pad(sequences, length or padded_length(max(map(len, sequences))), fill))
