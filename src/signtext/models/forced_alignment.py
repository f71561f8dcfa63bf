"""Where each sign is, given which signs there are and in what order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from signtext.core.clip import Span
from signtext.models.ctc_search import align
from signtext.models.gloss_head import GlossHead
from signtext.models.spotting import widened, with_margins

# A head taught by spans names whole signs, not steps: at full weight a gloss shrinks to its best.
_NAMING_WEIGHT = 0.2
# Passing over a sign costs no more than this a step, or its neighbour would swallow it.
_LEAST_BLANK = -2.0
_UNSEEN_LOGIT = -1.0
_PEAK_REACH_SECONDS = (0.2, 0.6)

Runs = Sequence[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Aligner:
    head: GlossHead
    twins: Mapping[int, Sequence[int]]
    taught_spans: bool
    step_seconds: float

    def place(
        self, states: Tensor, seen: np.ndarray, glosses: Sequence[int]
    ) -> list[tuple[Span, float]]:
        """Each gloss's span in steps, and its confidence, for one sentence (steps, width)."""
        distinct, order = np.unique(glosses, return_inverse=True)
        signing = self.head.signing(states).cpu()
        signing = signing.where(torch.from_numpy(seen), signing.clamp(max=_UNSEEN_LOGIT))
        blank = functional.logsigmoid(-signing).clamp(min=_LEAST_BLANK)
        named = self._with_twins(self.head.glosses(states), distinct.tolist())
        weight = _NAMING_WEIGHT if self.taught_spans else 1.0
        signs = functional.logsigmoid(signing)[:, None] + weight * named
        runs = align(torch.column_stack([blank, signs]).numpy(), tuple(order.tolist()))

        logits = self.head.glosses(torch.stack([states[a:b].mean(0) for a, b in runs]))
        chances = self._with_twins(logits, glosses).diagonal().exp().clamp(max=1)
        chances *= torch.stack([signing[a:b].max() for a, b in runs]).sigmoid()
        # Even odds that the gloss was given rightly, against any other gloss or no sign at all.
        confidences = chances / (chances + (1 - chances) / logits.shape[1])
        spans = (with_margins if self.taught_spans else self._around_peaks)(runs, len(states))
        return list(zip(spans, confidences.tolist(), strict=True))

    def _with_twins(self, logits: Tensor, glosses: Sequence[int]) -> Tensor:
        """Log-probabilities (rows, these glosses) of the signs, under any of their names."""
        each = logits.cpu().log_softmax(-1)
        return torch.column_stack(
            [each[:, [gloss, *self.twins.get(gloss, ())]].logsumexp(1) for gloss in glosses]
        )

    def _around_peaks(self, runs: Runs, steps: int) -> list[Span]:
        """CTC marks a moment of each sign. The gaps between them tell the signer's pace."""
        gaps = [right[0] - left[1] for left, right in pairwise(runs)]
        least, most = (seconds / self.step_seconds for seconds in _PEAK_REACH_SECONDS)
        reach = float(np.clip(np.median(gaps) / 2 if gaps else least, least, most))
        return widened(runs, [reach] * len(runs), steps)
