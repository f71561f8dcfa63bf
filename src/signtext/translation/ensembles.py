"""Models that were trained on one corpus, as one model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from signtext.core.errors import InputError
from signtext.engines.engine import Ensemble
from signtext.translation.model import Model


def ensemble_of(members: Sequence[Model], folder: Path) -> Model:
    """It searches, and judges how sure it is, as its first member does."""
    first, ours = members[0], _shared(members[0])
    for other in members[1:]:
        theirs = _shared(other)
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            names = f"{first.description.name} and {other.description.name}"
            raise InputError(
                folder,
                f"is read as an ensemble, but {names} differ in their {differing[0]}; "
                "name one of the models in it",
            )
    stages = tuple(
        replace(stage, engine=Ensemble([member.stages[index].engine for member in members]))
        for index, stage in enumerate(first.stages)
    )
    name = f"{folder.resolve().name} (an ensemble of {len(members)})"
    description = first.description.model_copy(update={"name": name, "history": ()})
    return Model(description, stages, first.backbone)


def _shared(model: Model) -> dict[str, object]:
    networks = [stage.engine.settings for stage in model.stages]
    writing = model.vocabulary.writing
    return {
        "input": model.description.front_end,
        "backbone": model.backbone and model.backbone.digest(),
        "kind": [(n.rows_per_step, n.gloss_head, bool(n.decoder_layers)) for n in networks],
        "glosses": model.description.glosses,
        "subwords": writing and (writing.subwords, writing.spellings),
    }
