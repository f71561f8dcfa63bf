"""What a network learns. A new objective is one subclass of `Objective`, named here."""

from signtext.models.settings import NetworkSettings
from signtext.training.objectives.ctc import Ctc
from signtext.training.objectives.objective import Objective
from signtext.training.objectives.spans import Spans
from signtext.training.objectives.translation import Translation
from signtext.training.settings import TrainingSettings

GLOSS_OBJECTIVES: dict[str, type[Objective]] = {"ctc": Ctc, "spans": Spans}
"""By the recipe's `network.gloss_head`, as their decoders are in `decoding.spotting.SPOTTERS`."""


def objectives_of(network: NetworkSettings, training: TrainingSettings) -> list[Objective]:
    """The first decides what the network remembers, and the last is scored on dev."""
    objectives: list[Objective] = []
    if kind := GLOSS_OBJECTIVES.get(network.gloss_head):
        objectives.append(kind(training, training.gloss_weight if network.decoder_layers else 1.0))
    if network.decoder_layers:
        objectives.append(Translation(training))
    return objectives
