"""Reading a recipe from a preset or a file, with settings laid over it. The presets are data."""

import difflib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from signtext.core.errors import InputError, SigntextError
from signtext.formats.refusing import first_fault
from signtext.models.backbones.settings import DEFAULT_BACKBONES
from signtext.models.settings import Settings
from signtext.training.settings import Recipe, StageRecipe, dotted, set_dotted
from signtext.translation.description import Description

PRESETS = Path(__file__).parent / "presets"
FINE_TUNE = "fine-tune"

# Other toolkits' names, whose nearest spelling here is the wrong setting.
_MEANT = {
    "lr": "training.learning_rate",
    "batch_size": "training.sentences",
    "epochs": "training.steps",
}


def load_recipe(
    name: str, overrides: Sequence[str] = (), base: Description | None = None
) -> Recipe:
    """A preset or a TOML file, with `section.key=value` settings laid over it.

    A `base` model gives the input, the networks and the search.
    """
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    if base is None:
        del presets[FINE_TUNE]
    path = presets.get(name, Path(name))
    if not path.is_file():
        raise SigntextError(f"no recipe {name!r}: give a TOML file or one of {', '.join(presets)}")
    values = _read(path, presets)
    own = {_apply(override, values) for override in overrides}
    stated: dict[str, Any] = {"extends": name} if name in presets else dotted(_table(path))
    extended = str(stated.get("extends", "")), str(stated.get("cascade.extends", ""))
    given = own | stated.keys()
    # A setting laid over a file may rightly leave others of its section idle.
    changed = {key.rpartition(".")[0] for key in own}
    own |= {key for key in stated if key.rpartition(".")[0] not in changed}
    if base is not None:
        before = dotted(values)
        _adopt(base, values)
        given |= dotted(values).keys() - before.keys()
    # A preset's own backbone may lie unused, so that `--set input=hands` works on any of them.
    asked = any(override.lstrip().startswith("backbone.") for override in overrides)
    asked |= isinstance(backbone := values.get("backbone"), dict) and "weights" in backbone
    if asked and str(values.get("input")) not in DEFAULT_BACKBONES:
        raise SigntextError(f"recipe {name}: a backbone needs input = cnn, i3d or swin")
    try:
        recipe = Recipe.model_validate(values)
    except ValidationError as error:
        fault, problem = error.errors()[0], first_fault(error)
        if fault["type"] == "extra_forbidden":
            key = ".".join(map(str, fault["loc"]))
            problem = f"{key}: {_unknown(key)}"
        raise SigntextError(f"recipe {name}: {problem}") from None
    for section, stage in zip(("", "cascade."), recipe.stages, strict=False):
        for key, why in _without_effect(stage).items():
            if section + key in own:
                raise SigntextError(f"recipe {name}: {section}{key} would have no effect, {why}")
    return recipe.coming_from(extended, given)


def _without_effect(stage: StageRecipe) -> dict[str, str]:
    """Whoever sets one of these would report an experiment that was never made."""
    idle, network = {}, stage.network
    if sentences := stage.training.sentences:
        idle["training.batch"] = f"since training.sentences is {sentences}; set that instead"
    if not network.hands_over_state:
        idle["network.attention"] = "since the decoder is no gru or lstm"
    if network.encoder == "transformer":
        idle["network.direction"] = "since the encoder is a transformer"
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


def _adopt(base: Description, values: dict[str, Any]) -> None:
    given = {*values, *values.get("cascade", {})}
    given |= {f"backbone.{key}" for key in values.get("backbone", {})} - {"backbone.trained_stages"}
    taken = {"input", "rate", "network", "subwords", "truecaser", "cascade_glosses"}
    if fixed := {key for key in given if key in taken or key.startswith("backbone.")}:
        raise SigntextError(f"{min(fixed)} cannot be set: --from takes it from {base.name}")
    values["input"] = base.front_end.kind if base.front_end else "glosses"
    values["truecaser"] = base.truecaser
    if base.backbone:
        values["backbone"] = values.get("backbone", {}) | base.backbone.model_dump()
    values["cascade"] = values.get("cascade", {}) if len(base.stages) > 1 else None
    for section, stage in zip([values, values["cascade"]], base.stages, strict=False):
        section["network"] = stage.network.model_dump()
        section["search"] = stage.search.model_dump() | section.get("search", {})
        if stage.search.back_weight:
            section.setdefault("training", {}).setdefault("backwards", 0.5)
    card = {"summary": f"Fine-tuned from {base.name}.", "limits": base.limits}
    values["card"] = card | values.get("card", {})


def _apply(override: str, values: dict[str, Any]) -> str:
    """Gives the key that it set."""
    key, equals, value = map(str.strip, override.partition("="))
    if not equals:
        raise SigntextError(f"--set {override}: write key=value, such as training.steps=500")
    if key not in _keys(Recipe):
        raise SigntextError(f"--set {key}: {_unknown(key)}")
    set_dotted(values, key, value)
    return key


def _unknown(key: str) -> str:
    keys, last = _keys(Recipe), key.rpartition(".")[2]
    if last == "extends":
        return "no such setting; extends goes on a recipe file's first line, before any [section]"
    close = [_MEANT[last]] if last in _MEANT else [k for k in keys if k.endswith(f".{key}")]
    close = close or difflib.get_close_matches(key, [*keys, *Recipe.model_fields, "extends"], n=1)
    return "no such setting" + (f"; did you mean {close[0]}?" if close else "")


def _keys(settings: type[Settings]) -> list[str]:
    keys = []
    for name, field in settings.model_fields.items():
        kind = (*get_args(field.annotation), field.annotation)[0]
        if isinstance(kind, type) and issubclass(kind, Settings):
            keys += [f"{name}.{key}" for key in _keys(kind)]
        else:
            keys.append(name)
    return keys
