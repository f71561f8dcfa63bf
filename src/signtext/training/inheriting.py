"""The settings that a recipe takes from the model that it starts from."""

import logging
from typing import Any

from signtext.bundle.description import Description
from signtext.core.errors import SigntextError
from signtext.models.encoders import reads_joints
from signtext.models.settings import NetworkSettings
from signtext.training.settings import dotted, set_dotted

log = logging.getLogger(__name__)

FINE_TUNING = (FINE_TUNE := "fine-tune", FINE_TUNE_CTC := "fine-tune-ctc")
"""The presets that describe no networks, and so need a base model."""

# The settings of `network` that shape the encoder's weights: before its layers, and in them.
_FRONT_SHAPE = {
    "width",
    "members",
    "feed_forward",
    "rows_per_step",
    "row_embedding",
    "part_width",
    "convolutions",
}
_LAYER_SHAPE = {"encoder", "encoder_layers", "encoder_settings", "direction"}


def adopt_networks(base: Description, values: dict[str, Any]) -> None:
    given = {*values, *values.get("cascade", {})}
    given |= {f"backbone.{key}" for key in values.get("backbone", {})} - {"backbone.trained_stages"}
    taken = {"input", "rate", "network", "subwords", "truecaser", "cascade_glosses"}
    drawn = {"training.xavier", "training.initialise_as"}
    drawn |= {f"cascade.{key}" for key in drawn}
    taken |= drawn
    given |= drawn & dotted(values).keys()
    # CTC can teach the same weights that spans did, and needs no gloss times.
    head = values.get("network", {})
    if isinstance(head, dict) and head.get("gloss_head") == "ctc":
        if not base.taught_by_spans:
            raise SigntextError(
                f"only a recogniser that learnt from gloss spans can be changed to CTC, and "
                f"{base.name} has none; use the recipe {FINE_TUNE}"
            )
        if head.keys() <= {"gloss_head", "dropout"} and "network" not in values.get("cascade", {}):
            given.remove("network")
    if fixed := {key for key in given if key in taken or key.startswith("backbone.")}:
        raise SigntextError(f"{min(fixed)} cannot be set: --from takes it from {base.name}")
    values["input"] = base.front_end.kind if base.front_end else "glosses"
    values["truecaser"] = base.truecaser
    if base.backbone:
        values["backbone"] = values.get("backbone", {}) | base.backbone.model_dump()
    values["cascade"] = values.get("cascade", {}) if len(base.stages) > 1 else None
    for section, stage in zip([values, values["cascade"]], base.stages, strict=False):
        section["network"] = stage.network.model_dump() | section.get("network", {})
        section["search"] = stage.search.model_dump() | section.get("search", {})
        if stage.search.back_weight:
            section.setdefault("training", {}).setdefault("backwards", 0.5)
    card = {"summary": f"Fine-tuned from {base.name}.", "limits": "" if head else base.limits}
    values["card"] = card | values.get("card", {})


def adopt_encoder(base: Description, values: dict[str, Any], given: set[str]) -> set[str]:
    """Lay the model's front end and encoder shape over a recipe. Gives the keys that it set."""
    before, source = dotted(values), base.stages[0].network
    if base.front_end is None or before.get("input") == "glosses":
        which = "this recipe" if base.front_end else base.name
        raise SigntextError(
            f"with a recipe, --from gives an encoder of video, and {which} reads typed glosses; "
            f"to go on training {base.name} itself, name no recipe"
        )
    shape = _FRONT_SHAPE | _LAYER_SHAPE | ({"heads"} if source.encoder_layers else set())
    decoder = before.get("network.decoder")
    layers = str(before.get("network.decoder_layers", NetworkSettings().decoder_layers))
    fits = (decoder, layers) == (source.encoder, str(source.encoder_layers))
    if decoder in ("gru", "lstm") and layers != "0" and not fits:
        if reads_joints(source.encoder):
            raise SigntextError(
                f"the {decoder} decoder needs an encoder of its own kind, which cannot read the "
                f"joints that {base.name} reads; choose a recipe with another decoder"
            )
        log.info("The %s decoder needs encoder layers of its own, which start untrained", decoder)
        shape = _FRONT_SHAPE
    taken = {"input": base.front_end.kind, "rate": base.front_end.rate}
    taken |= dotted(source.model_dump(include=shape), "network.")
    if base.backbone:
        taken |= dotted(base.backbone.model_dump() | {"weights": None}, "backbone.")
    differing = [key for key in taken if key in before and not _alike(before[key], taken[key])]
    for key in differing:
        if key in given:
            raise SigntextError(
                f"{key} cannot be {before[key]}: --from takes it from {base.name}"
                + f", which has {taken[key]}" * (taken[key] is not None)
                + "; leave that setting out"
            )
    if replaced := [f"{key} = {taken[key]}" for key in differing]:
        log.info("In place of the recipe's, %s gives %s", base.name, ", ".join(replaced))
    for key, value in taken.items():
        set_dotted(values, key, value)
    return set(taken)


def _alike(typed: Any, known: Any) -> bool:
    """`--set` gives numbers as text."""
    try:
        return float(typed) == float(known)
    except (TypeError, ValueError):
        return bool(typed == known)
