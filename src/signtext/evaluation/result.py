"""What running a model over a corpus gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from signtext.evaluation.gloss_details import Reach
from signtext.metrics.scores import Comparison, Scores
from signtext.metrics.wer import Twins


@dataclass(frozen=True, slots=True)
class Sentence:
    """One clip. A side is None where the corpus or the model has none, and empty if silent."""

    id: str
    signer: str | None = None
    seconds: float | None = None
    reference: str | None = None
    hypothesis: str | None = None
    reference_glosses: Sequence[str] | None = None
    glosses: Sequence[str] | None = None


@dataclass(frozen=True, slots=True)
class Baseline:
    """A test against another model, on the clips that both could use."""

    model: str
    clips: int
    comparisons: Mapping[str, Comparison]
    """For "text" and "glosses". A side with seeds is their mean."""
    left_out: Mapping[str, str]
    """Why the baseline could not use a clip, by id."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    model: str
    corpus: str
    split: str
    protocol: str
    sentences: Sequence[Sentence]
    scores: Mapping[str, Scores]
    """Named rows in the order to show them, such as "text" and "text, inputs swapped"."""
    notes: Sequence[str] = ()
    """What a reader must know to judge the scores, such as that the sentences are composed."""
    twins: Twins = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each clip that was not scored was not, by id."""
    history: Sequence[Mapping[str, Any]] = ()
    """A row a dev scoring: stage, step, seconds, train_loss, dev_score and metric."""
    written_language: str | None = None
    """A language tag such as "en" or "de"."""
    details: Mapping[str, Mapping[str, Reach]] = field(default_factory=dict)
    """The signed numbers, days and places that reach the text, by row and then by kind."""
    baseline: Baseline | None = None
    tokenizer: str | None = None
    """The one that the text was scored with. None follows the script of the references."""
