"""A CTC head that asks two questions apart: is a sign being made, and which.

In one softmax, doubt between like signs would hand the step to the blank and lose the sign.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signtext.models.settings import SHARPNESS


class GlossHead(nn.Module):
    def __init__(self, width: int, glosses: int) -> None:
        super().__init__()
        self.activity = nn.Linear(width, 1)
        self.prototypes = nn.Parameter(torch.randn(glosses, width) * 0.02)

    def signing(self, states: Tensor) -> Tensor:
        """(..., width) -> (...): the logit of a sign against the blank."""
        return self.activity(states)[..., 0].float()

    def glosses(self, states: Tensor) -> Tensor:
        """(..., width) -> logits (..., glosses). Cosines learn from few examples of each."""
        directions = functional.normalize(states.float(), dim=-1)
        prototypes = functional.normalize(self.prototypes, dim=-1)
        return functional.linear(directions * SHARPNESS, prototypes).float()

    def forward(self, states: Tensor) -> Tensor:
        """CTC log-probabilities (..., 1 + glosses), blank first."""
        signing = self.signing(states)[..., None]
        which = functional.logsigmoid(signing) + self.glosses(states).log_softmax(-1)
        return torch.cat([functional.logsigmoid(-signing), which], -1)
