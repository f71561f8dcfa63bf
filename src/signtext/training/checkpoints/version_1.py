"""Recognising a run from a checkpoint of format version 1.

That version kept no copy of its preset, and hashed Python's `repr` of settings and clips. Both are
rebuilt here from version_1.json and from literal text, which no later change can move.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from safetensors.torch import save

from signtext.core.clip import Clip
from signtext.formats.hashing import content_hash
from signtext.training.checkpoints.fingerprints import stamps
from signtext.training.data import TrainingData
from signtext.training.settings import Origin, Recipe

_STAGE_SECTIONS = ("network.", "training.", "search.")


def origin_of(recipe: Recipe) -> Origin:
    """What the recipe's presets held when that version was current."""
    defaults, presets = _frozen()["defaults"], _frozen()["presets"]
    top, cascade = (presets.get(name, {}) for name in recipe.origin.presets)
    settings = defaults | top | _as_cascade(cascade)
    if recipe.cascade:
        settings = _as_cascade(defaults) | settings
    return Origin(recipe.origin.presets, (), settings)


def digest_of(recipe: Recipe, index: int, data: TrainingData) -> str:
    """The fingerprint that this stage had in that version."""
    own = data.of_stage(index, stage := recipe.stages[index])
    reader = own.reader
    writes, within = bool(stage.network.decoder_layers), "cascade." * index
    changed = [_changed(recipe, within, "network."), _changed(recipe, within, "training.")]
    if writes:
        changed.append(_changed(recipe, "", "subwords."))
        changed[-1].pop("respell_glosses", None)
    reads = reader.reads and (
        f"FrontEndSettings(kind={reader.reads.kind!r}, rate={reader.reads.rate!r}, "
        f"width={reader.reads.width!r})"
    )
    others: list[object] = []
    if base := data.base_network(index):
        weights = base.state_dict()
        copies = {name: tensor.clone() for name, tensor in weights.items()}
        others.append(hashlib.sha256(save(copies)).hexdigest())
    elif (name := stage.network.pretrained) and Path(name).is_dir():
        others.append(content_hash(Path(name)))
    if own.backbone:
        others += [own.backbone.digest(), recipe.backbone.trained_stages]
    if writes and data.paraphrases:
        others.append(data.paraphrases)
    if writes and data.vocabulary.writing and data.vocabulary.writing.spellings:
        others.append(data.vocabulary.writing.spellings)
    if index and recipe.cascade_glosses == "recognised":
        keys = [key for key in _frozen()["defaults"] if key.startswith("search.")]
        search = (f"{key.removeprefix('search.')}={recipe.by_key[key]!r}" for key in keys)
        others.append(" ".join([digest_of(recipe, 0, data), *search]))
    parts = [repr(changed), repr(recipe.seed), str(reads), *map(repr, others)]
    digest = hashlib.sha256(f"[{', '.join(parts)}]".encode())
    clips = [*own.clips, *own.dev]
    for clip, stamp in zip(clips, stamps(clips, reader), strict=True):
        digest.update(f"({_written(clip)}, {stamp})".encode())
    return digest.hexdigest()


@cache
def _frozen() -> dict[str, Any]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())


def _as_cascade(settings: dict[str, Any]) -> dict[str, Any]:
    return {f"cascade.{k}": value for k, value in settings.items() if k.startswith(_STAGE_SECTIONS)}


def _changed(recipe: Recipe, within: str, section: str) -> dict[str, Any]:
    """A section's settings that are not at their defaults. Any setting added since comes last."""
    now, defaults = recipe.by_key, _frozen()["defaults"]
    defaults = defaults | {k: value for k, value in Recipe().by_key.items() if k not in defaults}
    return {
        key.removeprefix(section): now[within + key]
        for key, default in defaults.items()
        if key.startswith(section) and now[within + key] != default
    }


def _written(clip: Clip) -> str:
    layout = ""
    if rows := clip.layout:
        layout = (
            f", layout=Layout(fps={rows.fps!r}, window={rows.window!r}, stride={rows.stride!r}, "
            f"offset={rows.offset!r}, end_rule={rows.end_rule!r}, seconds={rows.seconds!r}, "
            f"key={rows.key!r})"
        )
    return (
        f"Clip(id={clip.id!r}, media=None, start={clip.start!r}, end={clip.end!r}, "
        f"text={clip.text!r}, glosses={clip.glosses!r}, gloss_spans={clip.gloss_spans!r}, "
        f"features=None, signer={clip.signer!r}, crop={clip.crop!r}, fps={clip.fps!r}, "
        f"dictionary=None{layout})"
    )
