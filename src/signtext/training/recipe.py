"""Loading a recipe from a preset or a file, with the user's changes laid over it."""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import (
    ValidationError,
)

from signtext.bundle.description import Description
from signtext.core.errors import InputError, SigntextError
from signtext.formats.limits import first_fault
from signtext.models.backbones.settings import DEFAULT_BACKBONES
from signtext.models.encoders import reads_joints
from signtext.models.settings import Settings
from signtext.training.inheriting import FINE_TUNING, adopt_encoder, adopt_networks
from signtext.training.settings import Recipe, StageRecipe, dotted, set_dotted

PRESETS = Path(__file__).parent / "presets"
# Other toolkits' names, whose nearest spelling here is the wrong setting.
_MEANT = {
    "lr": "training.learning_rate",
    "batch_size": "training.sentences",
    "epochs": "training.steps",
}
# A backbone's batch norms are fixed. At a new network's rate, all its ReLUs can die in 100 steps.
_BACKBONE_RATE = 5e-5
_SHARE = "training.pretrained_share"

Overrides = Mapping[str, object] | Sequence[str]
"""Values by dotted key, or `section.key=value` as `--set` takes them."""


def load_recipe(
    name: str | Path, overrides: Overrides = (), base: Description | None = None
) -> Recipe:
    """A preset or a TOML file, with `overrides` laid over it.

    A `base` model gives its front end and its encoder's shape. To a recipe that names no input and
    no network, it gives all its networks and their search.
    """
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    if base is None:
        presets = {name: path for name, path in presets.items() if name not in FINE_TUNING}
    name = str(name)
    path = presets.get(name, Path(name))
    if not path.is_file():
        raise SigntextError(f"no recipe {name!r}: give a TOML file or one of {', '.join(presets)}")
    values = _read(path, presets)
    describes_network = bool({"input", "network"} & values.keys())
    own = overridden = _apply(overrides, values)
    stated: dict[str, Any] = {"extends": name} if name in presets else dotted(_table(path))
    extended = str(stated.get("extends", "")), str(stated.get("cascade.extends", ""))
    given = own | stated.keys()
    # A setting laid over a file may rightly leave others of its section idle.
    changed = {key.rpartition(".")[0] for key in own}
    own = own | {key for key in stated if key.rpartition(".")[0] not in changed}
    fine_tunes = base is not None and (extended[0] in FINE_TUNING or not describes_network)
    if base is not None and fine_tunes:
        before = dotted(values)
        adopt_networks(base, values)
        given |= dotted(values).keys() - before.keys()
    elif base is not None:
        given |= adopt_encoder(base, values, given)
    recipe = _checked(f"recipe {name}", values, own, overridden)
    recipe = _sparing_backbone(recipe, given).coming_from(extended, given)
    recipe._fine_tunes = fine_tunes
    return recipe


def with_settings(recipe: Recipe, overrides: Overrides, base: Description | None = None) -> Recipe:
    """A loaded recipe with `overrides` and a `base` model laid over it, as in `load_recipe`."""
    base = None if recipe.fine_tunes else base
    if not (overrides or base):
        return recipe
    values, origin = recipe.model_dump(exclude_none=True, exclude_unset=True), recipe.origin
    if recipe._full_share is not None and _SHARE not in origin.own:
        set_dotted(values, _SHARE, recipe._full_share)
    own = _apply(overrides, values)
    given = own | {*origin.own}
    if base is not None:
        given |= adopt_encoder(base, values, given)
    changed = _checked("recipe", values, own, own)
    changed = _sparing_backbone(changed, given).coming_from(origin.presets, given)
    changed._fine_tunes = recipe.fine_tunes
    return changed


def _checked(name: str, values: dict[str, Any], own: set[str], overridden: set[str]) -> Recipe:
    """`own` has the keys that must have an effect, and `overridden` those laid over a recipe."""
    # A preset's own backbone may lie unused, so that `--set input=hands` works on any of them.
    asked = any(key.startswith("backbone.") for key in overridden)
    asked |= isinstance(backbone := values.get("backbone"), dict) and "weights" in backbone
    if asked and str(values.get("input")) not in DEFAULT_BACKBONES:
        raise SigntextError(f"{name}: a backbone needs input = cnn, i3d or swin")
    try:
        recipe = Recipe.model_validate(values)
    except ValidationError as error:
        fault, problem = error.errors()[0], first_fault(error)
        if fault["type"] == "extra_forbidden":
            key = ".".join(map(str, fault["loc"]))
            problem = f"{key}: {_unknown(key)}"
        raise SigntextError(f"{name}: {problem}") from None
    for section, stage in zip(("", "cascade."), recipe.stages, strict=False):
        for key, why in _without_effect(stage, bool(section) or recipe.takes_typed_glosses).items():
            if section + key in own:
                raise SigntextError(f"{name}: {section}{key} would have no effect, {why}")
    if recipe.stages[-1].network.pretrained:
        layers = "cascade." * (len(recipe.stages) - 1) + "network.decoder_layers"
        if idle := sorted(overridden & {layers, "subwords.kind", "subwords.size"}):
            raise SigntextError(
                f"{name}: {idle[0]} would have no effect, since a pretrained decoder has its own"
            )
    return recipe


def _sparing_backbone(recipe: Recipe, given: set[str]) -> Recipe:
    """Unless the user chose its share, a backbone that learns gets a rate that it survives."""
    learns = recipe.backbone_settings and recipe.backbone.trained_stages
    if not learns or _SHARE in given:
        return recipe
    share = min(recipe.training.pretrained_share, _BACKBONE_RATE / recipe.training.learning_rate)
    training = recipe.training.model_copy(update={"pretrained_share": share})
    spared = recipe.model_copy(update={"training": training})
    spared._full_share = recipe.training.pretrained_share
    return spared


def _without_effect(stage: StageRecipe, reads_glosses: bool) -> dict[str, str]:
    """Whoever sets one of these would report an experiment that was never made."""
    idle, network = {}, stage.network
    if sentences := stage.training.sentences:
        idle["training.batch"] = f"since training.sentences is {sentences}; set that instead"
    else:
        idle["training.batch_limit"] = "since training.sentences is not set; set training.batch"
    if stage.training.xavier:
        idle["training.initialise_as"] = "since training.xavier is set"
    if not network.hands_over_state:
        for key in ("attention", "attention_tanh", "scale_embeddings", "output_dropout"):
            idle[f"network.{key}"] = "since the decoder is no gru or lstm"
    if network.encoder == "transformer":
        idle["network.direction"] = "since the encoder is a transformer"
    else:
        idle["network.position_dropout"] = "since the encoder is no transformer"
    if not stage.training.drills:
        idle["training.non_signs"] = "since training.drills is 0"
    if reads_glosses:
        for key in ("training.mixup", "network.members", "network.part_width"):
            idle[key] = "since that network reads glosses"
    if network.gloss_head != "spans":
        for key in ("merge_repeats", "unrelated_share"):
            idle[f"search.{key}"] = "since network.gloss_head is not spans"
    if network.row_embedding != "parts":
        idle["network.part_width"] = "since network.row_embedding is not parts"
    if not network.pretrained:
        idle["network.language_code"] = "since the decoder is not pretrained"
    if not network.lora_rank:
        idle["network.lora_alpha"] = "since network.lora_rank is 0"
    if reads_joints(network.encoder):
        idle["network.row_embedding"] = "since the encoder reads joints"
    return idle


def _table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(path, f"is not TOML in UTF-8: {error}") from None


def _read(path: Path, presets: dict[str, Path]) -> dict[str, Any]:
    values = _table(path)

    def parent(table: dict[str, Any]) -> dict[str, Any]:
        if "extends" not in table:
            return {}
        if (preset := presets.get(str(table.pop("extends")))) is None:
            raise InputError(path, f"extends must name one of {', '.join(presets)}")
        return _read(preset, presets)

    if isinstance(cascade := values.get("cascade"), dict):
        stage = {
            key: value for key, value in parent(cascade).items() if key in StageRecipe.model_fields
        }
        values["cascade"] = _merged(stage, cascade)
    return _merged(parent(values), values)


def _merged(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _merged(below.get(key), value) for key, value in above.items()}


def _apply(overrides: Overrides, values: dict[str, Any]) -> set[str]:
    """Gives the keys that it set."""
    if isinstance(overrides, Mapping):
        called, changes = "the setting", dotted(overrides)
    else:
        called = "--set"
        changes = dict(map(_parsed, [overrides] if isinstance(overrides, str) else overrides))
    for key, value in changes.items():
        table = key.rpartition(".")[0]
        if (table if table.endswith(".encoder_settings") else key) not in _keys(Recipe):
            raise SigntextError(f"{called} {key}: {_unknown(key)}")
        set_dotted(values, key, str(value) if isinstance(value, Path) else value)
    return set(changes)


def _parsed(override: str) -> tuple[str, str]:
    key, equals, value = map(str.strip, override.partition("="))
    if not equals:
        raise SigntextError(f"--set {override}: write key=value, such as training.steps=500")
    return key, value


def _unknown(key: str) -> str:
    keys, last = _keys(Recipe), key.rpartition(".")[2]
    if last == "extends":
        return "no such setting; extends goes on a recipe file's first line, before any [section]"
    close = [_MEANT[last]] if last in _MEANT else [k for k in keys if k.endswith(f".{key}")]
    close = close or difflib.get_close_matches(key, [*keys, *Recipe.model_fields, "extends"], n=1)
    return "no such setting" + (f"; did you mean {close[0]}?" if close else "")


def _keys(settings: type[Settings]) -> list[str]:
    keys = []
    for name, info in settings.model_fields.items():
        kind = (*get_args(info.annotation), info.annotation)[0]
        if isinstance(kind, type) and issubclass(kind, Settings):
            keys += [f"{name}.{key}" for key in _keys(kind)]
        else:
            keys.append(name)
    return keys
